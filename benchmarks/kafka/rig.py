"""What the Kafka benchmarks share."""

from __future__ import annotations

import asyncio
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import polars as pl
from aiokafka import AIOKafkaProducer

from benchmarks.deployment import Deployment, Server, until
from tradewind.graph.batch import WEIGHTS
from tradewind.settings import Settings
from tradewind.streams.kafka.send import open_sender
from tradewind.streams.kafka.topics import Topics

Record = tuple[int, bytes, bytes]  # a partition, a key and a value
Produce = Callable[[list[Record]], Awaitable[None]]


def deploy(kafka: str, scratch: Path, **settings: Any) -> Deployment:
    return Deployment(kafka, scratch / f"bench-{secrets.token_hex(4)}", **settings)


def send(settings: Settings, items: pl.DataFrame | None, events: pl.DataFrame | None) -> None:
    """A catalogue, and events at 100 a record."""
    with open_sender(settings, WEIGHTS) as sender:
        if items is not None:
            sender.table(items, "item")
        if events is not None:
            sender.events(events, batch=100)


def as_records(events: pl.DataFrame, partitions: int) -> list[Record]:
    """One event a record, keyed by user."""
    return events.select(
        partition=pl.col("user").hash() % partitions,
        key=pl.col("user").cast(pl.Binary),
        value=pl.struct(pl.all()).struct.json_encode().cast(pl.Binary),
    ).rows()


@asynccontextmanager
async def producing(settings: Settings) -> AsyncIterator[Produce]:
    """Writes a few thousand records at once, at a tenth of the cost of a call for each."""
    topic, in_turn = Topics.of(settings).events, asyncio.Lock()

    async def produce(records: list[Record]) -> None:
        batches = defaultdict(producer.create_batch)
        for partition, key, value in records:
            assert batches[partition].append(key=key, value=value, timestamp=None)
        async with in_turn:
            sent = [await producer.send_batch(batches[n], topic, partition=n) for n in batches]
        await asyncio.gather(*sent)

    async with AIOKafkaProducer(bootstrap_servers=settings.kafka, max_batch_size=2**19) as producer:
        yield produce


def settle(learner: Server, events: int) -> None:
    """Wait until the learner has taken in that many events, and has no training left to do."""
    until(lambda: learner.get("/v1/status")["events"] >= events, 900, learner.log.read_text, 1)
    for name in ("learner_lag", "learner_training"):
        until(lambda name=name: learner.metric(name) == 0, 900, learner.log.read_text, 1)


def show(name: str, value: float) -> None:
    print(f"{name:64}{value:>12,.0f}", flush=True)
