"""For each row, the items most often met with it, in bounded space."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tradewind.graph.kernel import grown, prefetch, step
from tradewind.store.state import State

BUCKET = 8  # slots that fit one cache line; an item can sit in only one bucket of a row
MOST_BUCKETS = 64
SLOT = np.dtype([("item", "<i4"), ("weight", "<f4")])  # free while its weight is 0
ROW = np.dtype([("start", "<i4"), ("buckets", "<i2"), ("pressure", "<i2")])


class Shape(NamedTuple):
    most_buckets: int
    patience: int  # how many losses a row bears before it doubles, per squared bucket


PAIRS = Shape(MOST_BUCKETS, patience=1)  # most pairs meet once, and are not worth more room


class Table(NamedTuple):
    """The arrays of a `Neighbours`, as kernels take them."""

    rows: np.ndarray
    slots: np.ndarray  # [bucket, BUCKET]
    end: np.ndarray  # one number: the first bucket not in use


class Neighbours:
    """A row starts with one bucket and doubles as it fills, so the long tail costs little.

    A newcomer to a full bucket wears down its weakest item, as in the frequent-items sketch of
    Misra and Gries: chance pairs cancel out and steady ones remain.
    """

    def __init__(self) -> None:
        self.table = Table(np.zeros(0, ROW), np.zeros((0, BUCKET), SLOT), np.zeros(1, np.int64))

    def reserve(self, rows: int, buckets: int) -> None:
        old = self.table
        self.table = Table(grown(old.rows, rows), grown(old.slots, old.end[0] + buckets), old.end)

    def state(self) -> State:
        rows, slots, end = self.table
        return {"rows": rows, "slots": slots[: end[0]]}

    def restore(self, state: State) -> None:
        self.table = Table(state["rows"], state["slots"], np.array([len(state["slots"])]))


def slots_of(table: Table, row: int) -> np.ndarray:
    start, buckets, _ = table.rows[row].item()
    return table.slots[start : start + buckets].ravel()


@step
def weight_of(table: Table, row: int, item: int) -> float:
    header = table.rows[row]
    if header.buckets:
        bucket = header.start + _bucket(item, header.buckets)
        for slot in range(BUCKET):
            if table.slots[bucket, slot].item == item:
                return table.slots[bucket, slot].weight
    return 0.0


@step
def expect(table: Table, row: int, item: int) -> None:
    """Fetch the place of a pair that will soon be strengthened."""
    header = table.rows[row]
    prefetch(table.slots, header.start + _bucket(item, max(header.buckets, 1)))


@step
def remove(table: Table, row: int, item: int) -> None:
    header = table.rows[row]
    if header.buckets:
        for held in table.slots[header.start + _bucket(item, header.buckets)]:
            if held.item == item:
                held.item, held.weight = 0, 0


@step
def strengthen(table: Table, row: int, item: int, weight: np.float32, shape: Shape) -> None:
    """Add weight to a pair. The table must have MOST_BUCKETS spare buckets."""
    rows, slots, end = table
    header = rows[row]
    if header.buckets == 0:
        header.start, header.buckets = end[0], 1
        end[0] += 1
    held = _seek(slots[header.start + _bucket(item, header.buckets)], item)
    if held.item == item:
        held.weight += weight
        return
    if held.weight > 0 and header.buckets < shape.most_buckets:
        header.pressure += 1
        if header.pressure >= header.buckets**2 * shape.patience:
            _double(header, slots, end)
            held = _seek(slots[header.start + _bucket(item, header.buckets)], item)
    if held.weight > weight:
        held.weight -= weight
    else:
        held.item, held.weight = item, weight


@step
def _seek(bucket: np.ndarray, item: int) -> Any:
    """The item's slot, or else the weakest."""
    least = 1 << 62
    for slot in range(BUCKET):
        # Positive floats are ordered as their bits are, so one minimum does it with no branch.
        rank = (np.float32(bucket[slot].weight).view(np.uint32) + 1) * (bucket[slot].item != item)
        least = min(least, int(rank) * BUCKET + slot)
    return bucket[least & (BUCKET - 1)]


@step
def _bucket(item: int, buckets: int) -> int:
    return (np.int64(item) * 0x9E3779B1 >> 20) & (buckets - 1)  # type: ignore[return-value]


@step
def _double(header: np.record, slots: np.ndarray, end: np.ndarray) -> None:
    for bucket in range(header.start, header.start + header.buckets):
        for slot in range(BUCKET):
            held = slots[bucket, slot]
            if held.weight > 0:
                target, free = end[0] + _bucket(held.item, 2 * header.buckets), 0
                while slots[target, free].weight > 0:
                    free += 1
                slots[target, free] = held
                held.item, held.weight = 0, 0  # or erasure would miss this copy
    header.start, header.buckets, header.pressure = end[0], 2 * header.buckets, 0
    end[0] += header.buckets
