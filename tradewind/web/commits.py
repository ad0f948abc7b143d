"""Lets small posts that arrive during one write share the next: one batch, one fsync."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from tradewind.engine import Engine
from tradewind.service import Service
from tradewind.streams.schema import IngestReport

SMALL_BYTES = 64 * 1024
MOST_SHARED_BYTES = 512 * 1024  # so that a shared write holds up queries only briefly
# Seconds for which the loop stands back. A write lets go of the interpreter a hundred times, and
# beside a busy loop each time costs it a whole query.
HEAD_START = 0.008
THREADS = 32


class Commits:
    """For one event loop."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._threads = ThreadPoolExecutor(THREADS, "events")
        self._waiting: deque[tuple[bytes, asyncio.Future[IngestReport | None]]] = deque()
        self._writing: asyncio.Task[None] | None = None

    async def ingest(self, body: bytes) -> IngestReport:
        if isinstance(self._service, Engine) and len(body) <= SMALL_BYTES:
            turn = asyncio.get_running_loop().create_future()
            self._waiting.append((body, turn))
            self._writing = self._writing or asyncio.create_task(self._write(self._service))
            if report := await turn:
                return report
        return await asyncio.wrap_future(self._threads.submit(self._service.ingest, body))

    async def _write(self, engine: Engine) -> None:
        while self._waiting:
            bodies, turns, size = [], [], 0
            while self._waiting and size < MOST_SHARED_BYTES:
                body, turn = self._waiting.popleft()
                bodies.append(body)
                turns.append(turn)
                size += len(body)
            write, started = self._threads.submit(engine.ingest_together, bodies), time.monotonic()
            wait([write], HEAD_START)
            held_up = time.monotonic() - started
            outcomes: Sequence[IngestReport | Exception | None]
            try:
                outcomes = await asyncio.wrap_future(write)
            except Exception as error:
                outcomes = [error] * len(turns)
            for turn, outcome in zip(turns, outcomes, strict=True):
                if turn.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    turn.set_exception(outcome)
                else:
                    turn.set_result(outcome)
            await asyncio.sleep(0)  # takes in the posts that came meanwhile
            if self._waiting:
                await asyncio.sleep(held_up)  # the queries' turn
        self._writing = None
