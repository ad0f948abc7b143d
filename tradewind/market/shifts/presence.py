"""Brands that appear, vanish, or change only in volume."""

from __future__ import annotations

import numpy as np

from tradewind.graph.kernel import grown
from tradewind.market.shifts.finding import Finding, surprise
from tradewind.market.shifts.traffic import ALL, Traffic
from tradewind.market.shifts.visits import Visits
from tradewind.market.shifts.windows import WEEK
from tradewind.market.tally import FIRST
from tradewind.store.state import State

HALF_LIFE_DAYS = 14  # market days
ENTRANT_CUSTOMERS = 30
CROWDING = 25  # more customers are needed for each recent entrant, where launches are routine
LEAST_MARKET_SHARE = 2e-4  # of visits; below it a brand's coming or going is not news
EXIT_WEEKS = 2  # a shorter silence may be an empty shelf or a broken feed
EXIT_VISITS = 50  # that those weeks would usually have had
VOLUME_FACTOR, VOLUME_Z = 2.0, 6.0


class Paces:
    """A few numbers for every brand, so that the long tail costs next to nothing."""

    def __init__(self) -> None:
        self.recent = np.zeros(0, np.float32)  # visits, halved every HALF_LIFE_DAYS
        self.total = np.zeros(0, np.float32)
        self.customers = np.zeros(0, np.float32)
        self.first_day = np.zeros(0, np.int32)
        self.announced = np.zeros(0, bool)
        self.launches = 0.0  # entrants, halved every two half-lives

    def add(self, day: int, visits: Visits) -> None:
        brands = int(max(visits.brand.max(initial=0), visits.context.max(initial=0))) + 1
        for name in ("recent", "total", "customers", "first_day", "announced"):
            setattr(self, name, grown(getattr(self, name), brands))
        self.launches *= 0.5 ** (0.5 / HALF_LIFE_DAYS)
        counts = np.bincount(visits.brand, minlength=len(self.total))
        self.first_day[self.total == 0] = day
        self.recent *= 0.5 ** (1 / HALF_LIFE_DAYS)
        self.recent += counts
        self.total += counts
        self.customers += np.bincount(visits.brand[visits.repeats == FIRST], minlength=len(counts))

    def entrants(self, day: int) -> list[tuple[int, Finding]]:
        """Brands nearly all of whose visits are recent, in a market whose visits are not."""
        due = np.flatnonzero(~self.announced & (self.customers >= ENTRANT_CUSTOMERS))
        if not len(due):
            return []
        recent, total = self.recent[due], self.total[due]
        usual = self.recent.sum() / self.total.sum()
        fresh = (recent > 0.7 * total) & (usual < 0.5)
        # The recent share is a mean of weights whose spread is at most about 0.3.
        chance = surprise((recent / total - usual) * np.sqrt(self.customers[due]) / 0.3)
        fresh &= chance > 14
        sizeable = recent > LEAST_MARKET_SHARE * self.recent.sum()
        sizeable &= self.customers[due] >= ENTRANT_CUSTOMERS + CROWDING * int(self.launches + 0.5)
        self.launches += float((fresh & sizeable).sum())
        self.announced[due[~fresh | sizeable]] = True
        found = []
        for row in np.flatnonzero(fresh & sizeable).tolist():
            brand = int(due[row])
            facts = {"customers": int(self.customers[brand]), "visits": int(total[row])}
            days = min(day - int(self.first_day[brand]) + 1, 4 * WEEK)
            found.append((brand, Finding("entrant", [], days, float(chance[row]), facts)))
        return found

    def state(self) -> State:
        return dict(vars(self))

    def restore(self, state: State) -> None:
        vars(self).update(state)


def exits(traffic: Traffic, free: np.ndarray) -> list[Finding]:
    """Brands that had steady traffic for six weeks or more, and then next to none."""
    days = EXIT_WEEKS * WEEK
    seen, market = traffic.daily[ALL, :days].sum(0), traffic.market[ALL, :days].sum()
    shares = traffic.weekly_shares()[EXIT_WEEKS : EXIT_WEEKS + 10]
    # The lower quartile: a brand that is only ever here for a season does not exit.
    known = np.isfinite(shares).sum(0)
    usual = np.nan_to_num(np.sort(shares, 0)[known // 4, np.arange(len(known))])
    expected = usual * market
    gone = free & (known >= 4) & (expected >= EXIT_VISITS) & (seen <= 0.05 * expected)
    found = []
    for slot in np.flatnonzero(gone & (usual > LEAST_MARKET_SHARE)).tolist():
        facts = {"visits": int(seen[slot]), "expected_visits": round(float(expected[slot]))}
        chance = surprise(2 * (expected[slot] ** 0.5 - seen[slot] ** 0.5))
        found.append(Finding("exit", [slot], days, float(chance), facts))
    return found


def volume_changes(traffic: Traffic, free: np.ndarray) -> list[Finding]:
    growth = traffic.growth(ALL, np.array([WEEK]))
    (seen,), (expected,), (z,) = growth
    changed = (seen > VOLUME_FACTOR * expected) | (expected > VOLUME_FACTOR * seen)
    changed &= free & (np.abs(z) > VOLUME_Z) & (traffic.age >= 4 * WEEK) & (expected >= 5)
    found = []
    for slot in np.flatnonzero(changed).tolist():
        facts = {"visits": int(seen[slot]), "expected_visits": round(float(expected[slot]))}
        found.append(Finding("volume", [slot], WEEK, float(surprise(abs(z[slot]))), facts))
    return found
