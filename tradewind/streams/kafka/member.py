"""A member of a consumer group, run by Faust. No other module imports Faust.

Faust joins the group, assigns partitions stickily and streams records to an agent. Left alone it
spends 60 µs on each record, drops buffered ones in a rebalance, and commits past failures. So
here it fetches only when asked, from the offsets asked for, and carries all that it fetched as
one event. If that event is dropped, the caller simply asks for the same offsets again.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple, Self

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from faust.app import base
from faust.transport.drivers import aiokafka as driver
from mode.threads import WorkerThread

from tradewind.errors import UnavailableError
from tradewind.streams.kafka.fetching import Fetches, Offsets, consumer_options, fetch
from tradewind.streams.kafka.wire import Wire

DROPPED_AFTER = 1.0  # seconds past a poll's timeout
STUCK_AFTER = 900  # seconds with no poll; loading a large shard is no reason for eviction


class _Request(NamedTuple):
    wanted: Offsets
    timeout: float
    answer: asyncio.Future[Fetches]


class Member:
    def __init__(self, wire: Wire, group: str, topics: Collection[str], session: float) -> None:
        self._wire, self._group, self._topics, self._session = wire, group, topics, session
        # None until the group is joined. It stands during a rebalance, as most of it will last.
        self.assigned: frozenset[TopicPartition] | None = None
        self._app: Any = None

    def __enter__(self) -> Self:
        self._wire.call(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        self._wire.finish(self._app.stop)

    def poll(self, wanted: Offsets, timeout: float) -> Fetches:
        """Whatever the wanted partitions hold from those offsets on, waiting a while for some."""
        return self._wire.call(self._poll(dict(wanted), timeout))

    def commit(self, offsets: Offsets) -> None:
        """Only for lag monitors: nothing resumes from these. It does not wait, and may fail."""

        async def commit(consumer: AIOKafkaConsumer) -> None:
            with suppress(KafkaError):
                held = consumer.assignment()
                await consumer.commit({tp: at for tp, at in offsets.items() if tp in held})

        thread = self._app.consumer._thread
        if offsets and thread._consumer and not self._app.rebalancing:
            asyncio.run_coroutine_threadsafe(commit(thread._consumer), thread.thread_loop)

    async def _poll(self, wanted: Offsets, timeout: float) -> Fetches:
        app = self._app
        if self._running.done():
            self._running.result()
        if app.crashed or app.consumer._thread.crashed:
            reason = app.crash_reason or app.consumer._thread.crash_reason
            raise UnavailableError(f"The consumer of {self._group} stopped: {reason!r}")
        if (thread := app.consumer._thread)._consumer:
            thread.thread_loop.call_soon_threadsafe(_count_as_poll, thread._consumer)
        if not wanted or app.rebalancing:
            await asyncio.sleep(timeout)
            return {}
        while not app.requests.empty():
            app.requests.get_nowait()
        answer: asyncio.Future[Fetches] = asyncio.Future()
        app.requests.put_nowait(_Request(wanted, timeout, answer))
        await asyncio.wait([answer], timeout=timeout + DROPPED_AFTER)
        return {} if answer.cancel() else answer.result()

    async def _start(self) -> None:
        for name in ("faust", "mode", __name__):  # they narrate every step; `poll` raises failures
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._app = _App(
            self._group,
            loop=self._wire.loop,
            broker="kafka://",
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            broker_session_timeout=self._session,
            broker_request_timeout=self._session + 60,
        )
        app = self._app
        # The one group with a single topic is the learners', and the journal has one partition.
        app.client_options = self._wire.options | consumer_options(len(self._topics) == 1)
        app.requests = asyncio.Queue()

        @app.agent(app.topic(*self._topics, schema=_Untouched(), acks=False), name="fetches")
        async def deliver(stream: Any) -> None:
            async for answer, fetches in stream:
                if not answer.done():
                    answer.set_result(fetches)

        @app.on_partitions_assigned.connect
        async def assigned(_: Any, partitions: set[Any], **__: Any) -> None:
            self.assigned = frozenset(TopicPartition(*tp) for tp in partitions)

        app.finalize()
        self._running = asyncio.create_task(app.start())


def _count_as_poll(consumer: AIOKafkaConsumer) -> None:
    """aiokafka leaves the group for good if it is not asked to fetch, and a standby never is."""
    with consumer._subscription.fetch_context():
        pass


class _Untouched(faust.Schema):
    def loads_key(self, app: Any, message: Any, **_: Any) -> Any:
        return None

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class _Daemon(WorkerThread):
    """Lets the process exit although the brokers are away."""

    def __init__(self, service: Any) -> None:
        super().__init__(service, name="faust")
        self.daemon = True

    def stop(self) -> None:
        self.join(1)


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    Worker = _Daemon

    def _create_consumer(self, loop: Any) -> AIOKafkaConsumer:
        app: Any = self.app
        session = int(1_000 * app.conf.broker_session_timeout)
        return AIOKafkaConsumer(
            **app.client_options,
            group_id=app.conf.id,
            partition_assignment_strategy=[app.assignor],
            session_timeout_ms=session,
            rebalance_timeout_ms=session,
            heartbeat_interval_ms=min(session // 4, 1_000),
            request_timeout_ms=session + 25_000,
            max_poll_interval_ms=1_000 * STUCK_AFTER,
        )


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def seek_to_committed(self) -> dict[Any, int]:
        return {}

    def verify_event_path(self, now: float, tp: Any) -> None:
        """A partition that is held back on purpose is not stalled."""

    async def _getmany(self, active_partitions: Any, timeout: float) -> Any:
        wanted, patience, answer = await self.app.requests.get()  # type: ignore[attr-defined]
        thread = self._thread
        try:
            fetches = await thread.call_thread(fetch, thread._consumer, wanted, patience)
        except KafkaError as error:
            if not answer.done():
                answer.set_exception(error)
            return {}
        if not fetches:
            await asyncio.sleep(patience / 4)  # so that a rebalance is not polled in a busy loop
        if tp := next(
            (tp for tp in active_partitions if getattr(fetches.get(tp), "records", 0)), None
        ):
            carrier = ConsumerRecord(*tp, 0, 0, 0, None, (answer, fetches), None, 0, 0, ())
            return {tp: [carrier]}
        if not answer.done():
            answer.set_result(fetches)
        return {}


class _App(faust.App):
    client_options: dict[str, Any]
    requests: asyncio.Queue[_Request]

    class BootStrategy(base.BootStrategy):
        enable_kafka_producer = False  # Wire's producer is idempotent, and Faust's is not

    def _create_directories(self) -> None:
        """There are no tables to keep."""

    def _new_transport(self) -> Any:
        transport: Any = super()._new_transport()
        transport.Consumer = _Consumer
        return transport

    async def _producer_flush(self, logger: Any) -> None:
        """There is no producer to flush."""
