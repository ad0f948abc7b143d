"""What the kernels read about the market, and the scratch arrays in which they work."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.graph.kernel import grown, step
from tradewind.graph.panel import SEATS
from tradewind.recommend.podium import PLACE

# The columns of `Scratch.affinity`, and of each half of `Scratch.scores`: what a score came from.
FROM_CART, FROM_RECENT, FROM_LASTING = range(3)
# Where the halves of `Scratch.scores` start, and its two other columns.
SAME_VISIT, BY_FACET, ACROSS_VISITS, BY_LOOK_ALIKES = 0, 3, 4, 7
SOURCES = 8
# Values of `Scratch.status`.
UNTOUCHED, OPEN, CLOSED = 0, 0b01, 0b11


class Shelf(NamedTuple):
    """Arrays with a row for each item, and the few that go with them."""

    size: int
    standing: np.ndarray
    brand_of: np.ndarray
    price: np.ndarray
    traits: np.ndarray
    vectors: np.ndarray
    kind_weights: np.ndarray
    dial: np.ndarray
    gaps: np.ndarray


class Scratch(NamedTuple):
    """Indexed by item or trait. Every question leaves it zeroed, at the cost of what it touched."""

    place: np.ndarray  # an own item's row in the profile, plus one
    scores: np.ndarray
    status: np.ndarray
    touched: np.ndarray  # the items that have a status; the first element counts them
    affinity: np.ndarray
    likeness: np.ndarray  # by seat of the panel
    seats: np.ndarray  # those with a likeness
    podium: np.ndarray

    @classmethod
    def empty(cls) -> Scratch:
        return cls(
            np.zeros(0, np.int32),
            np.zeros((0, SOURCES), np.float32),
            np.zeros(0, np.uint8),
            np.zeros(1, np.int32),
            np.zeros((0, 4), np.float32),
            np.zeros(SEATS, np.float32),
            np.zeros(SEATS + 1, np.int32),
            np.zeros(256, PLACE),
        )

    def fitted(self, items: int, traits: int) -> Scratch:
        return self._replace(
            place=grown(self.place, items),
            scores=grown(self.scores, items),
            status=grown(self.status, items),
            touched=grown(self.touched, items + 2),
            affinity=grown(self.affinity, traits),
        )


@step
def touch(scratch: Scratch, item: int | np.uint32) -> None:
    scratch.touched[0] = touch_next(scratch, item, scratch.touched[0])


@step
def touch_next(scratch: Scratch, item: int | np.uint32, count: int) -> int:
    """`touch` for a loop that keeps the count itself, and stores it when it is done."""
    status = scratch.status[item]
    scratch.status[item], scratch.touched[np.uint32(count + 1)] = status | OPEN, item
    return count + (status == UNTOUCHED)
