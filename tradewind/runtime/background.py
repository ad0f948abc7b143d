"""Keeps a server's models learning, off the request path."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable

PAUSE = 0.25  # seconds
BUSY_SHARE = 0.5  # of one core, at most
STEPS = 40  # of each model, between looks at the stream
DAYS_PER_SECOND = 1 / 60  # a server also earns training budget by the wall clock

logger = logging.getLogger("tradewind")


class Background:
    """Calls a function again and again on a thread of its own, with the days of budget earned."""

    def __init__(self, work: Callable[[float], None]) -> None:
        self._work, self._stopping = work, threading.Event()
        self._thread = threading.Thread(target=self._run, name="learner", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        last, pause = time.monotonic(), PAUSE
        while not self._stopping.wait(pause):
            started = time.monotonic()
            try:
                self._work((started - last) * DAYS_PER_SECOND)
            except Exception:
                logger.exception("Learning failed, and will be tried again")
                self._stopping.wait(10)
            rest = (time.monotonic() - started) * (1 / BUSY_SHARE - 1)
            last, pause = started, min(max(PAUSE, rest), 2)
