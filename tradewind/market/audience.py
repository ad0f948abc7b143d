"""Running sums of which brands share customers and baskets, from which brands are embedded."""

from __future__ import annotations

import numpy as np

from tradewind.graph.kernel import grown, kernel, scramble
from tradewind.market.tally import COUNTED, DATE, FIRST, KNOWN, LIFETIME, MAX_KNOWN, TODAY
from tradewind.market.trips import Trips
from tradewind.models.kmeans import unit
from tradewind.store.state import State

# What is summed for each pair. A customer of many brands, or a large basket, says less of each.
SHARED, CUSTOMERS, BASKETS = range(3)
CUSTOMER_POWER, BASKET_POWER = -0.5, -0.85
SMOOTHING = 3.0

# A brand's sums halve with this many new customers, or visits: evidence ages them, time does not.
HALF_LIFE = np.array([4_000, 20_000])
FREE_SLOTS, MAX_SLOTS = 1_024, 5_500
COMPANIONS = 32


class Audiences:
    """Brands with enough customers have a slot in the matrix. The rest keep a few companions."""

    def __init__(self) -> None:
        self.counts = np.zeros((0, 2), np.int64)  # by brand: customers and visits
        self.slot_of = np.zeros(0, np.int32)
        self.placed = np.zeros(0, bool)  # has a row in the embedding, so needs no companions
        self.companions = np.zeros((0, COMPANIONS), np.int32)
        self.brands = np.zeros(0, np.int32)  # by slot
        self.aged = np.zeros((0, 2), np.int64)  # `counts` when the slot's sums were last aged
        self.pairs = np.zeros((0, 0, 3), np.float32)
        self.visits = 0

    @property
    def customers(self) -> np.ndarray:
        return self.counts[:, 0]

    def add(self, trips: Trips) -> None:
        brands = trips.brands
        self.counts = grown(self.counts, brands)
        self.slot_of = grown(self.slot_of, brands, -1)
        self.placed = grown(self.placed, brands)
        self.companions = grown(self.companions, brands, -1)
        self.visits += _count(trips, self.counts)
        self._give_slots()
        gained = self.counts[self.brands] - self.aged
        for slot in np.flatnonzero((gained > HALF_LIFE // 16).any(1)).tolist():
            self.pairs[slot, :, CUSTOMERS:] *= 0.5 ** (gained[slot] / HALF_LIFE)
            self.aged[slot] += gained[slot]
        _add_pairs(trips, self.slot_of, self.pairs, self.placed, self.companions)

    def loosen(self, brand: int) -> None:
        """Let the coming customers of a brand that has moved outweigh its earlier ones."""
        if brand < len(self.slot_of) and (slot := self.slot_of[brand]) >= 0:
            self.pairs[slot, :, CUSTOMERS:] *= 0.1
            self.pairs[:, slot, CUSTOMERS:] *= 0.1

    def profiles(self, columns: np.ndarray) -> np.ndarray:
        """Each slot's positive pointwise mutual information with those slots, as a unit row."""
        slots = len(self.brands)
        rows = np.zeros((slots, len(columns)), np.float32)
        for channel in (CUSTOMERS, BASKETS):
            sums = self.pairs[:slots, columns, channel]
            expected = np.outer(sums.sum(1), sums.sum(0) / max(sums.sum(), 1e-9))
            information = np.log((sums + SMOOTHING) / (expected + SMOOTHING)).clip(0)
            # A brand is its own best partner, which draws direct partners together.
            information[columns, np.arange(len(columns))] = min(2 * information.max(), 1) or 1
            rows += unit(information)
        return unit(rows)

    def basket_lift(self, others: np.ndarray) -> np.ndarray:
        """How many times more often than chance each slot is in a basket with those others."""
        slots = len(self.brands)
        sums = self.pairs[:slots, :slots, BASKETS]
        totals = sums.sum(0)
        expected = sums.sum(1)[:, None] * totals[others] / max(totals.sum(), 1e-9)
        return (np.take_along_axis(sums, others, 1) + SMOOTHING) / (expected + SMOOTHING)

    def state(self) -> State:
        return vars(self) | {"pairs": self.pairs[: len(self.brands), : len(self.brands)]}

    def restore(self, state: State) -> None:
        vars(self).update(state, pairs=np.ascontiguousarray(state["pairs"]))

    def _give_slots(self) -> None:
        held, customers = len(self.brands), self.customers
        waiting = np.flatnonzero((self.slot_of < 0) & (customers >= _customers_needed(held)))
        if not len(waiting):
            return
        waiting = waiting[np.argsort(-customers[waiting], kind="stable")]
        slots = held + np.arange(len(waiting))
        admitted = int(
            ((customers[waiting] >= _customers_needed(slots)) & (slots < MAX_SLOTS)).sum()
        )
        if held + admitted > len(self.pairs):
            spare = min((held + admitted) * 5 // 4, MAX_SLOTS) - len(self.pairs)
            self.pairs = np.pad(self.pairs, ((0, spare), (0, spare), (0, 0)))
        self.brands = np.append(self.brands, waiting[:admitted]).astype(np.int32)
        self.aged = np.concatenate([self.aged, self.counts[waiting[:admitted]]])
        if len(self.brands) == MAX_SLOTS:
            rivals = waiting[admitted:][:MAX_SLOTS]
            smallest = np.argsort(customers[self.brands], kind="stable")[: len(rivals)]
            ousted = smallest[customers[rivals] > 2 * customers[self.brands[smallest]]]
            self.slot_of[self.brands[ousted]] = -1
            self.brands[ousted] = rivals[: len(ousted)]
            self.aged[ousted] = self.counts[self.brands[ousted]]
            self.pairs[ousted] = self.pairs[:, ousted] = 0
        self.slot_of[self.brands] = np.arange(len(self.brands))


def _customers_needed(slot: np.ndarray | int) -> np.ndarray:
    return np.where(slot < FREE_SLOTS, 1, 3 + (slot - FREE_SLOTS) // 150)


@kernel
def _count(trips: Trips, counts: np.ndarray) -> int:
    visits = 0
    for row, trip in enumerate(trips.table):
        for place in range(trips.today_at[row] + trip[COUNTED], trips.today_at[row] + trip[TODAY]):
            counts[trips.today[place], 0] += trips.repeats[place] == FIRST
            counts[trips.today[place], 1] += trip[DATE] != LIFETIME
            visits += trip[DATE] != LIFETIME
    return visits


@kernel
def _add_pairs(
    trips: Trips, slot_of: np.ndarray, pairs: np.ndarray, placed: np.ndarray, companions: np.ndarray
) -> None:
    longest = MAX_KNOWN + trips.table[:, TODAY].max()
    members, weights = np.empty(longest, np.int32), np.empty(longest, np.float32)
    baskets, customers = np.int64(BASKETS), np.int64(CUSTOMERS)  # as constants they compile twice
    for row, trip in enumerate(trips.table):
        today = trips.today[trips.today_at[row] :][: trip[TODAY]]
        repeats = trips.repeats[trips.today_at[row] :]
        if trip[DATE] != LIFETIME:
            for place, brand in enumerate(today):
                members[place] = brand
            _link(members[: len(today)], np.int64(trip[COUNTED]), baskets, slot_of, pairs, weights)
        size = old = np.int64(trip[KNOWN])
        for place in range(size):
            members[size - 1 - place] = trips.known[trips.known_at[row] + place]
        for place, brand in enumerate(today):
            if repeats[place] == FIRST:
                members[size] = brand
                size += 1
                old += place < trip[COUNTED]
        for new in range(old, size):
            for before in range(max(new - COMPANIONS // 2, 0), new):
                for brand, other in (
                    (members[new], members[before]),
                    (members[before], members[new]),
                ):
                    if not placed[brand] and slot_of[other] >= 0:
                        place = scramble(row * 4_099 + new * 67 + before) % COMPANIONS
                        companions[brand, place] = other
        if size > old:
            _link(members[:size], old, customers, slot_of, pairs, weights)


@kernel
def _link(
    members: np.ndarray,
    old: np.int64,
    channel: np.int64,
    slot_of: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Pair each member after the old ones with all before it. `members` is overwritten."""
    power = CUSTOMER_POWER if channel == CUSTOMERS else BASKET_POWER
    shared = np.float32(channel == CUSTOMERS)
    size, first_new = 0, 0
    for place in range(len(members)):
        if slot_of[members[place]] >= 0:
            members[size] = slot_of[members[place]]
            if place >= old:
                weights[size] = max(place, 1) ** power
            size += 1
            first_new += int(place < old)
    # A row at a time, since the matrix is far larger than the cache.
    for place in range(size):
        row = pairs[members[place]]
        if place >= first_new:
            for other in members[:place]:
                row[other, channel] += weights[place]
                row[other, SHARED] += shared
        for later in range(max(place + 1, first_new), size):
            row[members[later], channel] += weights[later]
            row[members[later], SHARED] += shared
