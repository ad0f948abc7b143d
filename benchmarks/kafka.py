"""Kafka mode on a real broker, with simulated streams.

    python -m benchmarks.kafka [speed] [size] [latency] [workers] [--kafka HOST:PORT]

speed    events a CPU-second beside peers that do nothing
size     what a large market costs a worker, the learner, the folder and the brokers
latency  from an event in the input topic to its user's list in the scores topic
workers  one worker against three: alerts, accuracy and each one's share of the users
"""

from __future__ import annotations

import argparse
import asyncio
import gc
import multiprocessing
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from benchmarks.deployment import Deployment, Server, Topic, until
from tradewind.cluster.checkpoints import Checkpoints
from tradewind.graph.batch import WEIGHTS
from tradewind.settings import Settings
from tradewind.simulate import simulate, story
from tradewind.store.state import pack
from tradewind.streams.kafka.broker import Broker
from tradewind.streams.kafka.security import client_options
from tradewind.streams.kafka.send import open_sender
from tradewind.streams.kafka.topics import Topics, ensure_topics
from tradewind.streams.kafka.wire import Wire

EVENTS, PEER_EVENTS = 1_000_000, 100_000


def speed(kafka: str, scratch: Path) -> None:
    market = simulate(users=EVENTS // 10, brands=500, items_per_brand=20, days=1, events=EVENTS)
    events = market.events.with_row_index("id").with_columns(pl.format("e{}", "id").alias("id"))
    for batch in (1, 100):
        settings = Deployment(kafka, _fresh(scratch)).settings
        ensure_topics(settings)
        with open_sender(settings, WEIGHTS) as sender:
            sender.table(market.items, "item")
            if batch > 1:
                sender.events(events, batch=batch)
        if batch == 1:
            with _publisher(settings) as publish:
                for rows in events.iter_slices(20_000):
                    publish(rows)
            _show("Faust, an agent that does nothing", _apart(_idle_faust, settings))
            if find_spec("quixstreams"):
                _show("Quix Streams, doing nothing", _apart(_idle_quix, settings))
        for name, value in _apart(_consume, settings, len(events)).items():
            _show(f"Tradewind, {batch} a record: {name}", value)


def _consume(settings: Settings, events: int) -> dict[str, float]:
    from tradewind.cluster import open_cluster
    from tradewind.web.warm_up import warm_up

    warm_up(settings)
    gc.freeze()
    started, wall = time.process_time(), time.monotonic()
    with open_cluster(settings) as service:
        meter: Any = service.meter  # type: ignore[attr-defined]
        until(lambda: service.status().events >= events, 600)
        until(lambda: meter.readings()["learner_lag"][1] == 0, 600)
        spent, wall, threads = time.process_time() - started, time.monotonic() - wall, _threads()
        scored, scoring = meter.scores, time.process_time()
        until(lambda: meter.scores > scored + 3_000)
        rate = (meter.scores - scored) / (time.process_time() - scoring)
    figures = {"events a CPU-second": events / spent, "events a second": events / wall}
    figures |= {f"ns an event in thread {name}": 1e9 * s / events for name, s in threads.items()}
    gc.unfreeze()
    return figures | {"scores a CPU-second afterwards": rate}


def _threads() -> dict[str, float]:
    """CPU-seconds by thread name, where the system tells them."""
    spent: dict[str, float] = {}
    for thread in threading.enumerate() if hasattr(time, "pthread_getcpuclockid") else ():
        if thread.name in ("faust", "kafka", "worker", "journal", "learner"):
            clock = time.pthread_getcpuclockid(thread.ident or 0)
            spent[thread.name] = spent.get(thread.name, 0) + time.clock_gettime(clock)
    return spent


class _Stopwatch:
    def __init__(self) -> None:
        self.seen, self.rate, self._started = 0, 0.0, 0.0

    def tick(self, *_: object) -> None:
        self.seen += 1
        if self.seen == PEER_EVENTS // 10:
            self._started = time.process_time()
        elif self.seen == PEER_EVENTS:
            self.rate = 0.9 * PEER_EVENTS / (time.process_time() - self._started)


def _idle_faust(settings: Settings) -> float:
    import faust

    async def run() -> float:
        app = faust.App(
            f"{settings.kafka_prefix}-peer",
            broker=f"kafka://{settings.kafka}",
            web_enabled=False,
            datadir=settings.data.parent / "faust",
        )
        watch = _Stopwatch()

        @app.agent(app.topic(Topics.of(settings).events), name="idle")
        async def idle(stream: Any) -> None:
            async for _ in stream:
                watch.tick()

        app.finalize()
        await app.start()
        while not watch.rate:
            await asyncio.sleep(0.1)
        await app.stop()
        return watch.rate

    return asyncio.run(run())


def _idle_quix(settings: Settings) -> float:
    from quixstreams import Application

    app = Application(
        settings.kafka,
        consumer_group=f"{settings.kafka_prefix}-quix",
        auto_offset_reset="earliest",
        state_dir=settings.data.parent / "quix",
        loglevel=None,
    )
    watch = _Stopwatch()
    app.dataframe(app.topic(Topics.of(settings).events)).update(watch.tick)
    app.run(count=PEER_EVENTS, collect=False)
    return watch.rate


def size(kafka: str, scratch: Path) -> None:
    """5,000 brands, and about four events a user."""
    market = simulate(users=EVENTS // 2, brands=5_000, items_per_brand=20, days=7, events=EVENTS)
    events = market.events.with_row_index("id")
    with Deployment(kafka, _fresh(scratch), scores_k=0) as deployment:
        settings, readings = deployment.settings, ("cpu_seconds_total", "resident_memory_bytes")
        servers = {role: deployment.start(role) for role in ("worker", "learner")}
        with open_sender(settings, WEIGHTS) as sender:
            sender.table(market.items, "item")
            worker, learner = (server.wait_until_ready() for server in servers.values())
            until(lambda: learner.get("/v1/status")["items"] == len(market.items), 600, pause=1)
            before = {role: s.metric(readings[0], "process_") for role, s in servers.items()}
            sender.events(events, batch=100)
        until(lambda: learner.get("/v1/status")["events"] == len(events), 900, pause=1)
        until(lambda: learner.metric("learner_lag") == 0, 900, pause=1)
        _show("Events", len(events))
        _show("Users", worker.get("/v1/status")["users"])
        for role, server in servers.items():
            spent, memory = (server.metric(name, "process_") for name in readings)
            _show(f"The {role}, ns an event", 1e9 * (spent - before[role]) / len(events))
            _show(f"The {role}, MB resident", memory / 1e6)
        assert worker.stop() == 0
    load: Any = Checkpoints(settings.data).load
    shards = [load(f"shard-{number}")["shard"] for number in range(settings.shards)]
    for part in ("users", "histories", "ids"):
        _show(f"Shards' {part}, bytes saved", sum(len(pack(shard[part])) for shard in shards))
    _show("The replica, bytes saved", len(pack(load("replica"))))
    for kind in ("shards", "journal"):
        _show(f"The {kind} topic, bytes an event", _size(settings, kind) / len(events))


def latency(kafka: str, scratch: Path, seconds: int = 15) -> None:
    """Probes are users with one event each, sent among the others."""
    start = datetime.now(UTC) - timedelta(days=2)
    market = simulate(users=20_000, brands=200, days=1, events=250_000, start=start)
    traffic = market.events.drop("time")
    with Deployment(kafka, _fresh(scratch)) as deployment:
        server, settings = deployment.start().wait_until_ready(), deployment.settings
        with _publisher(settings) as publish:
            for rate in (0, 1_000, 10_000):
                until(lambda: server.metric("scores_owed") == 0)
                with closing(Topic(settings, "scores")) as scores:
                    scores.records()
                    sent, step = {}, rate // 20
                    for turn in range(20 * seconds):
                        probe = pl.DataFrame(
                            {"user": f"probe-{rate}-{turn}", "type": "view", "item": "sku-1"}
                        )
                        rows = pl.concat([traffic.slice(turn * step, step), probe], how="diagonal")
                        sent[probe["user"][0].encode()] = now = time.time()
                        publish(rows.sample(fraction=1, shuffle=True, seed=turn))
                        time.sleep(max(now + 0.05 - time.time(), 0))
                    until(lambda: server.metric("scores_owed") + server.metric("lag") == 0)
                    waits = [
                        r.timestamp - 1e3 * sent.pop(r.key)
                        for r in scores.records()
                        if r.key in sent
                    ]
                assert not sent
                for share in (50, 99):
                    _show(
                        f"At {rate:,} events a second, p{share} in ms", np.percentile(waits, share)
                    )


def workers(kafka: str, scratch: Path) -> None:
    market = story()
    cut = market.events["time"][-1] - timedelta(days=7)
    past = market.events.filter(pl.col("time") <= cut)
    later = market.events.filter(pl.col("time") > cut).drop_nulls("item")
    print("Planted:", [(s.kind, market.brand(s.brand), f"day {s.day}") for s in market.shifts])
    for count in (1, 3):
        with Deployment(kafka, _fresh(scratch), scores_k=0) as deployment:
            servers = [deployment.start("worker") for _ in range(count)]
            learner = deployment.start("learner").wait_until_ready()
            for server in servers:
                until(lambda s=server, n=6 / count: s.get("/readyz") and s.metric("shards") == n)
            with open_sender(deployment.settings, WEIGHTS) as sender:
                sender.table(market.items, "item")
                sender.events(past, batch=50)
            until(lambda: learner.get("/v1/status")["events"] == len(past), 600, pause=1)  # noqa: B023
            _wait_for_rest(learner)
            print(
                f"\n{count} worker(s), with users", [int(s.metric("shard_users")) for s in servers]
            )
            for alert in servers[0].get("/v1/alerts")["alerts"]:
                print(" ", alert["time"][:10], alert["kind"], alert["brands"])
            print(f"  NDCG@10 on the next week: {_ndcg(servers[0], later):.4f}")


def _wait_for_rest(learner: Server) -> None:
    """Until it has spent its training budget."""
    until(lambda: learner.metric("learner_lag") == 0, 600, pause=1)
    spent = -1.0
    while (now := learner.metric("cpu_seconds_total", prefix="process_")) > spent + 0.6:
        spent = now
        time.sleep(10)


def _ndcg(server: Server, later: pl.DataFrame) -> float:
    discounts, scores = 1 / np.log2(np.arange(10) + 2), []
    for user, taken in later.group_by("user").agg(pl.col("item").unique()).rows():
        listed = server.get("/v1/recommendations", user=user)["items"]
        gain = discounts @ [entry["item"] in taken for entry in listed]
        scores.append(gain / discounts[: len(taken)].sum())
    return float(np.mean(scores))


@contextmanager
def _publisher(settings: Settings) -> Iterator[Callable[[pl.DataFrame], None]]:
    """One event a record, keyed by user, several times faster than kafka-python sends them."""

    def publish(rows: pl.DataFrame) -> None:
        values = rows.select(pl.struct(pl.all()).struct.json_encode()).to_series()
        pairs = zip(rows["user"].cast(pl.Binary), values.cast(pl.Binary), strict=True)
        wire.publish(Topics.of(settings).events, pairs)

    with closing(Wire(client_options(settings))) as wire:
        wire.connect()
        yield publish


def _size(settings: Settings, kind: str) -> int:
    with closing(Topic(settings, kind)) as topic:
        return sum(len(record.value) for record in topic.records())


def _apart(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _fresh(scratch: Path) -> Path:
    return scratch / f"bench-{secrets.token_hex(4)}"


def _show(name: str, value: float) -> None:
    print(f"{name:64}{value:>12,.0f}", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (speed, size, latency, workers)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--kafka", help="a broker on which topics may be made and left")
    given = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        kafka = given.kafka or stack.enter_context(Broker(scratch / "broker")).address
        for name in given.parts:
            parts[name](kafka, scratch)


if __name__ == "__main__":
    main()
