"""The replica's lock, for a process in which scoring would otherwise keep it from requests."""

from __future__ import annotations

import threading
import time

QUEUED = 12  # turns in a row in which others took the lock, which means that requests are queuing
PAUSE = 0.001  # seconds; time for a few of them


class YieldingLock:
    """A plain lock goes to whoever is awake, so a loop that takes it again at once always wins.

    Here a thread that waits holds the turnstile, and so comes before the one that has just left.
    """

    def __init__(self) -> None:
        self._lock, self._turnstile = threading.Lock(), threading.Lock()
        self._holder = self._depth = 0
        self._takers: set[int] = set()  # threads, since the last turn
        self._shared_turns = 0

    def __enter__(self) -> None:
        if self._holder != (thread := threading.get_ident()):
            with self._turnstile:
                self._lock.acquire()
            self._holder = thread
            self._takers.add(thread)
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._holder = 0
            self._lock.release()

    def let_others_pass(self) -> None:
        """For the loop, before each turn. Taking equal turns would be too little for a queue."""
        self._shared_turns = self._shared_turns + 1 if len(self._takers) > 1 else 0
        self._takers.clear()
        if self._shared_turns >= QUEUED:
            time.sleep(PAUSE)
