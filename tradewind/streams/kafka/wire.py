"""A process's connection to Kafka: an event loop on its own thread, behind blocking calls."""

from __future__ import annotations

import asyncio
import concurrent.futures
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from tradewind.errors import UnavailableError
from tradewind.streams.kafka import parts
from tradewind.streams.kafka.fetching import Poll, consumer_options, fetch

Result = TypeVar("Result")

# It would log ten errors a second while a broker is away; the journal's reader says so once.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())

CLOSING_SECONDS = 3  # for each client; with no broker to say goodbye to, they would wait for ever


class Wire:
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self.cut = threading.Event()  # once set, calls give up
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="kafka", daemon=True)
        self._thread.start()
        self._producer: AIOKafkaProducer | None = None

    def connect(self) -> None:
        async def start() -> None:
            # Idempotent: it retries until the broker is back, in order and with no repeats.
            self._producer = AIOKafkaProducer(
                **self.options, enable_idempotence=True, max_batch_size=256 * 1_024
            )
            await self._producer.start()

        self.call(start())

    def close(self) -> None:
        self.cut.set()
        if self._producer:
            self.finish(self._producer.stop)
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join(CLOSING_SECONDS)

    def call(self, work: Coroutine[Any, Any, Result], timeout: float = float("inf")) -> Result:
        if self.cut.is_set():
            work.close()
            raise UnavailableError("The connection to Kafka is closed.")
        future = asyncio.run_coroutine_threadsafe(work, self.loop)
        deadline = time.monotonic() + timeout
        while not concurrent.futures.wait([future], 0.2).done:
            if self.cut.is_set() or time.monotonic() > deadline:
                future.cancel()
                raise UnavailableError("Kafka did not answer in time.")
        return future.result()

    def finish(self, stop: Callable[[], Awaitable[Any]]) -> None:
        """Close a client, giving it only so long."""

        async def run() -> None:
            await stop()

        with suppress(Exception):
            asyncio.run_coroutine_threadsafe(run(), self.loop).result(CLOSING_SECONDS)

    def publish(self, topic: str, records: Iterable[tuple[bytes | None, bytes | None]]) -> None:
        """Write keys and values, and wait until they are durable."""

        async def send() -> None:
            assert self._producer
            sent = [await self._producer.send(topic, value, key) for key, value in pending]
            await asyncio.gather(*sent)

        if pending := list(records):
            self.call(send())

    def post(
        self, topic: str, messages: dict[int, bytes], timeout: float = float("inf")
    ) -> dict[int, int]:
        """Write a message of any size to each of some partitions. Gives the offset after each."""

        async def send(partition: int) -> int:
            assert self._producer
            sent = [
                await self._producer.send(topic, part, partition=partition)
                for part in parts.split(messages[partition])
            ]
            return (await asyncio.gather(*sent))[-1].offset + 1

        async def send_all() -> dict[int, int]:
            return dict(zip(messages, await asyncio.gather(*map(send, messages)), strict=True))

        return self.call(send_all(), timeout) if messages else {}

    @contextmanager
    def reader(self, partitions: Collection[TopicPartition]) -> Iterator[Poll]:
        """Reads partitions as the member of no group."""

        async def make() -> AIOKafkaConsumer:
            return AIOKafkaConsumer(**self.options, **consumer_options(len(partitions) == 1))

        async def start() -> None:
            await consumer.start()
            consumer.assign(list(partitions))

        consumer = self.call(make())
        try:
            self.call(start())
            yield lambda wanted, timeout: self.call(fetch(consumer, wanted, timeout))
        finally:
            self.finish(consumer.stop)

    def _run(self) -> None:
        asyncio.set_event_loop(self.loop)
        self.loop.run_forever()
        if tasks := asyncio.all_tasks(self.loop):
            for task in tasks:
                task.cancel()
            self.loop.run_until_complete(asyncio.wait(tasks, timeout=1))
        self.loop.close()
