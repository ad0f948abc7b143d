"""The replica's lock, for a process in which scoring would otherwise keep it from requests."""

from __future__ import annotations

import threading
import time

GAP = 0.0003  # seconds within which a server with requests queued starts on the next
MOST_PASSED = 4  # or a steady run of requests would leave scoring nothing


class YieldingLock:
    """A plain lock goes to whoever is awake, so a loop that takes it again at once always wins."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._waiting: set[int] = set()  # threads
        self._taken = 0

    def __enter__(self) -> None:
        self._waiting.add(thread := threading.get_ident())
        self._lock.acquire()
        self._waiting.discard(thread)
        self._taken += 1

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def let_others_pass(self) -> None:
        """Wait until no other thread wants the lock, or a fair number have had it."""
        for _ in range(MOST_PASSED if self._waiting else 0):
            with self._lock:
                taken = self._taken
            time.sleep(GAP)
            if taken == self._taken and not self._waiting:
                return
