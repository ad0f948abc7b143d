"""A bounded store of training rows in which the newest replace the oldest."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tradewind.graph.kernel import grown
from tradewind.store.state import State


class Memory:
    def __init__(self, blank: Sequence[np.ndarray], limit: int) -> None:
        self.columns = list(blank)
        self.added = 0
        self._limit = limit

    def __len__(self) -> int:
        return min(self.added, self._limit)

    def add(self, columns: Sequence[np.ndarray]) -> None:
        size = min(len(columns[0]), self._limit)
        if not size:
            return
        start = self.added % self._limit
        fitting = min(size, self._limit - start)
        self.added += size
        for index, column in enumerate(columns):
            held = self.columns[index] = grown(self.columns[index], self._limit)
            held[start : start + fitting] = column[-size:][:fitting]
            held[: size - fitting] = column[-size:][fitting:]

    def draw(self, size: int, recency: float, random: np.random.Generator) -> list[np.ndarray]:
        """Random rows: evenly drawn at a recency of 1, and more of the newest above it."""
        back = (random.random(size) ** recency * len(self)).astype(np.int64)
        rows = (self.added - 1 - back) % self._limit
        return [column.take(rows, axis=0) for column in self.columns]

    def state(self) -> State:
        return {"columns": [column[: len(self)] for column in self.columns], "added": self.added}

    def restore(self, state: State) -> None:
        self.columns, self.added = state["columns"], state["added"]
