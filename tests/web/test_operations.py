import asyncio
import json
import re

import pytest
from aiohttp.test_utils import TestClient, TestServer
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import KEY, wait_for
from tradewind import Engine, StoreError, limits
from tradewind.settings import load_settings
from tradewind.web.access import Gate
from tradewind.web.api import Api
from tradewind.web.app import FORWARDED, App
from tradewind.web.routes import ROUTES

OPEN = {"/", "/healthz", "/readyz", "/widget.js"}


def replies(api, *requests):
    """The status and content of each (method, path, headers), from an app in this process."""

    async def ask():
        application = App(api, Gate(api.settings, "token")).application
        async with TestClient(TestServer(application)) as client:
            found = []
            for method, path, *more in requests:
                headers = {"Authorization": f"Bearer {KEY}", **dict(more)}
                reply = await client.request(method, path, headers=headers)
                found.append((reply.status, await reply.json()))
            return found

    return asyncio.run(ask())


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Bearer ", f"Basic {KEY}", "Bearer é"])
def test_only_the_probes_and_the_pages_answer_without_the_key(server, header):
    for method, path in ROUTES:
        body = {"secret": "wrong"} if method == "POST" else None
        reply = server.request(method, path, json=body, headers={"Authorization": header})
        assert reply.status_code == (200 if path in OPEN else 401), path


@pytest.mark.parametrize(
    ("request_line", "body", "status", "words"),
    [
        ("GET /v1/recommendations?k=many", None, 400, "Bad k: expected int"),
        ("GET /v1/recommendations?k=1001", None, 400, "1000"),
        ("GET /v1/recommendations?exlude=1", None, 400, "unknown field exlude"),
        ("GET /v1/recommendations?user=a&user=b", None, 400, "user is given twice"),
        ("GET /v1/recommendations?user=" + "x" * 2_000, None, 400, "1024"),
        ("GET /v1/recommendations?" + "cart=12345678&" * 1_001, None, 400, "limit is 1,000"),
        ("GET /v1/recommendations?cursor=abcde", None, 400, "cursor"),
        ("GET /v1/recommendations?min_price=nan", None, 400, "min_price"),
        ("GET /v1/items/similar", None, 400, "missing required field item"),
        ("GET /v1/map?date=March", None, 400, "date must be"),
        ("GET /v1/brands/compare?brand=b&date=0001-01-01", None, 400, "1970"),
        ("POST /v1/users/merge", b"[1]", 400, "expected object"),
        ("POST /v1/users/merge", b'{"user": "\xff"}', 400, "not valid JSON"),
        ("POST /v1/events", b"user,item", 400, "not valid JSON"),
        ("POST /v1/events", b"[" * 10_000, 413, "nesting"),
        ("POST /v1/events", b" " * (limits.MAX_BODY_BYTES + 1), 413, "32 MiB"),
        ("POST /v1/backup?destination=here", None, 400, "absolute"),
        ("POST /v1/alerts/acknowledge?id=none", None, 404, "no alert"),
        ("GET /v1/events", None, 405, "takes POST"),
        ("GET /v2", None, 404, "no such route"),
    ],
    ids=lambda value: str(value)[:40] if isinstance(value, str) else "",
)
def test_a_bad_request_gets_an_error_that_names_the_cause(
    server, request_line, body, status, words
):
    reply = server.request(*request_line.split(), data=body)
    assert reply.status_code == status
    assert words in reply.json()["error"]


def test_the_schema_describes_every_route_and_its_references_resolve(server):
    schema = server.get("/openapi.json")
    assert {(m.upper(), p) for p, methods in schema["paths"].items() for m in methods} == {*ROUTES}
    referenced = re.findall(r"#/components/schemas/([^\"]+)", json.dumps(schema))
    assert set(referenced) <= schema["components"]["schemas"].keys()
    parameters = schema["paths"]["/v1/items/similar"]["get"]["parameters"]
    assert [each["name"] for each in parameters if each["required"]] == ["item"]


def test_metrics_and_health_follow_the_traffic(server, event):
    def metric(name, **labels):
        families = text_string_to_metric_families(server.request("GET", "/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return next(s.value for s in samples if (s.name, s.labels) == (name, labels))

    rejected = metric("tradewind_http_events_total", outcome="rejected")
    server.post("/v1/events", [event("m", "sku-1"), {"user": "m"}])
    server.get("/v1/recommendations")
    assert metric("tradewind_http_events_total", outcome="rejected") == rejected + 1
    assert metric("tradewind_events") == server.get("/v1/status")["events"]
    assert metric("tradewind_request_seconds_count", route="/v1/recommendations") > 0
    assert server.get("/v1/health")["reasons"]["type is missing"] > 0
    wait_for(lambda: any(sample["p99_ms"] for sample in server.get("/v1/health")["samples"]))


def test_a_starting_server_is_alive_but_not_ready(tmp_path):
    api = Api(load_settings(data=tmp_path, api_key=KEY))
    found = replies(api, ("GET", "/healthz"), ("GET", "/readyz"), ("GET", "/v1/status"))
    assert [status for status, _ in found] == [200, 503, 503]


def test_requests_past_the_rate_limit_are_refused(tmp_path):
    api = Api(load_settings(data=tmp_path, api_key=KEY, requests_per_second=1))
    found = replies(api, *[("GET", "/v1/progress")] * 20, ("GET", "/healthz"))
    assert [status for status, _ in found[:2] + found[-2:]] == [200, 200, 429, 200]


def test_a_full_disk_is_507(tmp_path):
    class Full(Engine):
        def forget(self, user):
            raise StoreError("Cannot use the log: database or disk is full.")

    api = Api(load_settings(data=tmp_path, api_key=KEY))
    with Full(settings=api.settings) as engine:
        api.attach(engine)
        assert replies(api, ("DELETE", "/v1/users?user=u"))[0][0] == 507


def test_a_request_for_another_workers_user_is_forwarded_once(tmp_path, server):
    class Elsewhere(Engine):
        def owner_address(self, user):
            return server.url

    api = Api(load_settings(data=tmp_path, api_key=KEY))
    path = "/v1/recommendations?user=u1&k=3"
    with Elsewhere(settings=api.settings) as engine:
        api.attach(engine)
        found = replies(api, ("GET", path), ("POST", path), ("GET", path, (FORWARDED, "1")))
    assert [len(content["items"]) for _, content in found] == [3, 3, 0]
