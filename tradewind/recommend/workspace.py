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
UNTOUCHED, OPEN, CLOSED = range(3)
WORD = 8  # statuses that are scanned at once


class Shelf(NamedTuple):
    """Arrays with a row for each item, and the few that go with them."""

    size: int
    standing: np.ndarray
    brand_of: np.ndarray
    price: np.ndarray
    traits: np.ndarray
    vectors: np.ndarray
    spectrum: np.ndarray  # may lack the newest items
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
            scores=grown(self.scores, items + WORD),
            status=grown(self.status, items + WORD),
            touched=grown(self.touched, items + WORD + 1),
            affinity=grown(self.affinity, traits),
        )


@step
def list_touched(scratch: Scratch, words: np.ndarray) -> None:
    """List the items that have a status. `words` is the statuses, viewed as wider numbers."""
    count = 0
    for word in range(len(words)):
        if words[word]:
            for item in range(word * WORD, (word + 1) * WORD):
                scratch.touched[np.uint32(count + 1)] = item
                count += scratch.status[np.uint32(item)] != UNTOUCHED
    scratch.touched[0] = count


@step
def close(scratch: Scratch, item: int) -> None:
    """Keep an item from the sources that follow. For use after `list_touched`."""
    if scratch.status[item] == UNTOUCHED:
        scratch.touched[0] += 1
        scratch.touched[scratch.touched[0]] = item
    scratch.status[item] = CLOSED
