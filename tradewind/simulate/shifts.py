"""Changes written into a simulated market's shopping."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tradewind.simulate.world import World

SALE_DAYS, OUTAGE_DAYS, BOT_DAYS = 7, 3, 7


@dataclass(frozen=True)
class Shift:
    """From `day` on. Brands are row numbers of the market's `brands`, largest first.

    convergence    `strength` of the partner's audience takes up the brand
    divergence     `strength` of the partner's audience gives up the brand
    repositioning  the brand's audience is replaced by that of the partner's submarket
    entrant, exit  the brand appears, or disappears
    merge          `strength` of the two brands' submarkets' shoppers treat them as one
    split          the brand's submarket parts into two halves, with different customers
    sale           for a week, anyone may take the brand, which trebles its traffic
    outage         three days of events are lost
    bot            for a week, one user sends thousands of events a day to the brand and its partner
    """

    kind: str
    day: int
    brand: int = 0
    partner: int = 1
    strength: float = 0.5


class Shopping:
    """Trips, and the lines that say which brand was engaged with on which trip."""

    def __init__(
        self,
        world: World,
        user: np.ndarray,
        day: np.ndarray,
        trip: np.ndarray,
        brand: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        self.world, self.random = world, random
        self.user, self.day = user, day  # by trip
        self.trip, self.brand = trip, brand  # by line

    def plant(self, shift: Shift) -> None:
        change = getattr(self, f"_plant_{shift.kind}", None)
        if change is None:
            raise ValueError(f"there is no shift of kind {shift.kind!r}")
        change(shift)

    def _plant_convergence(self, shift: Shift) -> None:
        ours, theirs = (self._audience(brand, shift.day) for brand in (shift.brand, shift.partner))
        lines = (self.brand == shift.brand) & ~self._after(shift)
        habit = lines.sum() / max((ours[self.user] & (self.day < shift.day)).sum(), 1)
        converts = theirs & self._some_users(shift.strength)
        self._add(shift.brand, habit * (converts[self.user] & (self.day >= shift.day)))

    def _plant_divergence(self, shift: Shift) -> None:
        leaving = self._audience(shift.partner, shift.day) & self._some_users(shift.strength)
        self._drop(self._after(shift) & (self.brand == shift.brand) & leaving[self.user[self.trip]])

    def _plant_repositioning(self, shift: Shift) -> None:
        moved = self._after(shift) & (self.brand == shift.brand)
        hosts = self.trip[self._after(shift) & self._in_submarket_of(shift.partner)]
        self.trip[moved] = self.random.choice(hosts, moved.sum())

    def _plant_entrant(self, shift: Shift) -> None:
        self._drop((self.brand == shift.brand) & ~self._after(shift))

    def _plant_exit(self, shift: Shift) -> None:
        self._drop((self.brand == shift.brand) & self._after(shift))

    def _plant_merge(self, shift: Shift) -> None:
        first, second = self._in_submarket_of(shift.brand), self._in_submarket_of(shift.partner)
        crossing = self._after(shift) & self._some_users(shift.strength)[self.user[self.trip]]
        crossing &= (first | second) & (self.random.random(len(self.trip)) < 0.5)
        other = np.where(first[crossing], shift.partner, shift.brand) % self.world.submarkets
        self.brand[crossing] = self.world.brand_in(other, self.random.random(len(other)))

    def _plant_split(self, shift: Shift) -> None:
        step = self.world.submarkets
        half = self.brand // step % 2
        inside, user = self._in_submarket_of(shift.brand), self.user[self.trip]
        # Each user settles on the half that they leaned to.
        leaning = np.bincount(user, (half - 0.5) * (inside & ~self._after(shift)))
        side = (leaning + self.random.normal(0, 0.1, len(leaning)) > 0)[user]
        astray = self._after(shift) & inside & (half != side)
        members = np.arange(shift.brand % step, self.world.brands, step)
        for chosen in (0, 1):
            lines = astray & (side == chosen)
            self.brand[lines] = self.random.choice(members[chosen::2], lines.sum())

    def _plant_sale(self, shift: Shift) -> None:
        usual = (self.brand == shift.brand).sum() / len(self.day)
        self._add(shift.brand, 2 * usual * self._during(shift, SALE_DAYS))

    def _plant_outage(self, shift: Shift) -> None:
        self._drop(self._during(shift, OUTAGE_DAYS)[self.trip])

    def _plant_bot(self, shift: Shift) -> None:
        days = np.arange(shift.day, min(shift.day + BOT_DAYS, self.day.max() + 1))
        trips = np.repeat(len(self.day) + np.arange(len(days)), 3_000)
        self.user, self.day = np.append(self.user, 0 * days), np.append(self.day, days)
        self.trip = np.append(self.trip, trips)
        self.brand = np.append(self.brand, np.resize([shift.brand, shift.partner], len(trips)))

    def _after(self, shift: Shift) -> np.ndarray:
        return self.day[self.trip] >= shift.day

    def _during(self, shift: Shift, days: int) -> np.ndarray:
        return (self.day >= shift.day) & (self.day < shift.day + days)

    def _in_submarket_of(self, brand: int) -> np.ndarray:
        return self.brand % self.world.submarkets == brand % self.world.submarkets

    def _some_users(self, share: float) -> np.ndarray:
        return self.random.random(len(self.world.activity)) < share

    def _audience(self, brand: int, before: int) -> np.ndarray:
        trips = self.trip[self.brand == brand]
        users = self.user[trips[self.day[trips] < before]]
        return np.bincount(users, minlength=len(self.world.activity)) > 0

    def _add(self, brand: int, chance_by_trip: np.ndarray) -> None:
        trips = np.flatnonzero(self.random.random(len(self.day)) < chance_by_trip)
        self.trip = np.append(self.trip, trips)
        self.brand = np.append(self.brand, np.full(len(trips), brand))

    def _drop(self, lines: np.ndarray) -> None:
        self.trip, self.brand = self.trip[~lines], self.brand[~lines]
