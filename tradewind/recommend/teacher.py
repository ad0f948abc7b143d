"""Picks moments from the stream and turns them into training data, on a bounded budget.

Each picked visit is first answered by the current models, knowing nothing of it. That gives the
live accuracy, and a lesson whose features stand exactly as they would in a real request.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tradewind.graph.batch import DAY
from tradewind.graph.catalogue import BRAND_ITSELF
from tradewind.graph.clock import present
from tradewind.graph.kernel import kernel, scramble
from tradewind.graph.visits import locate
from tradewind.models.ranker import LESSON_SIZE, PADDING, Lessons
from tradewind.recommend.accuracy import TOP, ndcg
from tradewind.recommend.features import WIDTH
from tradewind.recommend.scorer import NO_ITEMS, Customer, Scored, Scorer
from tradewind.store.state import State

MOST_ANSWERS = 12  # in one lesson
HARD_RIVALS = 12  # the highest-scored wrong candidates are always in a lesson


class Budget(NamedTuple):
    share: float  # of visits, once the first few thousand have passed
    later_share: float  # of the events inside a visit, against a visit's first
    at_first: float
    most: float  # saved up


SUBGRAPHS = Budget(share=1.0, later_share=0.15, at_first=12_000, most=100_000)
LESSONS = Budget(share=0.15, later_share=0.03, at_first=800, most=5_000)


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
        self.lessons.earn(days * (80 if self.lessons.picked < 8_000 else 25))

    def quiz(
        self, customer: Customer, link: np.record, batch_start: int
    ) -> Iterator[tuple[Lessons, float | None]]:
        """The lessons of one event's visit; the question 'what next?' also gives its NDCG@10."""
        history, catalogue = customer.history, self._scorer.graph.catalogue
        visit, place, end = locate(history, link)
        # Lines of one order are taught from its first line, if that came in the same batch.
        if place == end or (
            place > visit and batch_start < history[place - 1]["time"] == link["time"]
        ):
            return
        random = np.random.default_rng(scramble(int(link["time"]) + int(link["item"]) + place))
        entries = history[place:end]
        rewards = dict.fromkeys(random.permutation(entries["item"]).tolist(), 0.0)
        for item, weight in zip(
            entries["item"].tolist(), catalogue.kind_weights[entries["kind"]].tolist(), strict=True
        ):
            rewards[item] = max(rewards[item], weight**0.5)
        brands = bool(catalogue.standing[link["item"]] == BRAND_ITSELF)

        def ask(past: int, cart: np.ndarray = NO_ITEMS, new_only: bool = False) -> Scored:
            earlier = customer._replace(history=history[:past])
            return self._scorer.score(earlier, cart, new_only=new_only, brands=brands)

        if place > visit:
            if history[place - 1]["time"] < link["time"] and random.random() < 0.5:
                yield _lesson(ask(place), rewards, random), None
            else:
                yield (
                    _lesson(ask(visit, np.unique(history["item"][visit:place])), rewards, random),
                    None,
                )
            return
        scored = ask(visit)
        yield _lesson(scored, rewards, random), _accuracy(scored, rewards)
        known = set(scored.own["item"].tolist())
        if known and not known.issuperset(rewards):
            yield _lesson(ask(visit, new_only=True), rewards, random), None
        if len(rewards) > 1:
            cart = np.array(
                list(rewards)[: random.integers(1, len(rewards) * 3 // 4 + 1)], np.int32
            )
            yield _lesson(ask(visit, cart), rewards, random), None

    def state(self) -> State:
        pickers = [[each.left, each.visits, each.picked] for each in (self.subgraphs, self.lessons)]
        return {"pickers": pickers, "stamp": self._stamp}

    def restore(self, state: State) -> None:
        self._stamp = state["stamp"]
        for picker, saved in zip((self.subgraphs, self.lessons), state["pickers"], strict=True):
            picker.left, picker.visits, picker.picked = saved


def _accuracy(scored: Scored, rewards: dict[int, float]) -> float:
    return ndcg(scored.items[np.argsort(-scored.scores)[:TOP]].tolist(), rewards)


def _lesson(scored: Scored, rewards: dict[int, float], random: np.random.Generator) -> Lessons:
    """No rows if no candidate was taken: there is then nothing to put first."""
    taken, worth = np.fromiter(rewards, np.int32), np.fromiter(rewards.values(), np.float32)
    order = np.argsort(-scored.scores)
    rows, offsets, shares = _sample(scored.items, order, taken, worth, random.random())
    if not shares.any():
        return Lessons.blank(0, WIDTH)
    return Lessons(scored.features[None, rows].astype(np.float16), offsets[None], shares[None])


@kernel
def _sample(
    items: np.ndarray, order: np.ndarray, taken: np.ndarray, worth: np.ndarray, draw: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The answers, their hardest rivals, and an even spread of the other candidates."""
    rows, offsets = np.zeros(LESSON_SIZE, np.int64), np.full(LESSON_SIZE, PADDING, np.float32)
    shares = np.zeros(LESSON_SIZE, np.float32)
    wrong, size = np.ones(len(items), np.bool_), 0
    for answer in range(len(taken)):
        for row in range(len(items)):
            if items[row] == taken[answer]:
                wrong[row] = False
                if size < MOST_ANSWERS:
                    rows[size], offsets[size], shares[size] = row, 0, worth[answer]
                    size += 1
    # A large basket counts for more than a small one, but not in proportion.
    shares /= np.sqrt(max(size, 1))
    rivals = order[wrong[order]]
    for row in rivals[:HARD_RIVALS]:
        rows[size], offsets[size] = row, 0
        size += 1
    rest = rivals[HARD_RIVALS:]
    count = min(LESSON_SIZE - size, len(rest))
    for index in range(count):
        rows[size + index] = rest[int((index + draw) * len(rest) / count)]
        offsets[size + index] = np.log(len(rest) / count)
    return rows, offsets, shares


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
