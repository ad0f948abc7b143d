from collections import Counter

import pytest

from tests.shops import event, names, orders
from tradewind import Engine

CATALOGUE = [
    {
        "item": f"i{number}",
        "brand": f"b{number % 40}",
        "category": "rare" if number % 1_000 == 999 else f"c{number % 7}",
        "price": 1 + number % 100,
    }
    for number in range(12_000)
]
ROW = {row["item"]: row for row in CATALOGUE}
LISTS = {
    "for a user": lambda engine, **rules: engine.recommend("u1", **rules),
    "for a stranger": lambda engine, **rules: engine.recommend("stranger", **rules),
    "for a cart": lambda engine, **rules: engine.recommend(cart=["i3", "unknown"], **rules),
    "similar": lambda engine, **rules: engine.similar_items("i3", **rules),
    "together": lambda engine, **rules: engine.bought_together("i3", **rules),
    "together with the unknown": lambda engine, **rules: engine.bought_together("?", **rules),
    "trending": lambda engine, **rules: engine.trending(**rules),
}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("large")) as engine:
        engine.put_items(CATALOGUE)
        engine.ingest([event(f"u{n % 150}", f"i{n * n % 397}", n // 5 / 20) for n in range(3_000)])
        yield engine


@pytest.mark.parametrize("ask", LISTS.values(), ids=LISTS)
class TestRulesOnEveryList:
    def test_a_filter_that_allows_a_thousandth_still_fills_the_list(self, large, ask):
        found = names(ask(large, category="rare"))
        assert [ROW[item]["category"] for item in found] == ["rare"] * 10

    def test_brand_and_price_filters_hold(self, large, ask):
        found = names(ask(large, brand=["b1", "b2"], min_price=22, max_price=43))
        assert len(found) == 10
        assert all(ROW[i]["brand"] in ("b1", "b2") and 22 <= ROW[i]["price"] <= 43 for i in found)

    def test_excluded_and_unavailable_items_leave_at_once(self, large, ask):
        first, second = names(ask(large, k=2))
        large.put_items([{"item": first, "available": False}])
        found = names(ask(large, k=400, exclude=second))
        large.put_items([{"item": first, "available": True}])
        assert len(found) == 400
        assert not {first, second} & set(found)
        assert names(ask(large, k=1)) == [first]

    def test_pages_never_repeat_and_the_cap_spans_them(self, large, ask):
        pages = [names(ask(large, k=100, offset=100 * page, per_brand=9)) for page in range(4)]
        found = [item for page in pages for item in page]
        assert len(set(found)) == len(found) == 360
        assert set(Counter(ROW[item]["brand"] for item in found).values()) == {9}

    def test_scores_fall_and_every_item_has_a_reason(self, large, ask):
        found = ask(large, k=300)
        assert [e.score for e in found] == sorted((e.score for e in found), reverse=True)
        assert all(0 <= e.score <= 1 and e.quantity > 0 and e.reason for e in found)


def test_a_filter_that_nothing_meets_gives_an_empty_list(large):
    assert large.recommend("u1", category="no such category") == []


def test_brand_lists_leave_out_the_cart_and_repeat_no_brand(large):
    found = names(large.recommend("u1", k=100, cart=["b1"], kind="brand", exclude=["b2"]))
    assert sorted(found) == sorted(f"b{number}" for number in range(40) if number not in (1, 2))


def test_a_cart_is_never_returned_and_never_stored(engine):
    engine.ingest(orders())
    before = engine.recommend("c0")
    assert names(engine.recommend("stranger", k=1, cart=["tent"])) == ["stove"]
    assert "tent" not in names(engine.recommend("c0", cart=["tent"]))
    assert engine.recommend("c0") == before


def test_reranking_orders_the_callers_list_and_keeps_unknown_ids_last(engine):
    engine.ingest(orders())
    found = engine.rerank("stranger", ["mystery", "pasta", "ink", "stove"], cart=["pen"])
    assert (names(found)[0], names(found)[-1], len(found)) == ("ink", "mystery", 4)


def test_similar_items_share_traits_before_any_sale(engine):
    titles = ["Red wool scarf", "Blue wool scarf", "Steel frying pan"]
    engine.put_items([{"item": title, "title": title} for title in titles])
    found = engine.similar_items("Red wool scarf", k=1)[0]
    assert (found.item, found.reason) == ("Blue wool scarf", "Similar to Red wool scarf")


def test_coffee_comes_back_and_a_sofa_does_not(engine):
    events = [event(f"c{n}", "sofa", n) for n in range(30)]
    events += [event(f"c{n}", "coffee", day) for n in range(8) for day in range(n, 30, 7)]
    events += [event(f"c{n}", item, n) for n in range(30) for item in ("rug", "lamp")[: n % 3]]
    engine.ingest([*events, event("ann", "sofa", 25), event("ann", "coffee", 25)])
    found = names(engine.recommend("ann"))
    assert (found[0], found[-1]) == ("coffee", "sofa")


def test_reasons_state_what_happened(engine):
    habit = [event("ann", "coffee", day) for day in (-25, -13, -1)]
    engine.ingest([*orders(63), *habit, event("ann", "pen", 8, "view"), event("bob", "gum", 9)])
    engine.put_items([{"item": "pen", "title": "Fountain pen"}, {"item": "kite"}])
    assert {entry.item: entry.reason for entry in engine.recommend("ann")} == {
        "coffee": "Bought every 12 days, last 11 days ago",
        "pen": "Viewed 2 days ago",
        "ink": "Often bought with Fountain pen",
        **dict.fromkeys(["pasta", "sauce", "tent", "stove"], "Popular now"),
        "gum": "Also in the range",
        "kite": "Yet to be discovered",
    }


def test_the_quantity_is_the_users_habit_or_else_the_usual_pack(engine):
    crowd = [event(f"c{n}", "eggs", quantity=12) for n in range(9)]
    habit = [event("baker", "eggs", day, quantity=q) for day, q in enumerate([144, 144, 144, 6])]
    engine.ingest(
        crowd + habit + [event("c0", "ham", quantity=0.25), event("c1", "ham", quantity=0.25)]
    )
    assert {e.item: e.quantity for e in engine.recommend("stranger")} == {"eggs": 12, "ham": 0.25}
    engine.ingest([event("baker", "eggs", 5, quantity=144)])
    assert engine.rerank("baker", ["eggs"])[0].quantity == 144


def test_one_basket_is_not_often_and_uneven_gaps_are_not_a_habit(engine):
    engine.ingest([event("ann", "coffee", day) for day in (0, 1, 300)])
    engine.ingest([event("bob", item, 300) for item in ["mug"] * 3 + ["spoon"]])
    assert engine.rerank("ann", ["coffee"])[0].reason == "Bought today"
    assert "Often" not in engine.bought_together("mug", k=1)[0].reason
