"""`serve --kafka` alone is a whole deployment. Each test has users and items of its own."""

import asyncio
import json
import subprocess
import time

import polars as pl
import pytest
from aiokafka import AIOKafkaProducer
from jsonschema import validate
from prometheus_client import REGISTRY

from benchmarks.deployment import TRADEWIND, until
from tradewind.graph.batch import WEIGHTS
from tradewind.simulate import simulate
from tradewind.streams.kafka.send import open_sender

MARKET = simulate(users=300, brands=16, days=30, events=6_000)


@pytest.fixture(scope="module")
def shop(shared_shop):
    return shared_shop


@pytest.fixture(scope="module")
def service(shop):
    with open_sender(shop.settings(), WEIGHTS) as sender:
        sender.table(MARKET.items, "item")
        sender.table(MARKET.users, "user")
        sender.events(MARKET.events, batch=50)
    service = shop.start()
    until(lambda: service.status().events == len(MARKET.events), explain=service.status)
    return service


def event(user, item="sku-1", **fields):
    return {"user": user, "type": "purchase", "item": item, "time": "2025-02-05T10:00:00Z"} | fields


def items(service, user, **options):
    return [entry.item for entry in service.recommend(user, **options)]


def has_touched(service, user, item):
    return item not in items(service, user, k=1_000, new_only=True)


def metric(name, **labels):
    return REGISTRY.get_sample_value(f"tradewind_kafka_{name}", labels)


def test_a_backfill_gives_each_user_about_one_score(shop, service):
    users = set(MARKET.events["user"])
    until(lambda: users <= shop.topic("scores").latest().keys())
    assert len(shop.topic("scores").records()) < len(MARKET.events) / 4
    assert service.status().users == len(MARKET.users)


def test_an_event_in_the_topic_changes_the_score_and_the_next_recommendation(shop, service):
    stranger = items(service, "ada")
    shop.topic("events").write([event("ada", "sku-77")], key="not the user")
    score = until(lambda: shop.topic("scores").latest().get("ada"))
    assert score["user"] == "ada"
    assert len(score["items"]) == 10
    assert [entry["item"] for entry in score["items"]] != stranger
    assert has_touched(service, "ada", "sku-77")


def test_a_direct_write_is_applied_on_return_and_its_duplicates_are_counted(service):
    batch = [event("bo", "sku-5", id="b1"), event("cy", id="b2"), {"user": "bo"}]
    report = service.ingest(batch)
    assert (report.accepted, report.duplicates, report.rejected) == (2, 0, 1)
    assert has_touched(service, "bo", "sku-5")
    again = service.ingest([*batch[:2], event("bo", id="b3")])
    assert (again.accepted, again.duplicates) == (1, 2)


def test_bad_records_are_reported_without_their_content_and_the_rest_goes_in(shop, service):
    before, clock = service.status().events, service.status().time
    future = event("secret-name", time="2099-01-01T00:00:00Z")
    values = [b"{secret-name", b"\xff\xfe", [event("di"), {"user": "secret-name"}], b"[" * 9_999]
    shop.topic("events").write([*values, 7], partition=0)
    shop.topic("events").write([future] * 9, partition=0)
    shop.topic("events").write([event("di")], partition=0)
    until(lambda: service.status().events == before + 2)
    notices = shop.topic("rejected").latest().values()
    assert len(notices) == metric("rejected_total") == 14
    assert all(notice.keys() == {"topic", "partition", "offset", "reason"} for notice in notices)
    assert "secret-name" not in json.dumps(list(notices))
    assert service.status().time.year == clock.year


def test_an_item_tombstone_withdraws_it_and_a_new_row_brings_it_back(shop, service):
    best = service.trending(1)[0].item
    shop.topic("items").write([None], key=best)
    until(lambda: best not in items(service, None, k=1_000))
    shop.topic("items").write([{"title": "Back again"}], key=best)
    until(lambda: best in items(service, None, k=1_000))
    assert service.item(best)["title"] == "Back again"


def test_catalogues_written_directly_hold_on_return(service):
    users = service.status().users
    service.put_items([{"item": "new", "brand": "Newco", "title": "New"}])
    service.put_brands([{"brand": "Newco", "name": "New Company"}])
    service.put_users([{"user": "profiled", "age": "30-39"}])
    assert service.item("new")["brand"] == "Newco"
    assert service.status().users == users + 1


def test_the_learner_publishes_brands_with_neighbours_and_embeddings(shop, service):
    brand = MARKET.brand(0)
    record = until(lambda: shop.topic("brands").latest().get(brand))
    assert record["neighbours"][0].keys() >= {"brand", "similarity", "relation"}
    assert len(record["embedding"]) > 1
    assert "cluster" in record
    assert service.nearest_brands(brand)


def test_sending_a_file_twice_adds_nothing_but_its_own_repeats_count(shop, service, tmp_path):
    rows = [event("Eve@Example.com"), event("Eve@Example.com"), event("fay")]
    pl.DataFrame(rows).write_csv(file := tmp_path / "events.csv")
    before, duplicates = service.status().events, metric("duplicates_total")
    command = [*TRADEWIND, "send", file, "--kafka", shop.settings().kafka, "--json"]
    for _ in range(2):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TRADEWIND_KAFKA_PREFIX", shop.prefix)
            assert json.loads(subprocess.check_output(command))["accepted"] == 3
    until(lambda: metric("duplicates_total") == duplicates + 3)
    until(lambda: service.status().events == before + 3)
    assert has_touched(service, "eve@example.com", "sku-1")


def test_an_address_is_echoed_in_scores_and_erased_from_them_in_every_spelling(shop, service):
    spellings = ["Gus@Example.com", "GUS@example.com"]
    shop.topic("events").write([event(name, "sku-9", time=time.time()) for name in spellings])
    until(lambda: all(map(shop.topic("scores").latest().get, spellings)))
    service.forget("gus@example.com")
    assert not has_touched(service, "gus@example.com", "sku-9")
    until(lambda: not any(map(shop.topic("scores").latest().get, spellings)))
    assert service.ingest([event("gus@example.com", "sku-9")]).skipped == 1


@pytest.mark.parametrize("kind", ["scores", "brands", "rejected"])
def test_outputs_fit_the_schemas_in_the_manual(shop, service, schemas, kind):
    shop.topic("events").write([b"?"])
    for value in filter(None, list(until(shop.topic(kind).latest).values())[:20]):
        validate(value, schemas[kind])


def test_lag_falls_to_nothing_and_the_process_says_that_it_is_fresh(service):
    until(lambda: metric("lag", topic="events") == metric("learner_lag") == 0)
    until(lambda: metric("freshness_seconds") < 5)
    assert metric("ready") == metric("learner") == 1
    assert metric("restarts_total") == metric("shards_unowned") == 0


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_input_counts_and_an_aborted_transaction_does_not(shop, service, codec):
    async def produce():
        options = {"compression_type": codec, "transactional_id": shop.prefix + codec}
        async with AIOKafkaProducer(bootstrap_servers=shop.settings().kafka, **options) as producer:
            for item, end in (
                ("sku-2", producer.abort_transaction),
                ("sku-3", producer.commit_transaction),
            ):
                await producer.begin_transaction()
                value = json.dumps(event(codec, item, padding="x" * 500)).encode()
                await producer.send_and_wait(shop.topic("events").name, value, partition=0)
                await end()

    asyncio.run(produce())
    until(lambda: has_touched(service, codec, "sku-3"))
    assert not has_touched(service, codec, "sku-2")
    until(lambda: metric("lag", topic="events") == 0)
