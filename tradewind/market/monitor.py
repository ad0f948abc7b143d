"""The learner's side of the market monitor. One thread calls it; any thread may read its view."""

from __future__ import annotations

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from tradewind.graph.batch import DAY
from tradewind.graph.catalogue import Catalogue
from tradewind.market import wording
from tradewind.market.atlas import NOTABLE, Atlas
from tradewind.market.audience import Audiences
from tradewind.market.chart import Chart
from tradewind.market.history import extended, moment
from tradewind.market.options import MarketOptions
from tradewind.market.results import NOTICES, Alert
from tradewind.market.shifts.feed import Feed
from tradewind.market.shifts.visits import Visits
from tradewind.market.shifts.watch import WARM_UP, Watch
from tradewind.market.shifts.windows import MONTH
from tradewind.market.subjects import Subjects
from tradewind.market.tally import FIRST
from tradewind.market.trips import Trips
from tradewind.market.view import MarketView, Standing
from tradewind.models.device import one_blas_thread
from tradewind.store.state import State

MAX_WAITING, MAX_WAITING_TRIPS = 256, 4_096  # tallies are added up in bulk
MAX_ALERTS = 5_000  # of each sort: structural alerts, and notices
_PARTS = ("audiences", "atlas", "feed", "watch")


class Monitor:
    def __init__(self, catalogue: Catalogue, options: MarketOptions) -> None:
        self._subjects = Subjects(catalogue, options.level)
        self.audiences, self.atlas = Audiences(), Atlas(options.dimensions)
        self.feed, self.watch = Feed(), Watch(options.false_alerts_a_month)
        self._waiting: list[State] = []
        self._waiting_trips = 0
        self._strangers = False  # whether a brand that readers barely know has had a customer
        self.view = MarketView(Chart(self.atlas.embedding, self._subjects))

    def absorb(self, tally: State) -> None:
        if len(tally["trips"]) or len(tally["floods"]):
            self._strangers = self._strangers or self._has_strangers(tally)
            self._waiting.append(tally)
            self._waiting_trips += len(tally["trips"])
            if len(self._waiting) >= MAX_WAITING or self._waiting_trips >= MAX_WAITING_TRIPS:
                self._add_up()

    def replace_audience(self, recounts: list[State]) -> None:
        self._add_up()
        self.audiences, self.atlas.trained_on = Audiences(), 0
        if any(len(recount["trips"]) for recount in recounts):
            self.audiences.add(Trips.join(recounts))

    def close_days(self, now: int) -> None:
        """Test each day that ended before that time."""
        if now // DAY <= self.feed.open_from:
            return
        self._add_up()
        closed = self.watch.day
        with one_blas_thread():
            for date, visits in self.feed.close(now // DAY):
                self._close(date, visits)
        if self.watch.day > closed:
            self.view = replace(self.view, standing=self._standing())

    def refresh(self) -> None:
        """Bring the embedding up to date, if enough is new to be worth the training."""
        view, strangers = self.view, self._strangers
        # In a large market a few trips cannot be enough, so they wait for more.
        if strangers or self._waiting_trips * 200 > self.audiences.visits:
            self._add_up()
        self._strangers = False
        if self.atlas.update(self.audiences, self.watch.day):
            self.view = replace(view, chart=view.chart.followed_by(self.atlas.embedding))
        elif strangers:
            self.atlas.follow_tail(self.audiences)
            self.view = replace(view, chart=view.chart.with_tail(self.atlas.embedding))

    def notice(self, time: int, cause: str, summary: str, evidence: dict[str, Any]) -> None:
        """Raise a data notice; a cause raises at most one a day."""
        self._raise(
            wording.data_notice(datetime.fromtimestamp(time, UTC), cause, summary, evidence)
        )

    def state(self) -> State:
        self._add_up()
        view = self.view.state()
        del view["chart"]["embedding"]  # the atlas has it
        return {name: getattr(self, name).state() for name in _PARTS} | {"view": view}

    def restore(self, state: State) -> None:
        for name in _PARTS:
            getattr(self, name).restore(state[name])
        self._waiting, self._waiting_trips = [], 0
        chart = state["view"]["chart"] | {"embedding": state["atlas"]["embedding"]}
        self.view = MarketView.from_state(
            state["view"] | {"chart": chart}, self._subjects.catalogue
        )

    def _has_strangers(self, tally: State) -> bool:
        brands, customers = (
            tally["today"][tally["repeats"] == FIRST],
            self.atlas.embedding.customers,
        )
        if not len(brands):
            return False
        if brands.max() >= len(customers):
            return True
        return bool((customers[brands[self.view.chart.rows(brands) < 0]] < NOTABLE).any())

    def _add_up(self) -> None:
        if not self._waiting:
            return
        trips = Trips.join(self._waiting)
        if len(trips.table):
            self.audiences.add(trips)
        self.feed.add(trips, np.concatenate([tally["floods"] for tally in self._waiting]))
        self._waiting, self._waiting_trips = [], 0

    def _close(self, date: int, visits: Visits) -> None:
        for fault in self.feed.faults(date, visits):
            self._raise(wording.data_notice(moment(date + 1), *fault))
        for finding in self.watch.close(date, visits):
            self._raise(wording.alert(finding, self.watch, self._subjects))
            if finding.kind == "repositioning":
                self.audiences.loosen(int(self.watch.brands[finding.slots[0]]))
        if frame := self.watch.frame(date):
            self.view = replace(self.view, frames=extended(self.view.frames, frame))

    def _raise(self, alert: Alert) -> None:
        raised = self.view.raised
        if any(alert.id == earlier.id for earlier in raised):
            return
        alike = [old for old in raised if (old.kind in NOTICES) == (alert.kind in NOTICES)]
        if len(alike) >= MAX_ALERTS:
            raised = tuple(old for old in raised if old is not alike[0])
        self.view = replace(self.view, raised=tuple(sorted((*raised, alert), key=lambda a: a.time)))

    def _standing(self) -> Standing:
        watch = self.watch
        return Standing(
            warm=watch.day >= WARM_UP,
            brands=watch.brands,
            visits_a_week=watch.traffic.visits_a_week(),
            watched=watch.watched(),
            tested=watch.windows.age > MONTH,
            smallest_shifts=watch.smallest_shifts(),
        )
