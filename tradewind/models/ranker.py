"""Orders candidates: a fixed blend of their features, plus a small network's correction."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tradewind.graph.kernel import brief_kernel, step
from tradewind.models.adam import Weights
from tradewind.models.device import half_precision, training_device
from tradewind.models.memory import Memory
from tradewind.models.tables import dot
from tradewind.store.state import State

WIDTHS = (64, 32)
LESSON_SIZE = 40  # candidates kept from one question
PADDING = -1e4
ROWS_AT_ONCE = 40
BATCH = 48
RATE = 0.004
RECENCY = 1.3  # see Memory.draw
PASSES = 7
MOST_STEPS = 3_000
REMEMBERED = 20_000
FEWEST_LESSONS = 150  # with fewer, the blend does better than anything learned


class Lessons(NamedTuple):
    """Past questions, each with a sample of its candidates as they stood before the answer."""

    features: np.ndarray  # float16 [lesson, LESSON_SIZE, feature]
    offsets: np.ndarray  # the log of how many candidates each stands for, or PADDING
    rewards: np.ndarray  # above 0 for what the user took

    @classmethod
    def blank(cls, size: int, features: int) -> Lessons:
        return cls(
            np.zeros((size, LESSON_SIZE, features), np.float16),
            np.full((size, LESSON_SIZE), PADDING, np.float32),
            np.zeros((size, LESSON_SIZE), np.float32),
        )


class Ranker(NamedTuple):
    blend: np.ndarray
    # The range of each feature in training. Beyond it a network's output is arbitrary.
    low: np.ndarray
    high: np.ndarray
    direct: np.ndarray
    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray
    last: np.ndarray

    def score(self, features: np.ndarray) -> np.ndarray:
        return _score(features, *self) if len(features) else np.zeros(0, np.float32)


class RankerTrainer:
    def __init__(self, blend: np.ndarray) -> None:
        random, sizes = np.random.default_rng(0), (len(blend), *WIDTHS)
        first, second = (random.normal(0, size**-0.5, (size, out)) for size, out in pairwise(sizes))
        self._weights = Weights(
            {
                "direct": np.zeros(len(blend)),
                "first": first,
                "first_bias": np.zeros(WIDTHS[0]),
                "second": second,
                "second_bias": np.zeros(WIDTHS[1]),
                "last": np.zeros(WIDTHS[1]),
            }
        )
        self._average = dict(self._weights.values)  # of recent steps: steadier than the last one
        self._memory = Memory(Lessons.blank(0, len(blend)), REMEMBERED)
        self._blend = blend
        self._spread = np.zeros((4, len(blend)), np.float32)  # low, high, centre and scale
        self._owed = 0.0

    @property
    def steps(self) -> int:
        return self._weights.steps

    @property
    def owed(self) -> float:
        return self._owed if len(self._memory) >= FEWEST_LESSONS else 0

    def absorb(self, lessons: Lessons) -> None:
        self._memory.add(lessons)
        self._owed = min(self._owed + len(lessons.rewards) * PASSES / BATCH, MOST_STEPS)

    def train(self, steps: int) -> None:
        import torch

        self._owed -= steps
        random = np.random.default_rng(self.steps)
        self._follow_spread(random, min(max(steps / (self.steps + steps), steps / 2_000), 1))
        # The fewer the lessons, the closer the network is held to the blend.
        decay = min(1_500 / len(self._memory), 4)
        with training_device() as device, self._weights.training(device) as (weights, descend):
            blend = torch.tensor(self._blend, device=device)
            centre, scale = torch.tensor(self._spread[2:], device=device)
            average = [torch.tensor(value, device=device) for value in self._average.values()]
            for _ in range(steps):
                drawn = self._memory.draw(BATCH, RECENCY, random)
                features, offsets, rewards = (torch.from_numpy(c).to(device) for c in drawn)
                features = features.flatten(0, 1).float()
                layers = _standardising(weights, centre, scale)
                with half_precision(device):
                    hidden = torch.addmm(layers["first_bias"], features, layers["first"]).relu_()
                    hidden = torch.addmm(layers["second_bias"], hidden, layers["second"]).relu_()
                scores = hidden.float() @ layers["last"] + features @ (layers["direct"] + blend)
                chances = torch.log_softmax(scores.view_as(offsets) + offsets, 1)
                descend(-(chances * rewards).sum() / BATCH, RATE, decay)
                with torch.no_grad():
                    for mean, weight in zip(average, weights.values(), strict=True):
                        mean.lerp_(weight, max(0.005, 5 / (self.steps + 5)))
            self._average = {n: m.cpu().numpy() for n, m in zip(weights, average, strict=True)}

    def publish(self) -> Ranker:
        low, high, centre, scale = self._spread
        return Ranker(self._blend, low, high, **_standardising(self._average, centre, scale))

    def state(self) -> State:
        return {
            "weights": self._weights.state(),
            "memory": self._memory.state(),
            "average": self._average,
            "spread": self._spread,
            "owed": self._owed,
        }

    def restore(self, state: State) -> None:
        self._weights.restore(state["weights"])
        self._memory.restore(state["memory"])
        self._average, self._spread, self._owed = state["average"], state["spread"], state["owed"]

    def _follow_spread(self, random: np.random.Generator, pace: float) -> None:
        """Slowly enough for the weights to keep up."""
        lessons = Lessons(*self._memory.draw(128, RECENCY, random))
        features = lessons.features[lessons.offsets > PADDING].astype(np.float32)
        seen = features.min(0), features.max(0), features.mean(0), 1 / (features.std(0) + 0.5)
        spread = self._spread + np.float32(pace) * (np.stack(seen) - self._spread)
        spread[0], spread[1] = np.minimum(spread[0], seen[0]), np.maximum(spread[1], seen[1])
        self._spread = spread


def _standardising(weights: dict[str, Any], centre: Any, scale: Any) -> dict[str, Any]:
    """Weights for standardised features, made to take raw ones. For tensors or arrays."""
    first = weights["first"] * scale[:, None]
    bias = weights["first_bias"] - centre @ first
    return weights | {"direct": weights["direct"] * scale, "first": first, "first_bias": bias}


@brief_kernel
def _score(
    features: np.ndarray,
    blend: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    direct: np.ndarray,
    first: np.ndarray,
    first_bias: np.ndarray,
    second: np.ndarray,
    second_bias: np.ndarray,
    last: np.ndarray,
) -> np.ndarray:
    inputs, scores = np.empty_like(features), np.empty(len(features), np.float32)
    _clamp(features, low, high, inputs)
    # BLAS would share a larger product among threads, which then spin and slow everything else.
    for start in range(0, len(features), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        hidden = inputs[rows] @ first
        _rectify(hidden, first_bias)
        hidden = hidden @ second
        _rectify(hidden, second_bias)
        _sum_up(scores[rows], features[rows], blend, inputs[rows], direct, hidden, last)
    return scores


@step
def _clamp(features: np.ndarray, low: np.ndarray, high: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(features)):
        for column in range(len(low)):
            value = features[row, column]
            value = value if value > low[column] else low[column]
            out[row, column] = value if value < high[column] else high[column]


@step
def _rectify(sums: np.ndarray, bias: np.ndarray) -> None:
    for row in range(len(sums)):
        for unit in range(len(bias)):
            value = sums[row, unit] + bias[unit]
            sums[row, unit] = value if value > 0 else np.float32(0)


@step
def _sum_up(
    scores: np.ndarray,
    features: np.ndarray,
    blend: np.ndarray,
    inputs: np.ndarray,
    direct: np.ndarray,
    hidden: np.ndarray,
    last: np.ndarray,
) -> None:
    for row in range(len(scores)):
        scores[row] = dot(features[row], blend) + dot(inputs[row], direct) + dot(hidden[row], last)
