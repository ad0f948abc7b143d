"""What the monitor knew at one moment. It never changes, so any thread may read it."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import NamedTuple

import msgspec
import numpy as np

from tradewind.graph.batch import DAY
from tradewind.graph.catalogue import Catalogue
from tradewind.market import results
from tradewind.market.chart import Chart
from tradewind.market.history import Frame, moment
from tradewind.market.layout import as_in
from tradewind.market.results import Alert, Closeness, Neighbour
from tradewind.market.subjects import Subjects
from tradewind.store.state import State

SHOWN = 10
MOVERS_FRAMES = 8  # movers are measured against the frame this many weeks back


class Standing(NamedTuple):
    """How the brands that have daily sums are being watched."""

    warm: bool = False
    brands: np.ndarray = np.zeros(0, np.int32)
    visits_a_week: np.ndarray = np.zeros(0)
    watched: np.ndarray = np.zeros(0, bool)
    tested: np.ndarray = np.zeros(0, bool)
    smallest_shifts: np.ndarray = np.zeros(0)


@dataclass(frozen=True, eq=False)
class MarketView:
    chart: Chart
    standing: Standing = field(default_factory=Standing)
    frames: tuple[Frame, ...] = ()
    raised: tuple[Alert, ...] = ()

    def alerts(self) -> list[Alert]:
        """Oldest first."""
        return list(self.raised)

    def alert_trends(self, alert: Alert) -> results.AlertTrends:
        """The brand's similarity to its partner, and to its nearest brand before the alert."""
        evidence = alert.evidence
        nearest = evidence.get("neighbours_before") or evidence.get("neighbours_after", [])
        named = dict.fromkeys([*alert.brands, *(near["brand"] for near in nearest[:1])])
        numbers = [self._subjects.vocabulary.find(brand) for brand in named]
        trends = (self._trend(numbers[0], other) for other in numbers[1:])
        known = [each for each in trends if any(value is not None for value in each.similarities)]
        return results.AlertTrends(self._dates(), known)

    def nearest_brands(self, brand: str, k: int = 10) -> list[Neighbour]:
        number = self._subjects.vocabulary.find(brand)
        return self.chart.neighbours(number, k) if number >= 0 else []

    def submarkets(self) -> list[results.Submarket]:
        return self.chart.submarkets()

    def brand(self, brand: str) -> results.BrandProfile | None:
        chart, number = self.chart, self._subjects.vocabulary.find(brand)
        if number < 0:
            return None
        neighbours, category = chart.neighbours(number, 5 * SHOWN), chart.category(number)
        leads = [
            near
            for near in neighbours
            if category and near.category not in (None, category) and near.similarity > 0
        ]
        # A brand too small for a row of its own is in its nearest neighbour's submarket.
        vector, row = chart.vector(number), chart.row(number)
        if row < 0 and vector is not None:
            row = int((chart.embedding.vectors @ vector).argmax())
        submarket = int(chart.embedding.submarkets[row]) if row >= 0 else None
        status, visits, smallest = self._status(number)
        return results.BrandProfile(
            brand=brand,
            name=self._subjects.name(number),
            category=category,
            customers=chart.customers(number),
            visits_a_week=visits,
            submarket=submarket,
            submarket_name=None if submarket is None else chart.submarket_name(submarket),
            status=status,
            smallest_shift=smallest,
            neighbours=neighbours[:SHOWN],
            partnership_leads=leads[:SHOWN],
            dates=self._dates(),
            trends=self._trends(number),
            embedding=[] if vector is None else vector.astype(float).round(5).tolist(),
        )

    def compare(self, brand: str, date: datetime | date) -> results.Comparison | None:
        """The four weeks up to a date against the four after it, or as many as have passed."""
        number, day = self._subjects.vocabulary.find(brand), _day(date)
        if number < 0:
            return None
        earlier = [frame for frame in self.frames if frame.end <= day][-1:]
        later = [frame for frame in self.frames if frame.end > day]
        later = [frame for frame in later if frame.start >= day][:1] or later[-1:]
        before, after = (side[0] if side else None for side in (earlier, later))
        near = dict.fromkeys(other for frame in earlier + later for other in _near(frame, number))
        changes = [
            results.Change(
                self._subjects.id(other),
                self._subjects.name(other),
                before.similarity(number, other) if before else None,
                after.similarity(number, other) if after else None,
            )
            for other in near
        ]
        changes.sort(key=lambda change: (change.before or 0) - (change.after or 0))
        periods = self._period(before, number), self._period(after, number)
        return results.Comparison(
            brand, self._subjects.name(number), moment(day), *periods, changes
        )

    def map(self, date: datetime | date | None = None) -> results.MarketMap:
        """Today's map, or the last frame up to a date. The first call after training draws it."""
        chart, layout = self.chart, self.chart.layout
        rows, places, shown = np.arange(len(layout.brands)), layout.points, None
        if date is not None and self.frames:
            reached = sum(frame.end <= _day(date) for frame in self.frames)
            frame = self.frames[max(reached - 1, 0)]
            (rows, places), shown = as_in(frame, layout), moment(frame.end)
        points = [
            results.Point(
                self._subjects.id(brand),
                self._subjects.name(brand),
                x,
                y,
                int(chart.embedding.submarkets[row]),
                chart.customers(brand),
                chart.category(brand),
            )
            for row, brand, (x, y) in zip(
                rows.tolist(), layout.brands[rows].tolist(), places.round(4).tolist(), strict=True
            )
        ]
        return results.MarketMap(shown, self._dates(), points, self.submarkets())

    def movers(self, k: int = SHOWN) -> list[results.Mover]:
        """The brands whose neighbours have changed most in eight weeks, allowing for their size."""
        if len(self.frames) < 2:
            return []
        old, new = self.frames[-1 - MOVERS_FRAMES :][0], self.frames[-1]
        brands, then, now = np.intersect1d(old.brands, new.brands, return_indices=True)
        if len(brands) < 3:
            return []
        before, after = old.vectors[then].astype(np.float32), new.vectors[now].astype(np.float32)
        # The two frames have different axes; turn one onto the other.
        left, _, right = np.linalg.svd(before.T @ after, full_matrices=False)
        distance = np.clip(1 - (before @ left @ right * after).sum(1), 0, 1)
        visits = np.minimum(old.visits_a_week[then], new.visits_a_week[now])
        movers = []
        for row in np.argsort(-distance * np.minimum(visits, 200))[:k].tolist():
            gain = after @ after[row] - before @ before[row]
            gain[row] = np.nan
            # The two are chosen among its neighbours of either time.
            closest = np.maximum(after @ after[row], before @ before[row])
            gain[np.argsort(-closest)[4 * SHOWN :]] = np.nan
            brand = int(brands[row])
            toward, away = (
                self._closeness(new, brand, int(brands[pick(gain)]))
                for pick in (np.nanargmax, np.nanargmin)
            )
            names = self._subjects.id(brand), self._subjects.name(brand)
            moved = round(float(distance[row]), 3)
            movers.append(results.Mover(*names, moved, moment(old.end), toward, away))
        return movers

    def state(self) -> State:
        return {
            "chart": self.chart.state(),
            "standing": list(self.standing),
            "frames": [list(frame) for frame in self.frames],
            "alerts": msgspec.json.encode(self.raised),
        }

    @classmethod
    def from_state(
        cls, state: State, catalogue: Catalogue, earlier: MarketView | None = None
    ) -> MarketView:
        """Given the view that this one replaces, the map starts from that one's."""
        chart = Chart.from_state(state["chart"], Subjects(catalogue, state["chart"]["level"]))
        if earlier is not None:
            chart.start_from(earlier.chart)
        return cls(
            chart,
            Standing(*state["standing"]),
            tuple(Frame(*frame) for frame in state["frames"]),
            msgspec.json.decode(state["alerts"], type=tuple[Alert, ...]),
        )

    @property
    def _subjects(self) -> Subjects:
        return self.chart.subjects

    def _status(self, brand: int) -> tuple[str, float, float | None]:
        standing = self.standing
        slots = np.flatnonzero(standing.brands == brand)
        visits = round(float(standing.visits_a_week[slots].sum()), 1)
        if standing.warm and not standing.watched[slots].any():
            return results.TOO_SMALL, visits, None
        if not standing.warm or not standing.tested[slots].any():
            return results.WARMING_UP, visits, None
        return results.WATCHED, visits, round(float(standing.smallest_shifts[slots[0]]), 3)

    def _trends(self, brand: int) -> list[results.Trend]:
        """Closeness over time to the nearest brands of now and of when it was first watched."""
        held = [frame for frame in self.frames if frame.row(brand) is not None]
        others = [other for frame in held[-1:] + held[:1] for other in _near(frame, brand)[:4]]
        return [self._trend(brand, other) for other in dict.fromkeys(others)]

    def _trend(self, brand: int, other: int) -> results.Trend:
        similarities = [frame.similarity(brand, other) for frame in self.frames]
        return results.Trend(self._subjects.id(other), self._subjects.name(other), similarities)

    def _dates(self) -> list[datetime]:
        return [moment(frame.end) for frame in self.frames]

    def _period(self, frame: Frame | None, brand: int) -> results.Period | None:
        if frame is None or (row := frame.row(brand)) is None:
            return None
        neighbours = [self._closeness(frame, brand, other) for other in _near(frame, brand)]
        visits = round(float(frame.visits_a_week[row]), 1)
        return results.Period(moment(frame.start), moment(frame.end), visits, neighbours)

    def _closeness(self, frame: Frame, brand: int, other: int) -> Closeness:
        similarity = frame.similarity(brand, other) or 0.0
        return Closeness(self._subjects.id(other), self._subjects.name(other), similarity)


def _near(frame: Frame, brand: int) -> list[int]:
    if (similarities := frame.similarities(brand)) is None:
        return []
    ranked = frame.brands[np.argsort(-similarities)]
    return ranked[ranked != brand][:SHOWN].tolist()


def _day(when: datetime | date) -> int:
    if not isinstance(when, datetime):
        when = datetime(when.year, when.month, when.day)
    return int(when.replace(tzinfo=when.tzinfo or UTC).timestamp()) // DAY
