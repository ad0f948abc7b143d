"""One day's visits, in a form that does not depend on how the stream was cut."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tradewind.graph.kernel import kernel
from tradewind.market.tally import ACTIVE, CONTEXT, TOKEN
from tradewind.market.trips import Trips, runs, starts

BUDGET = 6_000_000  # numbers kept for a day; a busier day keeps a uniform sample of its trips
UNIT = 60  # about the weight of a new customer's visit; whole weights leave no residue in a window
_KEYS = 2**47


class Visits(NamedTuple):
    # By trip.
    key: np.ndarray
    size: np.ndarray
    active: np.ndarray
    context: np.ndarray  # the trips' contexts, end to end
    # By visit.
    trip: np.ndarray
    brand: np.ndarray
    repeats: np.ndarray
    sampled: float = 1.0  # the share of the day's trips that is here

    @classmethod
    def of(cls, trips: Trips, rows: np.ndarray) -> Visits:
        table = trips.table[rows]
        size, (places, visits) = table[:, CONTEXT].copy(), trips.new_visits(rows)
        return cls(
            table[:, TOKEN].astype(np.int64) << 16 | size << 7 | table[:, ACTIVE],
            size,
            table[:, ACTIVE].copy(),
            runs(trips.known, trips.known_at[rows], size),
            np.repeat(np.arange(len(rows), dtype=np.int32), visits),
            trips.today[places],
            trips.repeats[places],
        )

    @property
    def cost(self) -> int:
        return len(self.context) + 4 * len(self.brand)


def condense(parts: Sequence[Visits]) -> Visits:
    """Rejoin trips that were cut, keep to the budget, and put visits in order of brand."""
    offsets = starts(np.array([len(part.key) for part in parts]))
    trip = np.concatenate([part.trip + offset for part, offset in zip(parts, offsets, strict=True)])
    key, size, active, context, brand, repeats = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("key", "size", "active", "context", "brand", "repeats")
    )
    key, first, rejoined = np.unique(key, return_index=True, return_inverse=True)
    trip = rejoined[trip]
    cost = np.cumsum(size[first] + 4 * np.bincount(trip, minlength=len(key)))
    sampled = min(part.sampled for part in parts)
    while (kept := int(np.searchsorted(key, sampled * _KEYS))) and cost[kept - 1] > BUDGET:
        sampled /= 2
    first, order = first[:kept], np.flatnonzero(trip < kept)
    order = order[np.argsort(brand[order].astype(np.int64) << 32 | trip[order])]
    return Visits(
        key[:kept],
        size[first],
        active[first],
        runs(context, starts(size)[first], size[first]),
        trip[order].astype(np.int32),
        brand[order],
        repeats[order],
        sampled,
    )


class Contexts(NamedTuple):
    """A closed day's visits that have a context, with brands given as slots."""

    edges: np.ndarray  # trip t's context is context[edges[t] : edges[t + 1]]
    context: np.ndarray
    rows: np.ndarray  # slot s's visits are those from rows[s] to rows[s + 1]
    trip: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, visits: Visits, slot_of: np.ndarray, slots: int) -> Contexts:
        edges = np.append(starts(visits.size), len(visits.context))
        # The less a visit was to be expected from the user's habits, the more it says.
        habit = (visits.repeats.clip(0) + 1) / (visits.active[visits.trip] + 10)
        weight = np.rint(UNIT * 0.09 / (habit + 0.04)).astype(np.uint8)
        informed = visits.size[visits.trip] > 0
        brand, trip, weight = visits.brand[informed], visits.trip[informed], weight[informed]
        return cls._build(edges, visits.context, brand, trip, weight, slot_of, slots)

    def renumbered(self, slot_of: np.ndarray, slots: int) -> Contexts:
        slot = np.repeat(np.arange(len(self.rows) - 1), np.diff(self.rows))
        return self._build(self.edges, self.context, slot, self.trip, self.weight, slot_of, slots)

    @classmethod
    def _build(
        cls,
        edges: np.ndarray,
        context: np.ndarray,
        brand: np.ndarray,
        trip: np.ndarray,
        weight: np.ndarray,
        slot_of: np.ndarray,
        slots: int,
    ) -> Contexts:
        slot = slot_of[brand]
        order = np.argsort(slot, kind="stable")[(slot < 0).sum() :]
        rows = np.searchsorted(slot[order], np.arange(slots + 1))
        return cls(*_translate(edges, context, slot_of), rows, trip[order], weight[order])


@kernel
def _translate(
    edges: np.ndarray, context: np.ndarray, slot_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    new_edges, slots, end = np.zeros_like(edges), np.empty(len(context), np.uint16), 0
    for trip in range(len(edges) - 1):
        for place in range(edges[trip], edges[trip + 1]):
            slot = slot_of[context[place]]
            slots[end] = slot
            end += slot >= 0
        new_edges[trip + 1] = end
    return new_edges, slots[:end].copy()


@kernel
def add_row(day: Contexts, slot: int, sign: int, row: np.ndarray) -> None:
    """Add the weight of a slot's visits to each brand of their contexts."""
    for visit in range(day.rows[slot], day.rows[slot + 1]):
        trip, weight = day.trip[visit], sign * np.int32(day.weight[visit])
        for other in day.context[day.edges[trip] : day.edges[trip + 1]]:
            row[other] += weight


@kernel
def add_rows(day: Contexts, sign: int, matrix: np.ndarray) -> None:
    for slot in range(len(day.rows) - 1):
        add_row(day, slot, sign, matrix[slot])


@kernel
def sums(day: Contexts, slots: int) -> np.ndarray:
    """By slot: its visits' weight, their squared weight, and its share of all visits' contexts."""
    totals, by_trip = np.zeros((3, slots)), np.zeros(len(day.edges) - 1)
    for slot in range(len(day.rows) - 1):
        for visit in range(day.rows[slot], day.rows[slot + 1]):
            weight = np.float64(day.weight[visit])
            totals[0, slot] += weight
            totals[1, slot] += weight * weight
            by_trip[day.trip[visit]] += weight
    for trip in range(len(by_trip)):
        for other in day.context[day.edges[trip] : day.edges[trip + 1]]:
            totals[2, other] += by_trip[trip]
    totals[2] /= max(by_trip.sum(), 1.0)
    return totals


@kernel
def positions(day: Contexts, trips: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Where those trips' contexts lie: the sum of their brands' rows of the basis."""
    places = np.zeros((len(trips), basis.shape[1]), np.float32)
    for row, trip in enumerate(trips):
        for other in day.context[day.edges[trip] : day.edges[trip + 1]]:
            for axis in range(basis.shape[1]):
                places[row, axis] += basis[other, axis]
    return places
