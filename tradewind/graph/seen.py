"""Remembers 64-bit keys, at eight bytes each, so that a repeat counts once."""

from __future__ import annotations

import numpy as np

from tradewind.graph.batch import DAY
from tradewind.store.state import State


class SeenKeys:
    """Sorted runs, merged as they pile up. Key 0 stands for 'has none' and is never a repeat."""

    def __init__(self, days: int | None) -> None:
        """Keys last for at least that many days after the day they were added, or for good."""
        self._days = days
        self._runs: list[tuple[int, np.ndarray]] = []  # with the day on which each was added

    def repeats(self, keys: np.ndarray) -> np.ndarray:
        """Marks each key that was added before or that comes earlier in `keys`."""
        distinct, first = np.unique(keys, return_index=True)
        new = np.ones(len(distinct), bool)
        for _, run in self._runs:
            new &= run.take(run.searchsorted(distinct), mode="clip") != distinct
        repeated = keys != 0
        repeated[first[new]] = False
        return repeated

    def add(self, keys: np.ndarray, arrived: float) -> None:
        run = np.sort(keys[keys != 0])
        if not len(run):
            return
        today = 0 if self._days is None else int(arrived // DAY)
        if self._runs:
            today = max(today, self._runs[-1][0])
        while self._runs and self._runs[-1][0] == today and len(self._runs[-1][1]) < 4 * len(run):
            run = np.concatenate([self._runs.pop()[1], run])
            run.sort(kind="stable")  # merges two sorted halves in one pass
        self._runs.append((today, run))
        while self._runs[0][0] < today - (self._days or 0):
            del self._runs[0]

    def state(self) -> State:
        return {"runs": self._runs}

    def restore(self, state: State) -> None:
        self._runs = [(day, run) for day, run in state["runs"]]
