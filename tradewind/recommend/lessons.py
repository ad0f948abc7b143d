"""Turns a scored question and what the user really took into a lesson for the ranker."""

from __future__ import annotations

import numpy as np

from tradewind.graph.kernel import brief_kernel, scramble, step
from tradewind.models.ranker import LESSON_SIZE, Lessons
from tradewind.recommend.features import WIDTH
from tradewind.recommend.podium import leaders
from tradewind.recommend.scorer import Scored

QUESTIONS = 3  # the most that one visit poses
MOST_ANSWERS = 12  # in one lesson
HARD_RIVALS = 12  # the highest-scored wrong candidates are always in a lesson


class Notes:
    """What one batch's picked visits have taught."""

    def __init__(self, visits: int) -> None:
        self.accuracy: list[float] = []
        self._room, self._size = Lessons.blank(QUESTIONS * visits, WIDTH), 0

    @property
    def lessons(self) -> Lessons:
        return Lessons(*(column[: self._size] for column in self._room))

    def add_lesson(self, scored: Scored, taken: np.ndarray, worth: np.ndarray, draw: int) -> None:
        features, offsets, rewards = (column[self._size] for column in self._room)
        lesson = features.view(np.uint16), offsets, rewards
        self._size += _sample(*scored[:3], taken, worth, draw % 1024 / 1024, *lesson)


@brief_kernel
def answers(
    visit: np.ndarray, kind_weights: np.ndarray, draw: int
) -> tuple[np.ndarray, np.ndarray]:
    """A visit's items and the worth of each. They are shuffled, as orders often come sorted."""
    taken, worth = np.empty(len(visit), np.int32), np.zeros(len(visit), np.float32)
    size = 0
    for entry in visit:
        place = 0
        while place < size and taken[place] != entry.item:
            place += 1
        if place == size:
            place = scramble(draw + size) % (size + 1)
            taken[size], worth[size] = taken[place], worth[place]
            taken[place], worth[place] = entry.item, 0
            size += 1
        worth[place] = max(worth[place], np.sqrt(kind_weights[entry.kind]))
    return taken[:size], worth[:size]


@brief_kernel
def _sample(
    items: np.ndarray,
    scores: np.ndarray,
    features: np.ndarray,
    taken: np.ndarray,
    worth: np.ndarray,
    draw: float,
    kept: np.ndarray,
    offsets: np.ndarray,
    rewards: np.ndarray,
) -> bool:
    """Keep the answers, their hardest rivals, and an even spread of the other candidates.

    If no candidate was taken there is nothing to put first, and nothing is written.
    """
    rows, left, size = np.empty(LESSON_SIZE, np.int64), np.ones(len(items), np.bool_), 0
    for answer in range(len(taken)):
        for row in range(len(items)):
            if items[row] == taken[answer] and worth[answer] > 0:
                left[row] = False
                if size < MOST_ANSWERS:
                    rows[size], rewards[size] = row, worth[answer]
                    size += 1
    if not size:
        return False
    for index in range(size):  # a large basket counts for more, but not in proportion
        rewards[index] /= np.sqrt(size)
    certain = size + HARD_RIVALS
    for row in leaders(scores, certain):
        if left[row] and size < certain:
            rows[size], left[row] = row, False
            size += 1
    rest = np.flatnonzero(left)
    count = min(LESSON_SIZE - size, len(rest))
    for index in range(count):
        rows[size + index] = rest[int((index + draw) * len(rest) / count)]
    for index in range(size + count):
        offsets[index] = 0 if index < size else np.log(len(rest) / count)
        _halve(features[rows[index]], kept[index])
    return True


@step
def _halve(values: np.ndarray, bits: np.ndarray) -> None:
    """Write modest floats as float16, a type that numba lacks."""
    for index in range(len(values)):
        whole = int(np.float32(values[index]).view(np.int32))
        size = max((whole & 0x7FFFFFFF) - (112 << 23) + (1 << 12), 0) >> 13
        bits[index] = size | (whole >> 16 & 0x8000)
