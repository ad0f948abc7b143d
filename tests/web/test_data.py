import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import requests

from tests.servers import KEY, Server, run, run_json, wait_for
from tradewind import Engine


def touched(server, user):
    everything, new = (
        {
            e["item"]
            for e in server.get("/v1/recommendations", user=user, k=1000, new_only=flag)["items"]
        }
        for flag in (False, True)
    )
    return everything - new


def test_a_malformed_event_is_named_and_the_rest_of_its_batch_goes_in(server, event):
    batch = [event("a", "sku-1", id="once"), {"type": "view"}, event("a", "sku-1", id="once")]
    report = server.post("/v1/events", batch)
    assert (report["accepted"], report["duplicates"], report["rejected"]) == (1, 1, 1)
    assert report["problems"] == [{"position": 1, "reason": "user is missing"}]


def test_a_gzipped_body_is_read_even_after_a_broken_one(server, event):
    broken = server.request("POST", "/v1/events", data=b"{}", headers={"Content-Encoding": "gzip"})
    assert broken.status_code == 400
    body = gzip.compress(json.dumps(event("a", "sku-2")).encode())
    reply = server.request("POST", "/v1/events", data=body, headers={"Content-Encoding": "gzip"})
    assert reply.json()["accepted"] == 1


def test_concurrent_posts_each_get_their_own_report(server, event):
    def post(number):
        batch = [event(f"c{number}", "sku-1", id=f"c{number}-{n}") for n in range(1 + number % 3)]
        batch += batch[:1] * (number % 5 == 0) + [{"user": "x"}] * (number % 7 == 0)
        headers = {"Authorization": f"Bearer {KEY}"}
        report = requests.post(server.url + "/v1/events", json=batch, headers=headers).json()
        return report["accepted"], report["duplicates"], report["rejected"]

    before = server.get("/v1/status")["events"]
    with ThreadPoolExecutor(16) as threads:
        reports = list(threads.map(post, range(105)))
    assert reports == [(1 + n % 3, n % 5 == 0, n % 7 == 0) for n in range(105)]
    assert server.get("/v1/status")["events"] == before + 210


def test_only_plain_messages_share_a_write(tmp_path, event):
    messages = [
        event("ann@example.com", "i", id="1"),
        [event("b", "i", id="1"), event("b", "j")],
        [event("c", "i"), event("c", "j")],
        [event("d", "i"), {"user": "d"}],
        event("e", "i", time="2020-01-01T00:00:00Z"),
        {"type": "forget", "user": "c"},
        {"type": "track", "event": "Product Viewed", "userId": "f", "properties": {"sku": "i"}},
        [],
    ]
    with Engine(tmp_path) as engine:
        engine.ingest([event(f"first{n}", "i") for n in range(100)])
        reports = engine.ingest_together([json.dumps(each).encode() for each in messages])
        assert [r and r.accepted for r in reports] == [1, None, 2, *[None] * 5]
        assert engine.status().events == 103
    assert not any(b"ann@" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_merge_and_an_erasure_hold_from_the_next_request(server, event):
    server.post("/v1/events", event("visitor-9", "sku-77", anonymous=True))
    server.post("/v1/users/merge", {"user": "visitor-9", "into": "Pat@Example.com"})
    assert touched(server, "pat@example.com") == {"sku-77"}
    server.delete("/v1/users", user="pat@example.com")
    assert touched(server, "pat@example.com") == set()
    assert "example.com" not in server.output.lower()


def test_an_item_that_sells_out_leaves_the_next_list(server):
    best = server.get("/v1/items/trending")["items"][0]["item"]
    server.post("/v1/items", {"item": best, "available": False})
    assert best not in [entry["item"] for entry in server.get("/v1/items/trending")["items"]]
    server.post("/v1/items", {"item": best, "available": True})


def test_recent_users_are_listed(server, event):
    assert server.post("/v1/users", {"user": "latest", "age": "25-34"})["accepted"] == 1
    server.post("/v1/events", event("latest", "sku-1"))
    assert server.get("/v1/users/recent", k=1) == {"users": ["latest"]}


def test_a_second_writer_gets_a_clear_message(server):
    done = run("serve", "--data", server.data, "--port", 0)
    assert done.returncode == 1
    assert "in use by another Tradewind process" in done.stderr
    assert "Traceback" not in done.stderr
    assert run_json("status", "--data", server.data)["events"] > 0


def test_sigkill_during_ingestion_loses_no_acknowledged_event(tmp_path, event):
    acknowledged, numbers = [], count()

    def post_until_refused(url):
        with suppress(requests.RequestException), requests.Session() as http:
            while True:
                sent = event("u", "i", id=f"e{next(numbers)}")
                reply = http.post(url, json=sent, headers={"Authorization": f"Bearer {KEY}"})
                acknowledged.extend([sent] * reply.json()["accepted"])

    with Server(tmp_path) as server:
        url = server.url + "/v1/events"
        posters = [threading.Thread(target=post_until_refused, args=[url]) for _ in range(8)]
        for poster in posters:
            poster.start()
        wait_for(lambda: len(acknowledged) >= 300)
        server.kill()
        for poster in posters:
            poster.join()
    with Engine(tmp_path) as engine:
        assert engine.ingest(acknowledged).duplicates == len(acknowledged)
