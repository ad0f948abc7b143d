"""Running sums of who visits whom: the last week, the last four weeks, and the past before them.

A cell holds the weight of the row's visits that had the column in their context. Days are market
days, those with any traffic, so silence moves no window.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.graph.kernel import kernel
from tradewind.market.shifts.visits import UNIT, Contexts, add_row, add_rows, sums
from tradewind.store.state import State

WEEK, MONTH = 7, 28
MEMORY_DAYS = 100  # the mean life of the past, for a brand that has enough of it
ENOUGH = 300 * UNIT
BLOCK = 100_000  # cells

MASS, SQUARE, SHARE = range(3)
_MATRICES = ("week", "month", "past", "past_expected")


class Sample(NamedTuple):
    """Rows of pair weights, with what the market's shares would have given them."""

    seen: np.ndarray
    expected: np.ndarray
    mass: np.ndarray  # the weight of each row's visits
    square: np.ndarray

    @property
    def size(self) -> np.ndarray:
        """How many visits of equal weight would tell as much."""
        return self.mass**2 / np.maximum(self.square, 1)


class Split(NamedTuple):
    """The latest days against all before them."""

    recent: Sample
    earlier: Sample
    earlier_share: np.ndarray  # of the market's visits, by column; one row, or one for each row


class Windows:
    def __init__(self) -> None:
        self.days: list[Contexts] = []  # the latest first
        self.daily = np.zeros((3, MONTH, 0), np.float32)  # MASS, SQUARE and SHARE by day and slot
        self.week, self.month = np.zeros((2, 0, 0), np.int32)
        self.past, self.past_expected = np.zeros((2, 0, 0), np.float32)
        self.past_rows = np.zeros((2, 0), np.float32)  # MASS and SQUARE
        self.past_columns = np.zeros((2, 0), np.float32)  # the market's weight: all, and with it
        self.age = np.zeros(0, np.int32)  # days since each slot was given

    def add(self, day: Contexts) -> None:
        if len(self.days) == MONTH:
            self._retire(self.days.pop())
        if len(self.days) >= WEEK:
            add_rows(self.days[WEEK - 1], -1, self.week)
        self.days.insert(0, day)
        _enter(day, self.week, self.month)
        self.daily[:, 1:] = self.daily[:, :-1]
        self.daily[:, 0] = sums(day, len(self.age))
        self.age += 1

    def sizes(self) -> np.ndarray:
        """By slot: how many visits of equal weight its last four weeks are worth."""
        return self.daily[MASS].sum(0) ** 2 / np.maximum(self.daily[SQUARE].sum(0), 1)

    def split(self, days: int, slots: np.ndarray) -> Split:
        """Those slots' last WEEK or MONTH."""
        seen = (self.week if days == WEEK else self.month)[slots].astype(np.float32)
        mass, square = self.daily[MASS][:, slots], self.daily[SQUARE][:, slots]
        share = self.daily[SHARE]
        recent = Sample(
            seen, mass[:days].T @ share[:days], mass[:days].sum(0), square[:days].sum(0)
        )
        earlier = self._past(slots)
        if days < MONTH:
            rest = (self.month[slots] - seen, mass[days:].T @ share[days:])
            for total, part in zip(earlier, (*rest, mass[days:].sum(0), square[days:].sum(0))):  # noqa: B905
                total += part
        return Split(recent, earlier, self._earlier_share(np.array([days])))

    def onsets(self, slot: int, lengths: np.ndarray) -> Split:
        """One slot, with a row for each number of latest days."""
        seen = np.zeros((MONTH, len(self.age)), np.int32)
        for day, row in zip(self.days, seen, strict=False):
            if slot < len(day.rows) - 1:
                add_row(day, slot, 1, row)
        mass, square = self.daily[MASS, :, slot], self.daily[SQUARE, :, slot]
        by_day = (seen.astype(np.float32), mass[:, None] * self.daily[SHARE], mass, square)
        within = (np.arange(MONTH) < lengths[:, None]).astype(np.float32)
        past = self._past(np.array([slot]))
        return Split(
            Sample(*(within @ part for part in by_day)),
            Sample(*(old + (1 - within) @ part for old, part in zip(past, by_day, strict=True))),
            self._earlier_share(lengths),
        )

    def forget(self, slots: np.ndarray, *, as_partner: bool) -> None:
        """Drop the past of brands that have changed, so that their new state is the usual one."""
        if as_partner:
            self.past[:, slots] = self.past_expected[:, slots] = self.past_columns[:, slots] = 0
        else:
            self.past[slots] = self.past_expected[slots] = self.past_rows[:, slots] = 0

    def renumber(self, kept: np.ndarray, added: int) -> None:
        """Keep those slots, in that order, and give new ones after them."""
        if len(kept) < len(self.age):
            slot_of = np.full(len(self.age), -1, np.int32)
            slot_of[kept] = np.arange(len(kept))
            self.days = [day.renumbered(slot_of, len(kept)) for day in self.days]
        for name in _MATRICES:
            matrix = getattr(self, name)
            if len(kept) < len(matrix):
                matrix = matrix[np.ix_(kept, kept)]
            setattr(self, name, np.pad(matrix, (0, added)))
        for name in ("daily", "past_rows", "past_columns", "age"):
            setattr(self, name, renumbered(getattr(self, name), kept, added))

    def state(self) -> State:
        return vars(self) | {"days": [list(day) for day in self.days]}

    def restore(self, state: State) -> None:
        vars(self).update(state, days=[Contexts(*day) for day in state["days"]])

    def _past(self, slots: np.ndarray) -> Sample:
        return Sample(self.past[slots], self.past_expected[slots], *self.past_rows[:, slots])

    def _earlier_share(self, lengths: np.ndarray) -> np.ndarray:
        market = (np.arange(MONTH) >= lengths[:, None]) * self.daily[MASS].sum(1)
        total = self.past_columns[0] + market.sum(1, keepdims=True)
        return (self.past_columns[1] + market @ self.daily[SHARE]) / np.maximum(total, 1)

    def _retire(self, day: Contexts) -> None:
        mass, square, share = self.daily[:, -1]
        # A thin day is little evidence, and replaces little.
        market = mass.sum()
        fading = 1 - min(market * MONTH / max(self.daily[MASS].sum(), 1), 2) / MEMORY_DAYS
        kept = np.where(self.past_rows[MASS] > ENOUGH, fading, 1).astype(np.float32)
        _leave(day, self.month, self.past, self.past_expected, kept, mass.copy(), share.copy())
        self.past_rows[MASS] = self.past_rows[MASS] * kept + mass
        self.past_rows[SQUARE] = self.past_rows[SQUARE] * kept**2 + square
        self.past_columns *= fading
        self.past_columns += market * np.array([self.age >= MONTH, share])


def blocks(rows: int, columns: int) -> list[slice]:
    """Runs of rows that fit in the cache. Whole matrices would also double the memory."""
    step = max(BLOCK // columns, 64)
    return [slice(start, start + step) for start in range(0, rows, step)]


def renumbered(array: np.ndarray, kept: np.ndarray, added: int) -> np.ndarray:
    """An array whose last axis is by slot."""
    new = np.zeros((*array.shape[:-1], len(kept) + added), array.dtype)
    new[..., : len(kept)] = array[..., kept]
    return new


@kernel
def _enter(day: Contexts, week: np.ndarray, month: np.ndarray) -> None:
    row = np.zeros(len(week), np.int32)
    for slot in range(len(day.rows) - 1):
        if day.rows[slot] < day.rows[slot + 1]:
            add_row(day, slot, 1, row)
            for other in range(len(row)):
                week[slot, other] += row[other]
                month[slot, other] += row[other]
                row[other] = 0


@kernel
def _leave(
    day: Contexts,
    month: np.ndarray,
    past: np.ndarray,
    expected: np.ndarray,
    kept: np.ndarray,
    mass: np.ndarray,
    share: np.ndarray,
) -> None:
    row = np.zeros(len(month), np.int32)
    for slot in range(len(day.rows) - 1):
        add_row(day, slot, 1, row)
        fading, weight = kept[slot], mass[slot]
        for other in range(len(row)):
            month[slot, other] -= row[other]
            past[slot, other] = past[slot, other] * fading + np.float32(row[other])
            expected[slot, other] = expected[slot, other] * fading + weight * share[other]
            row[other] = 0
