"""Events as columns of integers, and the compact codes that stand for their amounts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.graph.kernel import flat_kernel

HOUR = 3_600
DAY = 86_400
VISIT_GAP = 1_800  # a longer pause starts another visit

VIEW, LIKE, COMMENT, CART, PURCHASE, RETURN, IMPRESSION = range(7)
WEIGHTS = {
    "view": 0.25,
    "like": 0.6,
    "comment": 0.6,
    "cart": 0.6,
    "purchase": 1.0,
    "return": 0.0,
    "impression": 0.0,  # a list was shown; it counts in outcomes and never enters a history
}
MAX_KINDS = 256
ONE = 20_480  # the code of a quantity of one


class Batch(NamedTuple):
    """One shard's events, in time order."""

    user: np.ndarray  # int32 row in the shard
    item: np.ndarray  # int32
    time: np.ndarray  # uint32 seconds since 1970
    kind: np.ndarray  # uint8
    weight: np.ndarray  # float32; 0 for a return
    region: np.ndarray  # int32, or negative
    basket: np.ndarray  # uint32 hash of the order, or 0
    quantity: np.ndarray  # float32, or NaN
    price: np.ndarray  # float32, or NaN
    discount: np.ndarray  # float32, or NaN
    anonymous: np.ndarray  # bool

    def take(self, rows: np.ndarray) -> Batch:
        return Batch(*(column[rows] for column in self))


@flat_kernel
def quantity_code(quantity: float) -> int:
    """Sixteen bits on a log scale, exact for whole numbers up to 2,000. Zero is 'not given'."""
    if not quantity > 0:
        return 0
    return min(max(int(np.log2(quantity) * 2048 + ONE + 0.5), 1), 65535)


@flat_kernel
def quantity_of(code: int) -> float:
    return 2.0 ** ((np.float64(code) - ONE) / 2048) if code else 1.0


@flat_kernel
def price_code(price: float) -> int:
    """Eight steps to each doubling. Zero is 'not given'."""
    if not price > 0:
        return 0
    return min(max(int(np.log2(price) * 8 + 64.5), 1), 255)
