"""Each brand's daily traffic as a share of the market's: growth, loss and turnover of customers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.market.shifts.visits import Visits
from tradewind.market.shifts.windows import MONTH, WEEK, renumbered
from tradewind.store.state import State

DAYS = 20 * WEEK
USUAL_DAYS = 3 * MONTH  # the latest days are compared with those before them, back to here
SHARE_SLACK = 0.03  # the fraction by which any brand's share may wander

# A customer's nth visit in 90 days is 1/n novel, and the rest of it is loyal.
ALL, NOVEL, LOYAL, NOVEL_SQUARE, LOYAL_SQUARE = range(5)
_SQUARE_OF = {ALL: ALL, NOVEL: NOVEL_SQUARE, LOYAL: LOYAL_SQUARE}


class Growth(NamedTuple):
    """By number of latest days and slot."""

    seen: np.ndarray
    expected: np.ndarray
    z: np.ndarray

    def change(self, row: int, slot: int) -> float:
        """0.5 is half as much again as expected."""
        return float((self.seen[row, slot] + 1) / (self.expected[row, slot] + 1) - 1)


class Traffic:
    def __init__(self) -> None:
        self.daily = np.zeros((5, DAYS, 0), np.float32)  # the latest day first
        self.market = np.zeros((3, DAYS), np.float32)
        self.sampled = np.ones(DAYS, np.float32)
        self.dates = np.zeros(DAYS, np.int64)
        self.age = np.zeros(0, np.int32)

    def add(self, date: int, visits: Visits, slot_of: np.ndarray) -> None:
        self.daily[:, 1:], self.market[:, 1:] = self.daily[:, :-1], self.market[:, :-1]
        self.sampled = np.append(np.float32(visits.sampled), self.sampled[:-1])
        self.dates = np.append(date, self.dates[:-1])
        # Only someone who has been here before can be loyal or not.
        returning = visits.size[visits.trip] > 0
        novel = returning / (1.0 + visits.repeats.clip(0))
        loyal = returning - novel
        slot = slot_of[visits.brand] + 1
        for series, values in enumerate((None, novel, loyal, novel**2, loyal**2)):
            self.daily[series, 0] = np.bincount(slot, values, len(self.age) + 1)[1:]
        self.market[:, 0] = len(slot), novel.sum(), loyal.sum()
        self.age += 1

    def growth(self, series: int, lengths: np.ndarray) -> Growth:
        """The latest days' traffic against the brand's earlier share of the market."""
        daily, square = self.daily[series, :USUAL_DAYS], self.daily[_SQUARE_OF[series], :USUAL_DAYS]
        days = np.arange(USUAL_DAYS)
        market = (days[:, None] < self.age) * self.market[series, :USUAL_DAYS, None]
        within = (days < lengths[:, None]).astype(np.float32)
        seen, exposure = within @ daily, within @ market
        total, all_exposure = daily.sum(0) + 1e-6, market.sum(0) + 1e-6
        part = np.minimum(exposure / all_exposure, 1 - 1e-6)
        expected = np.maximum(total - seen, 0) * part / (1 - part)
        # The variance a third of the way to what was seen gives the likelihood ratio's root.
        leaning = (seen / total + 2 * part) / 3
        variance = square.sum(0) * leaning * (1 - leaning) * self._dispersion(series)
        variance += (SHARE_SLACK * total * part * (1 - part)) ** 2
        z = (seen - total * part) / np.sqrt(np.maximum(variance, 0) + 1e-3)
        return Growth(seen, expected, z * (self.age >= lengths[:, None] + WEEK))

    def weekly_shares(self) -> np.ndarray:
        """By week, the latest first, and slot; NaN from before a brand had its slot."""
        shares = _by_week(self.daily[ALL]) / np.maximum(_by_week(self.market[ALL]), 1)[:, None]
        ends = WEEK * np.arange(1, DAYS // WEEK + 1)
        return np.where(ends[:, None] <= self.age, shares, np.nan)

    def visits_a_week(self) -> np.ndarray:
        """By slot, over the last four weeks."""
        visits = (1 / self.sampled[:MONTH]) @ self.daily[ALL, :MONTH]
        return WEEK * visits / np.clip(self.age, 1, MONTH)

    def renumber(self, kept: np.ndarray, added: int) -> None:
        self.daily, self.age = (
            renumbered(self.daily, kept, added),
            renumbered(self.age, kept, added),
        )

    def state(self) -> State:
        return dict(vars(self))

    def restore(self, state: State) -> None:
        vars(self).update(state)

    def _dispersion(self, series: int) -> np.ndarray:
        """How much more than chance each brand's share has swung from one week to the next."""
        weeks, market = _by_week(self.daily[series]), _by_week(self.market[series])[:, None]
        newer, older = slice(2, -1), slice(3, None)  # the latest weeks are those on trial
        part = market[newer] / np.maximum(market[newer] + market[older], 1e-6)
        squares = _by_week(self.daily[_SQUARE_OF[series]])
        swing = (weeks[newer] - (weeks[newer] + weeks[older]) * part) ** 2
        swing /= (squares[newer] + squares[older]) * part * (1 - part) + 1e-3
        known = WEEK * np.arange(4, len(weeks) + 1)[:, None] <= self.age
        return np.maximum(((np.minimum(swing, 25) * known).sum(0) + 4) / (known.sum(0) + 6), 1)


def _by_week(daily: np.ndarray) -> np.ndarray:
    return daily.reshape(DAYS // WEEK, WEEK, *daily.shape[1:]).sum(1)
