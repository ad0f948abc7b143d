import hmac
import secrets
import time

import pytest

from tests.servers import KEY
from tradewind import InputError
from tradewind.settings import load_settings
from tradewind.web.route import Access
from tradewind.web.routes import ROUTES

SHOP = "https://shop.example"


def token(user, seconds=60, key=KEY):
    expires = int(time.time()) + seconds
    signature = hmac.new(key.encode(), f"{expires}:customer:{user}".encode(), "sha256")
    return f"{expires}.{signature.hexdigest()}"


def new_visitor():
    return f"visitor-{secrets.token_hex(16)}"


def items(reply):
    return [entry["item"] for entry in reply["items"]]


@pytest.fixture
def key(server):
    return server.get("/v1/about")["publishable_key"]


@pytest.fixture
def from_page(server, key):
    def call(route, origin=SHOP, key=key, **body):
        headers = {"Authorization": None, "Origin": origin}
        return server.request("POST", f"/v1/widget/{route}?key={key}", json=body, headers=headers)

    return call


def test_the_publishable_key_opens_only_the_widgets_routes(server, key):
    for (method, path), route in ROUTES.items():
        if route.access not in (Access.OPEN, Access.PUBLISHABLE):
            headers = {"Authorization": f"Bearer {key}", "Origin": SHOP}
            reply = server.request(method, f"{path}?key={key}", headers=headers)
            assert reply.status_code == 401, path
    assert server.request("POST", "/v1/sessions", json={"secret": key}).status_code == 401


def test_only_an_allowed_origin_with_the_key_is_answered(from_page):
    reply = from_page("list")
    assert reply.headers["Access-Control-Allow-Origin"] == SHOP
    assert len(reply.json()["items"]) == 4 and "score" not in reply.text
    for origin in (None, "null", "http://shop.example", f"{SHOP}.other.example"):
        reply = from_page("list", origin=origin)
        assert reply.status_code == 403 and "Access-Control-Allow-Origin" not in reply.headers
    assert from_page("list", key="pk_wrong").status_code == 401


def test_a_customers_list_and_history_need_their_own_live_token(server, from_page):
    own = from_page("list", user="u1", token=token("u1")).json()
    assert items(own) == items(server.get("/v1/recommendations", user="u1", k=4))
    wrong = [token("u2"), token("u1", -1), token("u1", 10**8), token("u1", key="other"), "é", None]
    for given in wrong:
        assert from_page("list", user="u1", token=given).status_code == 403
        assert from_page("events", user="u1", token=given, events=[]).status_code == 403


def test_a_merged_visitor_neither_reads_nor_writes_the_customer(server, from_page):
    visitor = new_visitor()
    server.post("/v1/users/merge", {"user": visitor, "into": "u2"})
    assert from_page("list", user=visitor).json() == {"id": None, "items": [], "retired": True}
    reply = from_page("events", user=visitor, events=[{"type": "view", "item": "sku-1"}])
    assert reply.json() == {"accepted": 0, "retired": True}


@pytest.mark.parametrize(
    "change",
    [{"type": kind} for kind in ("purchase", "return", "merge", "forget")]
    + [{field: "u1"} for field in ("user", "id", "brand", "region", "time", "into")],
    ids=str,
)
def test_a_page_can_report_only_plain_views_and_carts(from_page, change):
    events = [{"type": "view", "item": "sku-1"} | change]
    assert from_page("events", user=new_visitor(), events=events).status_code == 400


def test_a_page_cannot_invent_items_or_send_much(server, from_page):
    held = server.get("/v1/status")["items"]
    reply = from_page("events", user=new_visitor(), events=[{"type": "view", "item": "invented"}])
    assert reply.json()["accepted"] == 0 and server.get("/v1/status")["items"] == held
    assert from_page("list", cart=["x" * 1_000] * 20).status_code == 413


@pytest.mark.parametrize("kind", ["recommended", "similar", "together"])
def test_a_held_out_visitor_sees_best_sellers_in_every_kind_of_list(server, from_page, kind):
    visitors = [f"visitor-{number:032x}" for number in range(400)]
    held = next(v for v in visitors if "holdout" in server.get("/v1/recommendations", user=v))
    best = items(server.get("/v1/items/trending", k=9))
    ask = {"kind": kind, "item": best[-1], "cart": best[:1]}
    assert items(from_page("list", user=held, **ask).json()) == best[1:5]
    assert items(from_page("list", **ask).json()) != best[1:5]


def test_a_session_reads_but_cannot_prolong_itself(server):
    session = server.post("/v1/sessions", {"secret": KEY})["token"]
    headers = {"Authorization": f"Bearer {session}"}
    assert server.request("GET", "/v1/status", headers=headers).ok
    assert server.request("POST", "/v1/sessions/link", headers=headers).status_code == 401
    assert server.request("POST", "/v1/sessions", json={"secret": session}).status_code == 401
    customer = {"Authorization": f"Bearer {token('session')}"}
    assert server.request("GET", "/v1/status", headers=customer).status_code == 401


def test_origins_are_read_as_browsers_write_them(monkeypatch):
    monkeypatch.setenv(
        "TRADEWIND_ALLOWED_ORIGINS", "https://Shop.example:443/, http://a.example:81"
    )
    assert load_settings().allowed_origins == [SHOP, "http://a.example:81"]
    with pytest.raises(InputError, match="allowed_origins"):
        load_settings(allowed_origins=["shop.example"])
