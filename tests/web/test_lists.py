from collections import Counter

import pytest

from tests.servers import wait_for

RECOMMEND = "/v1/recommendations"


def ids(reply):
    return [entry["item"] for entry in reply["items"]]


def test_an_event_changes_the_very_next_recommendation(server, event):
    before = ids(server.get(RECOMMEND, user="newcomer", new_only=True))
    server.post("/v1/events", event("newcomer", before[0]))
    assert before[0] not in ids(server.get(RECOMMEND, user="newcomer", new_only=True))

    before = ids(server.get(RECOMMEND, user="admirer", k=1000))
    server.post("/v1/events", event("admirer", before[150], type="cart"))
    assert ids(server.get(RECOMMEND, user="admirer", k=1000)).index(before[150]) < 100


def test_entries_carry_their_catalogue_row_and_lists_have_their_own_ids(server, market):
    first, second = (server.get(RECOMMEND, user="u1", k=3) for _ in range(2))
    rows = {row["item"]: row for row in market.items.to_dicts()}
    assert first["id"] != second["id"]
    assert len(first["items"]) == 3
    for entry in first["items"]:
        assert entry["reason"] and entry["quantity"] > 0
        assert all(entry[name] == rows[entry["item"]][name] for name in ("title", "price", "brand"))


@pytest.mark.parametrize(
    ("path", "params"),
    [
        (RECOMMEND, {"user": "u1"}),
        ("/v1/items/similar", {"item": "sku-0"}),
        ("/v1/items/together", {"item": "sku-0"}),
        ("/v1/items/trending", {}),
    ],
)
def test_rules_hold_on_every_list(server, market, path, params):
    excluded = ids(server.get(path, category="Grocery", **params))[:2]
    rules = {"category": "Grocery", "min_price": 3, "max_price": 14, "per_brand": 2}
    entries = server.get(path, exclude=excluded, **rules, **params)["items"]
    groceries = set(market.items.filter(category="Grocery")["item"]) - set(excluded)
    assert len(entries) == 10
    assert all(entry["item"] in groceries and 3 <= entry["price"] <= 14 for entry in entries)
    assert max(Counter(entry["brand"] for entry in entries).values()) <= 2


def test_a_cursor_pages_without_repeats_while_events_arrive(server, market, event):
    brands = market.brands["brand"][:4].to_list()
    shown, cursor = [], ""
    while cursor is not None:
        page = server.get(RECOMMEND, user="pager", brand=brands, k=5, cursor=cursor)
        shown, cursor = shown + ids(page), page["next"]
        server.post("/v1/events", event("pager", shown[-1]))
    assert sorted(shown) == sorted(market.items["item"][:32])


def test_a_posted_query_answers_like_one_in_the_url(server):
    params = {"cart": ["sku-0", "sku-9"], "k": 4, "brand": [], "user": None, "offset": 1}
    posted = ids(server.post(RECOMMEND, params))
    assert len(posted) == 4
    assert not {"sku-0", "sku-9"} & set(posted)
    assert len(set(posted) & set(ids(server.get(RECOMMEND, **params)))) >= 3  # training goes on


def test_brands_can_be_recommended(server, market):
    held = market.brand(0)
    entries = server.get(RECOMMEND, user="u1", kind="brand", cart=held)["items"]
    assert {entry["title"] for entry in entries} <= set(market.brands["name"]) - {held}


def test_reranking_returns_only_the_callers_items(server):
    given = ["unknown", "sku-100", "sku-3", "sku-50"]
    ranked = ids(server.post("/v1/rerank", {"user": "u1", "items": given}))
    assert sorted(ranked) == sorted(given)
    assert ranked[-1] == "unknown"


@pytest.mark.parametrize("name", ["00123", "A/B 1#&+%20", "日本", "null", "true"])
def test_any_id_is_kept_exactly(server, event, name):
    server.post("/v1/events", event(name, name))
    assert ids(server.get("/v1/rerank", user=name, items=name, cart="")) == [name]
    assert name in ids(server.get(RECOMMEND, user=name, k=1000))
    assert name not in ids(server.get(RECOMMEND, user=name, k=1000, new_only="True"))


def test_events_that_cite_a_list_count_as_its_outcomes(server, event):
    before = server.get("/v1/outcomes")["recommended"]
    shown = server.get(RECOMMEND, user="clicker")
    steps = [
        event("clicker", ids(shown)[0], type=t, list=shown["id"]) for t in ("impression", "view")
    ]
    server.post("/v1/events", steps)
    after = wait_for(lambda: (now := server.get("/v1/outcomes")["recommended"]) != before and now)
    assert (after["impressions"], after["clicks"]) == (
        before["impressions"] + 1,
        before["clicks"] + 1,
    )
