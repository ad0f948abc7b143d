"""A backlog of a million events within one day, per CPU-second, beside peers that do nothing."""

from __future__ import annotations

import asyncio
import gc
import multiprocessing
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.deployment import until
from benchmarks.kafka.rig import as_records, deploy, producing, send, show
from tradewind.settings import Settings
from tradewind.simulate import simulate
from tradewind.streams.kafka.topics import Topics, ensure_topics

EVENTS, PEER_EVENTS = 1_000_000, 100_000
THREADS = ("faust", "kafka", "worker", "journal", "learner")


def speed(kafka: str, scratch: Path) -> None:
    market = simulate(users=EVENTS // 10, brands=500, items_per_brand=20, days=1, events=EVENTS)
    events = market.events.with_row_index("id").with_columns(pl.format("e{}", "id").alias("id"))
    singles, hundreds = (deploy(kafka, scratch).settings for _ in range(2))
    ensure_topics(singles)
    send(singles, market.items, None)
    asyncio.run(_send_singly(singles, events))
    send(hundreds, market.items, events)
    show("Faust, an agent that does nothing", _apart(_idle_faust, singles))
    if find_spec("quixstreams"):
        show("Quix Streams, doing nothing", _apart(_idle_quix, singles))
    else:
        print("Quix Streams is not measured: install quixstreams.")
    for batch, settings in ((1, singles), (100, hundreds)):
        for name, value in _apart(_consume, settings, len(events)).items():
            show(f"Tradewind, {batch} a record: {name}", value)


async def _send_singly(settings: Settings, events: pl.DataFrame) -> None:
    async with producing(settings) as produce:
        for rows in events.iter_slices(6_000):
            await produce(as_records(rows, settings.shards))


def _consume(settings: Settings, events: int) -> dict[str, float]:
    """All of the process counts, but for the lists that the worker makes after the last event."""
    from tradewind.cluster import open_cluster
    from tradewind.web.warm_up import warm_up

    warm_up(settings)
    gc.freeze()
    started = time.process_time()
    with open_cluster(settings) as service:
        meter: Any = service.meter  # type: ignore[attr-defined]
        until(lambda: service.status().events >= events, 600)
        worker, scored = _threads()["worker"], meter.scores
        until(lambda: meter.readings()["learner_lag"][1] == 0, 600)
        spent, threads = time.process_time() - started, _threads()
        spent, threads["worker"] = spent - (threads["worker"] - worker), worker
        until(lambda: meter.scores > scored + 3_000)
        rate = (meter.scores - scored) / (_threads()["worker"] - worker)
    gc.unfreeze()
    return {
        "events a CPU-second": events / spent,
        "the same, less the learner's thread": events / (spent - threads["learner"]),
        **{f"ns an event in thread {name}": 1e9 * threads[name] / events for name in THREADS},
        "lists a CPU-second afterwards": rate,
    }


def _threads() -> dict[str, float]:
    """CPU-seconds by thread name."""
    spent: dict[str, float] = Counter()
    for thread in threading.enumerate():
        if thread.name in THREADS:
            spent[thread.name] += time.clock_gettime(time.pthread_getcpuclockid(thread.ident or 0))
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


def _apart(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
