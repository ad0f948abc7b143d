"""Stops, starts, replays, and what Kafka or the folder may have lost meanwhile."""

import secrets
import shutil
import time

import pytest
from kafka import TopicPartition

from benchmarks.deployment import until
from tradewind.cluster import forwarder
from tradewind.cluster.journal import Journal
from tradewind.cluster.ledger import PROGRESS
from tradewind.errors import UnavailableError
from tradewind.graph.batch import WEIGHTS
from tradewind.simulate import simulate
from tradewind.streams.kafka import member
from tradewind.streams.kafka.send import open_sender
from tradewind.streams.kafka.topics import admin_client


def events(count, first=0):
    """With no ids, so that nothing but offsets can keep them from counting twice."""
    return [
        {"user": f"u{n % 50}", "type": "view", "item": f"i{n % 31}", "time": 1_700_000_000 + 60 * n}
        for n in range(first, first + count)
    ]


def reach(service, count):
    until(
        lambda: service.status().events == count and not service.why_unready(),
        explain=service.status,
    )


def lists(service):
    return [service.recommend(f"u{n}") for n in range(50)]


def expire(shop, kind):
    """Do what retention would."""
    topic = shop.topic(kind)
    ends = {TopicPartition(topic.name, r.partition): r.offset + 1 for r in topic.records()}
    with admin_client(shop.settings()) as admin:
        admin.delete_records(ends)


@pytest.mark.parametrize("checkpoints", ["kept", "missing", "damaged"])
def test_a_restart_gives_the_same_lists_and_counts_nothing_twice(shop, checkpoints):
    service = shop.start(role="worker")
    shop.topic("events").write(events(400))
    reach(service, 400)
    service.merge_users("u1", into="u2")
    service.forget("u3")
    before, users = lists(service), service.status().users
    shop.stop(service)
    for path in (shop.folder / "kafka").iterdir():
        if checkpoints == "missing":
            path.unlink()
        elif checkpoints == "damaged":
            path.write_bytes(path.read_bytes()[:-40])
    if checkpoints == "kept":
        for kind in ("events", "shards", "journal"):
            expire(shop, kind)

    service = shop.start(role="worker")
    assert lists(service) == before
    shop.topic("events").write(events(1))
    reach(service, 401)
    assert (service.status().users, service.meter.lost_records) == (users, 0)


def test_rows_sent_again_because_the_journal_never_heard_of_them_count_once(shop, monkeypatch):
    def all_but_progress(journal, entries, commit=Journal.commit):
        commit(journal, [entry for entry in entries if entry["kind"] != PROGRESS])

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "commit", all_but_progress)
        service = shop.start(role="worker")
        shop.topic("events").write(events(100), partition=0)
        reach(service, 100)
        shop.stop(service)
    shop.topic("events").write(events(1, 100), partition=0)
    service = shop.start(role="worker")
    until(lambda: service.status().events > 100)
    assert service.status().events == 101


def test_a_stop_with_rows_fetched_but_not_forwarded_loses_none(shop, monkeypatch):
    shop.topic("events").write(events(3_000), partition=0)
    with monkeypatch.context() as patch:
        patch.setattr(forwarder, "LARGEST_ROUND", 5)
        service = shop.start(role="worker", scores_k=0)
        until(lambda: service.status().events)
        shop.stop(service)
    assert 0 < service.meter.events < 3_000
    shop.topic("events").write(events(1, 3_000), partition=0)
    service = shop.start(role="worker", scores_k=0)
    until(lambda: service.status().events == 3_001, 30, service.status)


def test_records_lost_to_retention_are_reported_and_the_stream_goes_on(shop, caplog):
    service = shop.start(role="worker")
    shop.topic("events").write(events(10), partition=0)
    reach(service, 10)
    shop.stop(service)
    shop.topic("events").write(events(7, 10), partition=0)
    expire(shop, "events")
    shop.topic("events").write(events(5, 17), partition=0)
    service = shop.start(role="worker")
    reach(service, 15)
    assert service.meter.lost_records == 7
    assert "DATA LOST: retention deleted 7 records" in caplog.text


def test_an_input_topic_that_was_made_anew_is_read_from_its_start(shop):
    service = shop.start(role="worker")
    shop.topic("events").write(events(30), partition=0)
    reach(service, 30)
    shop.stop(service)
    with admin_client(shop.settings()) as admin:
        admin.delete_topics([shop.topic("events").name])
        until(lambda: shop.topic("events").name not in admin.list_topics())
    with open_sender(shop.settings(), WEIGHTS) as sender:
        sender.events(events(6, 30))
    reach(shop.start(role="worker"), 36)


def test_a_process_that_cannot_give_right_answers_says_why_and_gives_none(shop, tmp_path):
    service = shop.start(role="worker")
    service.ingest(events(10))
    strangers = {
        "the hash key": shop.start(ready=False, data=tmp_path / "own"),
        "market_level": shop.start(ready=False, market_level="category"),
        "another broker": shop.start(ready=False, kafka_prefix=shop.prefix + "-other"),
    }
    for cause, stranger in strangers.items():
        until(lambda: cause in stranger.why_unready(), explain=stranger.why_unready)  # noqa: B023
        with pytest.raises(UnavailableError):
            stranger.recommend("u1")
        shop.stop(stranger)
    shop.stop(service)
    shutil.rmtree(shop.folder / "kafka")
    expire(shop, "journal")
    service = shop.start(ready=False)
    until(lambda: "no longer holds offset 0" in service.why_unready())


def test_messages_larger_than_the_broker_takes_arrive_whole(shop):
    service = shop.start(role="worker", shards=1, scores_k=0)
    names = [secrets.token_hex(400) for _ in range(4_000)]
    service.ingest([{"user": name, "type": "view", "item": name} for name in names])
    reach(service, 4_000)
    assert service.status().items == 4_000
    assert len(shop.topic("shards").records()) > 1


def test_a_spare_worker_that_has_had_nothing_to_fetch_for_long_still_takes_over(shop, monkeypatch):
    monkeypatch.setattr(member, "STUCK_AFTER", 2)
    workers = [shop.start(role="worker", shards=1) for _ in range(2)]
    until(lambda: [len(worker.meter.shard_users) for worker in workers] in ([0, 1], [1, 0]))
    time.sleep(2 * member.STUCK_AFTER)
    spare, holder = sorted(workers, key=lambda worker: len(worker.meter.shard_users))
    shop.stop(holder)
    shop.topic("events").write(events(10))
    until(lambda: spare.status().events == 10, 30)


def test_one_of_two_learners_leads_and_the_other_takes_over_with_a_late_catalogue(shop):
    market = simulate(users=300, brands=16, days=20, events=4_000)
    bare = market.events.drop_nulls("item").drop("brand")
    worker = shop.start(role="worker", scores_k=0)
    learners = [shop.start(role="learner") for _ in range(2)]
    worker.ingest(bare)
    until(lambda: worker.status().accuracy is not None)
    (leader,) = [learner for learner in learners if learner.meter.leading]
    assert leader.owner_address("u1") == f"http://127.0.0.1:{worker.settings.port}"
    shop.stop(leader)
    worker.put_items(market.items)
    until(lambda: worker.nearest_brands(market.brand(0)))
    customers = bare.join(market.items, on="item").filter(brand=market.brand(0))["user"].n_unique()
    until(lambda: worker.market.brand(market.brand(0)).customers == customers)
