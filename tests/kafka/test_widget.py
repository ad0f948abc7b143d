"""A shop's page talks to whichever worker the load balancer picks."""

import time

import pytest
import requests

from benchmarks.deployment import KEY, Deployment, until
from tradewind.graph.users import user_key
from tradewind.settings import Settings
from tradewind.web.keys import Keys

ORIGIN, PUBLISHABLE = "https://shop.example", "pk_for-this-run"
ITEMS = set("abcdef")


@pytest.fixture(scope="module")
def workers(broker, tmp_path_factory):
    settings = {"shards": 2, "allowed_origins": ORIGIN, "publishable_key": PUBLISHABLE}
    with Deployment(broker.address, tmp_path_factory.mktemp("widget"), **settings) as deployment:
        servers = [deployment.start("worker") for _ in range(2)]
        for server in servers:
            server.wait_until_ready()
        until(lambda: all(s.metric("shards") == 1 and s.get("/readyz") for s in servers))
        until(lambda: not any(server.metric("shards_unowned") for server in servers))
        events = [{"user": "everything", "type": "view", "item": item} for item in ITEMS]
        servers[0].call("POST", "/v1/events", events)
        for server in servers:
            until(lambda: server.get("/v1/status")["items"] == len(ITEMS))  # noqa: B023
        yield servers


def from_page(server, route, origin=ORIGIN, **body):
    with requests.Session() as page:
        page.trust_env = False
        url = f"{server.url}/v1/widget/{route}?key={PUBLISHABLE}"
        return page.post(url, json=body, headers={"Origin": origin}, timeout=30)


def unseen(server, **shopper):
    reply = from_page(server, "list", k=10, new_only=True, **shopper)
    assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (200, ORIGIN)
    return {card["item"] for card in reply.json()["items"]}


def named_for(shard, pattern):
    return next(name for n in range(99) if user_key(name := pattern.format(n)) % 2 == shard)


@pytest.mark.parametrize("shard", [0, 1])
def test_a_visitor_is_known_to_both_workers_until_a_login_retires_the_id(workers, shard):
    visitor, customer = named_for(shard, "visitor-{:032x}"), named_for(1 - shard, "member-{}")
    for worker, item in zip(workers, "ab", strict=True):
        reply = from_page(worker, "events", user=visitor, events=[{"type": "view", "item": item}])
        assert reply.json()["accepted"] == 1
    assert [unseen(worker, user=visitor) for worker in workers] == [ITEMS - {"a", "b"}] * 2

    workers[0].call("POST", "/v1/events", {"type": "merge", "user": visitor, "into": customer})
    keys = Keys(Settings(api_key=KEY, publishable_key=PUBLISHABLE))
    token = keys._sign(int(time.time()) + 600, f"customer:{customer}")
    for worker in workers:
        until(lambda: from_page(worker, "list", user=visitor).json()["retired"])  # noqa: B023
        assert unseen(worker, user=customer, token=token) == ITEMS - {"a", "b"}


def test_passing_a_request_on_lends_a_page_none_of_the_secret_key_s_rights(workers):
    for worker in workers:  # one of them has to pass each request on
        assert from_page(worker, "list", user="everything").status_code == 403
        assert from_page(worker, "list", user="everything", token="1.a").status_code == 403
        visitor = named_for(0, "visitor-{:032x}")
        assert from_page(worker, "list", "https://other.example", user=visitor).status_code == 403
