"""Timing for the chores of a loop."""

from __future__ import annotations

import time

COST_SHARE = 0.05


class Pace:
    """Spaces out a chore: never more often than an interval, nor over a share of the time."""

    def __init__(self, seconds: float, share: float = COST_SHARE, at_once: bool = False) -> None:
        self._seconds, self._share = seconds, share
        self._started = time.monotonic()
        self._next = self._started + (0 if at_once else seconds)

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    def __enter__(self) -> None:
        self._started = time.monotonic()

    def __exit__(self, *_: object) -> None:
        took = time.monotonic() - self._started
        self._next = self._started + max(self._seconds, took / self._share)
