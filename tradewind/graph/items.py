"""The items' side of the graph: decayed counts, co-engagement and what leads each facet."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tradewind.graph.batch import DAY, HOUR, PURCHASE
from tradewind.graph.catalogue import Catalogue
from tradewind.graph.clock import Clock, present
from tradewind.graph.kernel import flat_kernel, grown, step
from tradewind.graph.links import COMPANIONS, Links
from tradewind.graph.neighbours import (
    BUCKET,
    MOST_BUCKETS,
    PAIRS,
    SLOT,
    Neighbours,
    Table,
    expect,
    slots_of,
    strengthen,
)
from tradewind.graph.panel import SEAT, SEATS, Panel, add_to_panel, erase_from_panel
from tradewind.graph.traits import FACETS
from tradewind.graph.users import member_of
from tradewind.store.state import State

if TYPE_CHECKING:
    from scipy.sparse import csr_array

HALF_LIVES = np.array([2 * HOUR, DAY, 5 * DAY, 20 * DAY, 90 * DAY], np.float64)
SPANS = len(HALF_LIVES)
WEEKLY, MONTHLY, LONG = 2, 3, 4  # places in HALF_LIVES; neighbours decay at LONG
RECENT_QUANTITIES = 12
TRENDING_BUCKETS = 16

ITEM = np.dtype(
    [
        ("counts", "<f4", SPANS),
        ("takers", "<f4"),  # visits on which a user took it for the first time
        ("repeats", "<f4"),  # and the other visits
        ("log_gaps", "<f4"),  # summed over repeats
        ("price", "<f4"),  # last paid
        ("usual_price", "<f4"),
        ("purchases", "<u4"),
        ("repurchases", "<u4"),
        ("first_stamp", "<i4"),  # of its first event, or until then of its listing
        ("last_stamp", "<i4"),
        ("quantities", "<u2", RECENT_QUANTITIES),
    ]
)
# Totals over the items of a facet. Row 0, the padding trait, holds the whole market's.
FACET = np.dtype(
    [("count", "<f4")]
    + [(name, "<u4") for name in ("takings", "repeats", "purchases", "repurchases")]
)
_SPARE_BUCKETS = 2 * COMPANIONS * MOST_BUCKETS  # the most that one event can take


class Counts(NamedTuple):
    """Counts are never decayed in place. New events weigh more, relative to a landmark stamp."""

    items: np.ndarray  # ITEM
    damping: np.ndarray  # of an item's weight as a neighbour, for being popular
    market: np.ndarray  # [span]: summed over all items
    landmarks: np.ndarray  # [span]
    trending: np.ndarray  # [span, TRENDING_BUCKETS, BUCKET] of SLOT
    leaders: np.ndarray  # [trait, BUCKET] of SLOT, by monthly count
    facets: np.ndarray  # [trait] of FACET, whose count is monthly
    seats: np.ndarray  # the panel's


class ItemGraph:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.clock = Clock()
        self.counts = Counts(
            np.zeros(0, ITEM),
            np.zeros(0, np.float32),
            np.zeros(SPANS),
            np.zeros(SPANS),
            np.zeros((SPANS, TRENDING_BUCKETS, BUCKET), SLOT),
            np.zeros((0, BUCKET), SLOT),
            np.zeros(0, FACET),
            np.zeros(SEATS, SEAT),
        )
        self.same_visit, self.across_visits = Neighbours(), Neighbours()
        self.by_region, self.brands_by_region = Neighbours(), Neighbours()
        self.items_of, self.seats_with = Neighbours(), Neighbours()
        self._revision, self._listed = -1, 0

    def follow_catalogue(self) -> None:
        """Make room for every name that the catalogue has numbered."""
        if self._revision != self.catalogue.revision:
            self._revision = self.catalogue.revision
            self.counts = self.counts._replace(
                items=grown(self.counts.items, len(self.catalogue.items)),
                damping=grown(self.counts.damping, len(self.catalogue.items)),
                leaders=grown(self.counts.leaders, len(self.catalogue.trait_names)),
                facets=grown(self.counts.facets, len(self.catalogue.trait_names)),
            )
            self._reserve()
            new = slice(self._listed, len(self.catalogue.items))
            self.counts.items["first_stamp"][new], self._listed = present(self.clock.dial), new.stop

    def apply(self, links: Links) -> None:
        self.follow_catalogue()
        events = links.events
        stamps = self.clock.advance(events["time"].copy(), events["opens_visit"].copy())
        traits, brand_of, done = self.catalogue.traits, self.catalogue.brand_of, 0
        growths = np.empty(SPANS, np.float32)
        while True:
            tables = tuple(getattr(self, name).table for name in _TABLES)
            done = _apply(links, stamps, done, traits, brand_of, self.counts, tables, growths)
            if done == len(stamps):
                return
            self._reserve()

    @property
    def panel(self) -> Panel:
        return Panel(self.counts.seats, self.items_of.table, self.seats_with.table)

    def erase(self, key: int) -> None:
        """Take a user off the panel. Their part in the counts stays, but is nobody's."""
        self.follow_catalogue()
        erase_from_panel(self.panel, int(member_of(np.uint64(key))))

    def popularity(self, span: int) -> np.ndarray:
        """Each item's count at one half-life, up to a factor that they all share."""
        return self.counts.items["counts"][: len(self.catalogue.items), span]

    def event_weight(self, span: int) -> float:
        """What an event that happens now adds to the counts of one half-life."""
        return growth(self.counts, span, present(self.clock.dial))

    def brand_mix(self) -> csr_array:
        """Decayed engagement, with a row for each region and a column for each brand."""
        from scipy.sparse import csr_array

        regions = len(self.catalogue.regions)
        rows = [slots_of(self.brands_by_region.table, region) for region in range(regions)]
        slots = np.concatenate([np.zeros(0, SLOT), *rows])
        where = np.repeat(np.arange(regions), [len(row) for row in rows]), slots["item"]
        weights = slots["weight"] / self.event_weight(LONG)
        return csr_array((weights, where), shape=(regions, max(len(self.catalogue.brands), 1)))

    def state(self) -> State:
        self.follow_catalogue()
        counts = self.counts._replace(
            items=self.counts.items[: len(self.catalogue.items)],
            damping=self.counts.damping[: len(self.catalogue.items)],
            leaders=self.counts.leaders[: len(self.catalogue.trait_names)],
            facets=self.counts.facets[: len(self.catalogue.trait_names)],
        )
        return {"counts": counts._asdict()} | {name: getattr(self, name).state() for name in _PARTS}

    def restore(self, state: State) -> None:
        self.counts, self._revision = Counts(**state["counts"]), -1
        self._listed = len(self.counts.items)
        for name in _PARTS:
            getattr(self, name).restore(state[name])
        self.follow_catalogue()

    def _reserve(self) -> None:
        items, regions = len(self.catalogue.items), len(self.catalogue.regions)
        for name, rows in zip(_TABLES, (items, items, regions, regions, SEATS, items), strict=True):
            getattr(self, name).reserve(rows, 2 * _SPARE_BUCKETS)


_TABLES = ("same_visit", "across_visits", "by_region", "brands_by_region", "items_of", "seats_with")
_PARTS = ("clock", *_TABLES)


@step
def growth(counts: Counts, span: int, stamp: int) -> float:
    """What an event at that stamp adds to a count; dividing by it gives the decayed count."""
    return 2.0 ** ((stamp - counts.landmarks[span]) / HALF_LIVES[span])


@flat_kernel
def _apply(
    links: Links,
    stamps: np.ndarray,
    first: int,
    traits: np.ndarray,
    brand_of: np.ndarray,
    counts: Counts,
    tables: tuple[Table, ...],
    growths: np.ndarray,
) -> int:
    """Apply links from `first` until the end or until a table needs room; say where it stopped."""
    same_visit, across_visits, by_region, brands_by_region, items_of, seats_with = tables
    panel = Panel(counts.seats, items_of, seats_with)
    for row in range(first, len(stamps)):
        link, stamp = links.events[row], stamps[row]
        for table in tables:
            if table.end[0] + _SPARE_BUCKETS > len(table.slots):
                return row
        if row == first or stamp != stamps[row - 1]:
            for span in range(SPANS):
                if stamp - counts.landmarks[span] > 40 * HALF_LIVES[span]:
                    _move_landmark(counts, span, stamp, tables)
                growths[span] = growth(counts, span, stamp)
        if row + 1 < len(stamps):
            coming = links.events[row + 1]
            _expect_pairs(same_visit, coming.item, links.same_visit[row + 1])
            _expect_pairs(across_visits, coming.item, links.earlier_visits[row + 1])
            expect(items_of, coming.member % SEATS, coming.item)
            expect(seats_with, coming.item, coming.member % SEATS)
        item = counts.items[link.item]
        _note_sale(item, link)
        if link.weight == 0:
            continue
        for span in range(SPANS):
            added = max(link.weight * growths[span], -item.counts[span])
            item.counts[span] += added
            counts.market[span] += added
            _promote(counts.trending[span], link.item % TRENDING_BUCKETS, link, item.counts[span])
        counts.damping[link.item] = (item.counts[LONG] + growths[LONG] + 1e-20) ** -0.3
        _add_to_facet(counts.facets[0], link, growths[MONTHLY])
        for facet in range(FACETS):
            trait = traits[link.item, facet]
            if trait:
                _add_to_facet(counts.facets[trait], link, growths[MONTHLY])
                _promote(counts.leaders, trait, link, item.counts[MONTHLY])
        if link.weight < 0:
            continue
        _note_taker(item, link, stamp)
        weight = link.weight * growths[LONG]
        _pair(same_visit, link.item, links.same_visit[row], weight)
        _pair(across_visits, link.item, links.earlier_visits[row], weight)
        add_to_panel(panel, link, weight)
        if link.region >= 0:
            strengthen(by_region, link.region, link.item, weight, PAIRS)
            if brand_of[link.item] >= 0:
                strengthen(brands_by_region, link.region, brand_of[link.item], weight, PAIRS)
    return len(stamps)


@step
def _expect_pairs(table: Table, item: int, companions: np.ndarray) -> None:
    for companion in companions:
        if companion >= 0:
            expect(table, item, companion)
            expect(table, companion, item)


@step
def _pair(table: Table, item: int, companions: np.ndarray, weight: np.float32) -> None:
    for companion in companions:
        if companion >= 0 and companion != item:
            strengthen(table, item, companion, weight, PAIRS)
            strengthen(table, companion, item, weight, PAIRS)


@step
def _note_sale(item: np.record, link: np.record) -> None:
    if link.price > 0:
        item.usual_price += (link.price - item.usual_price) * (0.05 if item.price else 1.0)
        item.price = link.price
    if link.kind == PURCHASE and link.weight > 0:
        item.quantities[item.purchases % RECENT_QUANTITIES] = link.quantity
        item.purchases += 1
        item.repurchases += link.bought_before


@step
def _add_to_facet(facet: np.record, link: np.record, growth: float) -> None:
    facet.count = max(facet.count + link.weight * growth, 0)
    if link.weight > 0:
        facet.takings += 1
        facet.repeats += link.gap > 0
    if link.kind == PURCHASE and link.weight > 0:
        facet.purchases += 1
        facet.repurchases += link.bought_before


@step
def _note_taker(item: np.record, link: np.record, stamp: int) -> None:
    if item.takers + item.repeats == 0:
        item.first_stamp = item.last_stamp = stamp
    item.first_stamp, item.last_stamp = min(item.first_stamp, stamp), max(item.last_stamp, stamp)
    if link.gap:
        item.repeats += 1
        item.log_gaps += np.log1p(link.gap / DAY)
    else:
        item.takers += 1


@step
def _promote(boards: np.ndarray, board: int, link: np.record, count: float) -> None:
    """Keep the highest counts on a board. A count changes only here, so boards stay exact."""
    weakest = 0
    for slot in range(BUCKET):
        if boards[board, slot].item == link.item:
            boards[board, slot].weight = count
            return
        if boards[board, slot].weight < boards[board, weakest].weight:
            weakest = slot
    if count > boards[board, weakest].weight:
        boards[board, weakest].item, boards[board, weakest].weight = link.item, count


@step
def _move_landmark(counts: Counts, span: int, stamp: int, tables: tuple[Table, ...]) -> None:
    """Rescale one half-life's counts before they overflow."""
    factor = 1 / growth(counts, span, stamp)
    counts.landmarks[span] = stamp
    counts.market[span] *= factor
    for item in counts.items:
        item.counts[span] *= factor
    _rescale(counts.trending[span], factor)
    if span == MONTHLY:
        _rescale(counts.leaders, factor)
        for facet in counts.facets:
            facet.count *= factor
    if span == LONG:
        for number in range(len(counts.damping)):
            counts.damping[number] *= factor**-0.3
        for seat in counts.seats:
            seat.weight, seat.challenge = seat.weight * factor, seat.challenge * factor
        for table in tables:
            _rescale(table.slots, factor)


@step
def _rescale(slots: np.ndarray, factor: float) -> None:
    for bucket in range(len(slots)):
        for slot in range(BUCKET):
            slots[bucket, slot].weight *= factor
