"""Collects trips by day until the day closes, and notices when the feed itself is amiss."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tradewind.graph.batch import DAY
from tradewind.graph.clock import LATE
from tradewind.market.shifts.visits import BUDGET, Visits, condense
from tradewind.market.shifts.windows import MONTH, WEEK
from tradewind.market.tally import DATE, FLOOD
from tradewind.market.trips import Trips
from tradewind.store.state import State

OUTAGE_SHARE = 0.2  # of the weekday's usual visits
OUTAGE_VISITS = 50  # that the day would usually have had
MAX_PARTS = 64


class Feed:
    def __init__(self) -> None:
        self.open_from = 0  # the first day, counted from 1970, that has not closed
        self.floods: list[int] = []
        self.last_flood = -MONTH
        self.last_date = 0
        self.usual = np.zeros(MONTH)  # visits on the latest calendar days, by date % MONTH
        self.down = False
        self._days: dict[int, list[Visits]] = {}

    def add(self, trips: Trips, floods: np.ndarray) -> None:
        self.floods += floods[floods >= self.open_from - LATE // DAY].tolist()
        dates = trips.table[:, DATE]
        rows = np.flatnonzero(dates >= self.open_from - LATE // DAY)
        # A late trip is tested with the day on which it came.
        dates = np.maximum(dates, self.open_from)
        rows = rows[np.argsort(dates[rows], kind="stable")]
        for same in np.split(rows, np.flatnonzero(np.diff(dates[rows])) + 1) if len(rows) else ():
            parts = self._days.setdefault(int(dates[same[0]]), [])
            parts.append(Visits.of(trips, same))
            if len(parts) > MAX_PARTS or sum(part.cost for part in parts) > 2 * BUDGET:
                parts[:] = [condense(parts)]

    def close(self, before: int) -> Iterator[tuple[int, Visits]]:
        self.open_from = before
        for date in sorted(date for date in self._days if date < before):
            yield date, condense(self._days.pop(date))

    def faults(self, date: int, visits: Visits) -> Iterator[tuple[str, str, dict[str, int]]]:
        """The cause, summary and evidence of each data notice that a closed day calls for."""
        if floods := sum(day <= date for day in self.floods):
            self.floods = [day for day in self.floods if day > date]
            if date - self.last_flood >= MONTH:
                who = "One user" if floods == 1 else f"{floods:,} users"
                summary = (
                    f"{who} sent over {FLOOD:,} events in a day, as a bot would; "
                    "a user counts for at most one visit to a brand each day."
                )
                yield "bot", summary, {"users": floods}
            self.last_flood = date

        usual = np.median(self.usual.reshape(-1, WEEK), 0)
        skipped = np.arange(self.last_date + 1, date)[-MONTH:] if self.last_date else np.arange(0)
        seen = len(visits.brand) / visits.sampled
        thin = OUTAGE_VISITS <= usual[date % WEEK] > seen / OUTAGE_SHARE
        silent = (usual[skipped % WEEK] >= OUTAGE_VISITS).any()
        if (thin or silent) and not self.down:
            days = date - self.last_date - 1 if silent else 1
            seen_then, expected = (
                (0, usual[skipped % WEEK].max()) if silent else (seen, usual[date % WEEK])
            )
            summary = (
                f"The feed had {seen_then:,.0f} visits for {days:,} day{'s' * (days > 1)}, "
                f"where {expected:,.0f} a day are usual; no brand is judged by the gap."
            )
            yield (
                "outage",
                summary,
                {"days": days, "visits": int(seen_then), "usual": int(expected)},
            )
        self.down = bool(thin)
        self.usual[skipped % MONTH] = 0
        self.usual[date % MONTH], self.last_date = seen, date

    def state(self) -> State:
        days = [[date, list(condense(parts))] for date, parts in self._days.items()]
        return vars(self) | {"_days": days}

    def restore(self, state: State) -> None:
        vars(self).update(state, _days={date: [Visits(*day)] for date, day in state["_days"]})
