"""Whatever befalls the processes, each event takes effect once."""

import random
from contextlib import ExitStack

import polars as pl
from aiokafka import TopicPartition

from benchmarks import faults
from benchmarks.deployment import until
from tradewind.cluster import stream
from tradewind.graph.batch import WEIGHTS
from tradewind.graph.users import user_key
from tradewind.streams.kafka.broker import Broker
from tradewind.streams.kafka.send import open_sender
from tradewind.streams.kafka.topics import ensure_topics


def test_kills_a_pause_a_broker_restart_and_scaling_lose_and_double_nothing(broker, tmp_path):
    events = faults.stream(30_000, seed=1)
    plan = ["grow_to_three", "pause_a_worker", "restart_the_broker", "shrink_to_two"]
    plan += ["kill_the_learner", "kill_a_worker"]
    with Broker(tmp_path / "broker") as own:
        counted = faults.Trial(own, tmp_path / "shop", events, seed=1).run(plan)
    assert counted.items() >= faults.truth(events).items()


def test_two_workers_that_both_believe_they_own_everything_corrupt_nothing(shop, monkeypatch):
    """The worst that an eviction can cause, for a whole stream and with fetches cut at random."""
    partitions, cuts = ensure_topics(shop.settings())[0], random.Random(0)

    class Usurper(ExitStack):
        def __init__(self, wire, group, topics, session):
            super().__init__()
            every = (TopicPartition(t, number) for t in topics for number in range(partitions[t]))
            self.assigned = frozenset(every)
            self._poll = self.enter_context(wire.reader(self.assigned))

        def poll(self, wanted, timeout):
            fetches = self._poll(wanted, timeout)
            for partition, fetch in fetches.items():
                if len(fetch.records) > 1:
                    kept = fetch.records[: cuts.randint(1, min(len(fetch.records), 12))]
                    fetches[partition] = fetch._replace(records=kept, next=kept[-1].offset + 1)
            return fetches

        def commit(self, offsets):
            pass

    monkeypatch.setattr(stream, "Member", Usurper)
    workers = [shop.start(role="worker", scores_k=0, checkpoint_seconds=0.3) for _ in range(2)]
    events = faults.stream(6_000, seed=2)
    with open_sender(shop.settings(), WEIGHTS) as sender:
        sender.events(events, batch=10)
    expected = faults.truth(events)
    users = events.filter(~pl.col("user").str.starts_with("visitor"))["user"].unique().to_list()
    users += events["into"].drop_nulls().to_list()

    def lengths(worker):
        with worker.replica.lock:
            return {user_key(user): len(worker._customer(user).history) for user in users}

    for worker in workers:
        until(lambda: lengths(worker) == expected["history lengths"], explain=worker.status)  # noqa: B023
        until(lambda: not any(worker.meter.lag.values()))  # noqa: B023
        assert (worker.status().events, worker.meter.restarts) == (expected["events"], 0)
        assert worker.meter.events > 0
