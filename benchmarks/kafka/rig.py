"""What the Kafka benchmarks share."""

from __future__ import annotations

import asyncio
import secrets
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

Produce = Callable[[pl.DataFrame], Awaitable[None]]


def deploy(kafka: str, scratch: Path, **settings: Any) -> Deployment:
    return Deployment(kafka, scratch / f"bench-{secrets.token_hex(4)}", **settings)


def send(settings: Settings, items: pl.DataFrame | None, events: pl.DataFrame | None) -> None:
    """A catalogue, and events at 100 a record."""
    with open_sender(settings, WEIGHTS) as sender:
        if items is not None:
            sender.table(items, "item")
        if events is not None:
            sender.events(events, batch=100)


@asynccontextmanager
async def producing(settings: Settings) -> AsyncIterator[Produce]:
    """One event a record, keyed by user, at a tenth of the cost of a call for each."""
    topic, in_turn = Topics.of(settings).events, asyncio.Lock()

    async def produce(events: pl.DataFrame) -> None:
        records = events.select(
            partition=pl.col("user").hash() % settings.shards,
            key=pl.col("user").cast(pl.Binary),
            value=pl.struct(pl.all()).struct.json_encode().cast(pl.Binary),
        )
        sent = []
        for (partition,), own in records.group_by("partition"):
            for rows in own.iter_slices(1_000):
                batch = producer.create_batch()
                for _, key, value in rows.rows():
                    assert batch.append(key=key, value=value, timestamp=None)
                async with in_turn:
                    sent.append(await producer.send_batch(batch, topic, partition=partition))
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
