"""Picks moments from the stream and turns them into training data, on a bounded budget.

Each picked visit is first answered by the current models, knowing nothing of it. That gives the
live accuracy, and a lesson whose features stand exactly as they would in a real request.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.graph.batch import DAY
from tradewind.graph.catalogue import BRAND_ITSELF
from tradewind.graph.clock import present
from tradewind.graph.kernel import kernel, scramble
from tradewind.graph.visits import locate
from tradewind.recommend.accuracy import TOP, ndcg
from tradewind.recommend.lessons import Notes, answers
from tradewind.recommend.podium import leaders
from tradewind.recommend.scorer import NO_ITEMS, Customer, Scored, Scorer
from tradewind.store.state import State


class Budget(NamedTuple):
    share: float  # of visits, once the first few thousand have passed
    later_share: float  # of the events inside a visit, against a visit's first
    at_first: float
    most: float  # saved up


SUBGRAPHS = Budget(share=1.0, later_share=0.15, at_first=12_000, most=100_000)
LESSONS = Budget(share=0.15, later_share=0.03, at_first=800, most=8_000)


class Picker:
    """Spends a budget on the events that are most worth learning from."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.left, self.visits, self.picked = budget.at_first, 0, 0

    def earn(self, picks: float) -> None:
        self.left = min(self.left + picks, self._budget.most)

    def pick(self, events: np.ndarray, pace: float) -> np.ndarray:
        budget = self._budget
        rows, self.visits = _pick(
            events, self.visits, pace, budget.share, budget.later_share, float(self.left)
        )
        self.left, self.picked = self.left - len(rows), self.picked + len(rows)
        return rows


class Teacher:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self.subgraphs, self.lessons = Picker(SUBGRAPHS), Picker(LESSONS)
        self._stamp = 0

    def earn(self, days: float = 0.0) -> None:
        """Add to the budgets for the event time that has passed, and for any extra days.

        Budgets go by time, so cost does not grow with the event rate. The network has more to
        learn in a larger catalogue; the ranker, once taught, only has to keep up.
        """
        stamp = int(present(self._scorer.graph.clock.dial))
        days, self._stamp = days + (stamp - self._stamp) / DAY, stamp
        self.subgraphs.earn(days * min(300 + len(self._scorer.graph.catalogue.items) / 4, 4_000))
        self.lessons.earn(days * (80 if self.lessons.picked < 14_000 else 30))

    def quiz(self, customer: Customer, link: np.record, notes: Notes) -> None:
        """Take the lessons of one event's visit. 'What next?' also gives its NDCG@10."""
        history, catalogue = customer.history, self._scorer.graph.catalogue
        visit, place, end = locate(history, link)
        if place == end:  # erased since it was picked
            return
        draw = scramble(int(link["time"]) + int(link["item"]) + place)
        taken, worth = answers(history[place:end], catalogue.kind_weights, draw)
        brands = bool(catalogue.standing[link["item"]] == BRAND_ITSELF)

        def ask(past: int, cart: np.ndarray = NO_ITEMS, new_only: bool = False) -> Scored:
            earlier = Customer(history[:past], *customer[1:])
            scored = self._scorer.score(earlier, cart, new_only=new_only, brands=brands)
            notes.add_lesson(scored, taken, worth, draw)
            return scored

        if place > visit:
            if history[place - 1]["time"] < link["time"] and draw % 2:
                ask(place)
            else:
                ask(visit, np.unique(history["item"][visit:place]))
            return
        scored, right = ask(visit), set(taken.tolist())
        notes.accuracy.append(ndcg(scored.items.take(leaders(scored.scores, TOP)).tolist(), right))
        if len(scored.own) and not right.issubset(scored.own["item"].tolist()):
            ask(visit, new_only=True)
        if len(taken) > 1:
            ask(visit, taken[: 1 + draw % (len(taken) * 3 // 4)])

    def state(self) -> State:
        pickers = [[each.left, each.visits, each.picked] for each in (self.subgraphs, self.lessons)]
        return {"pickers": pickers, "stamp": self._stamp}

    def restore(self, state: State) -> None:
        self._stamp = state["stamp"]
        for picker, saved in zip((self.subgraphs, self.lessons), state["pickers"], strict=True):
            picker.left, picker.visits, picker.picked = saved


@kernel
def teachable(
    entries: np.ndarray,
    start: np.ndarray,
    length: np.ndarray,
    user: np.ndarray,
    events: np.ndarray,
    rows: np.ndarray,
    batch_start: int,
) -> np.ndarray:
    """Those of the picked rows that can be quizzed."""
    kept = np.zeros(len(rows), np.bool_)
    for index, row in enumerate(rows):
        history = entries[start[user[row]] : start[user[row]] + length[user[row]]]
        visit, place, end = locate(history, events[row])
        # Lines of one order are taught from its first line, if that came in the same batch.
        follows = place > visit and batch_start < history[place - 1].time == events[row].time
        kept[index] = place < end and not follows
    return rows[kept]


@kernel
def _pick(
    events: np.ndarray, visits: int, pace: float, share: float, later_share: float, budget: float
) -> tuple[np.ndarray, int]:
    chances = np.zeros(len(events))
    for row, link in enumerate(events):
        if link.weight > 0:
            visits += link.opens_visit
            chance = min(pace * max(share, 1_500 / (visits + 1_500)), 1.0)
            chances[row] = chance if link.opens_visit else chance * later_share
    scale = min(budget / (chances.sum() + 1e-9), 1.0)
    for row, link in enumerate(events):
        draw = scramble((np.int64(link.time) * 8191 + link.item) * 31 + visits + row) / 2.0**31
        chances[row] = draw < scale * chances[row]
    return np.flatnonzero(chances), visits
