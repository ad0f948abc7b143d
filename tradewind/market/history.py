"""Weekly frames of where brands stood, so that any two dates can be compared."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from tradewind.graph.batch import DAY

MAX_FRAMES = 104
KEPT_WHOLE = 52  # older frames are thinned


class Frame(NamedTuple):
    """The watched brands, placed by their customers of four weeks."""

    start: int  # days since 1970
    end: int
    brands: np.ndarray  # in order
    vectors: np.ndarray  # of unit length, and comparable only within the frame
    visits_a_week: np.ndarray

    def row(self, brand: int) -> int | None:
        row = int(np.searchsorted(self.brands, brand))
        return row if row < len(self.brands) and self.brands[row] == brand else None

    def similarities(self, brand: int) -> np.ndarray | None:
        """To each of `brands`."""
        if (row := self.row(brand)) is None:
            return None
        return self.vectors.astype(np.float32) @ self.vectors[row].astype(np.float32)

    def similarity(self, brand: int, other: int) -> float | None:
        first, second = self.row(brand), self.row(other)
        if first is None or second is None:
            return None
        return round(float(self.vectors[first].astype(np.float32) @ self.vectors[second]), 3)


def extended(frames: tuple[Frame, ...], frame: Frame) -> tuple[Frame, ...]:
    if len(frames) >= MAX_FRAMES:
        ends = np.array([frame.end for frame in frames[:-KEPT_WHOLE]])
        crowded = 1 + int((ends[2:] - ends[:-2]).argmin())
        frames = frames[:crowded] + frames[crowded + 1 :]
    return (*frames, frame)


def moment(date: int) -> datetime:
    """The start of a day that is counted from 1970."""
    return datetime.fromtimestamp(int(date) * DAY, UTC)
