"""What the kernels read about the market, and the scratch arrays in which they work."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.graph.kernel import grown, step
from tradewind.recommend.podium import PLACE

# The columns of `Scratch.affinity`, and of each half of `Scratch.scores`: what a score came from.
FROM_CART, FROM_RECENT, FROM_LASTING = range(3)
# Where the halves of `Scratch.scores` start, and its two other columns.
SAME_VISIT, BY_FACET, ACROSS_VISITS, STATUS = 0, 3, 4, 7
# Values of the STATUS column.
UNTOUCHED, OPEN, CLOSED = range(3)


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
    touched: np.ndarray  # the items whose scores are not zero; the first element counts them
    affinity: np.ndarray
    podium: np.ndarray

    @classmethod
    def empty(cls) -> Scratch:
        return cls(
            np.zeros(0, np.int32),
            np.zeros((0, 8), np.float32),
            np.zeros(1, np.int32),
            np.zeros((0, 4), np.float32),
            np.zeros(256, PLACE),
        )

    def fitted(self, items: int, traits: int) -> Scratch:
        return Scratch(
            grown(self.place, items),
            grown(self.scores, items),
            grown(self.touched, items + 1),
            grown(self.affinity, traits),
            self.podium,
        )


@step
def touch(scores: np.ndarray, touched: np.ndarray, item: int) -> None:
    if scores[item, STATUS] == UNTOUCHED:
        scores[item, STATUS] = OPEN
        touched[0] += 1
        touched[touched[0]] = item
