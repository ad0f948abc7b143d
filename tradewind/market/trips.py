"""Tallies as the learner reads them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tradewind.graph.kernel import kernel
from tradewind.market.tally import COUNTED, KNOWN, TODAY
from tradewind.store.state import State


class Trips(NamedTuple):
    """Tallies joined, with the place at which each trip's two lists start."""

    table: np.ndarray
    known: np.ndarray
    today: np.ndarray
    repeats: np.ndarray
    known_at: np.ndarray
    today_at: np.ndarray

    @classmethod
    def join(cls, tallies: Sequence[State]) -> Trips:
        table, known, today, repeats = (
            np.concatenate([tally[name] for tally in tallies])
            for name in ("trips", "known", "today", "repeats")
        )
        known, today = known.astype(np.int32), today.astype(np.int32)
        return cls(table, known, today, repeats, starts(table[:, KNOWN]), starts(table[:, TODAY]))

    @property
    def brands(self) -> int:
        """One more than the highest brand number."""
        return int(max(self.known.max(initial=0), self.today.max(initial=0))) + 1

    def new_visits(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those trips' visits that no earlier tally held: their places, and how many each has."""
        counted = self.table[rows, COUNTED]
        sizes = self.table[rows, TODAY] - counted
        offsets = np.repeat(self.today_at[rows] + counted - starts(sizes), sizes)
        return offsets + np.arange(len(offsets)), sizes


def starts(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(sizes, dtype=np.int64) - sizes


@kernel
def runs(values: np.ndarray, start: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Stretches of an array, joined."""
    joined, end = np.empty(sizes.sum(), values.dtype), 0
    for run in range(len(start)):
        for offset in range(sizes[run]):
            joined[end + offset] = values[start[run] + offset]
        end += sizes[run]
    return joined
