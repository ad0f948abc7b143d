"""A bounded sample of customers' tastes that every worker holds, for finding look-alikes.

Pair counts need many meetings before they mean anything. In a small market it is better to go
from a user's items to the few people who share most of them, and on to what those people took.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tradewind.graph.kernel import step
from tradewind.graph.neighbours import Shape, Table, remove, strengthen

SEATS = 1 << 16
SEAT = np.dtype([("member", "<u4"), ("weight", "<f4"), ("challenge", "<f4")])
_MEMBER, _ITEM = Shape(32, patience=0), Shape(16, patience=0)


class Panel(NamedTuple):
    seats: np.ndarray  # SEAT
    items_of: Table  # by seat
    seats_with: Table  # by item


@step
def add_to_panel(panel: Panel, link: Any, weight: np.float32) -> None:
    """A member has one possible seat, and wins it once rivals have outweighed its holder."""
    number = link.member % SEATS
    seat = panel.seats[number]
    if seat.member != link.member:
        seat.challenge += weight
        if seat.challenge < 2 * seat.weight:
            return
        _vacate(panel, number)
        seat.member = link.member
    seat.weight += weight
    strengthen(panel.items_of, number, link.item, weight, _MEMBER)
    strengthen(panel.seats_with, link.item, number, weight, _ITEM)


def erase_from_panel(panel: Panel, member: int) -> None:
    number = member % SEATS
    if panel.seats["member"][number] == member:
        panel.seats[number] = 0
        start, buckets, _ = panel.items_of.rows[number].item()
        panel.items_of.slots[start : start + buckets] = 0
    if panel.seats["member"][number] == 0:
        slots = panel.seats_with.slots[: panel.seats_with.end[0]]
        slots[slots["item"] == number] = 0


@step
def _vacate(panel: Panel, number: int) -> None:
    row = panel.items_of.rows[number]
    for bucket in panel.items_of.slots[row.start : row.start + row.buckets]:
        for slot in bucket:
            if slot.weight > 0:
                remove(panel.seats_with, slot.item, number)
            slot.item, slot.weight = 0, 0
    panel.seats[number].weight = panel.seats[number].challenge = 0
