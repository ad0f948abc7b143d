"""Orders candidates: a fixed blend of their features, plus a small network's correction."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tradewind.graph.kernel import kernel
from tradewind.models.adam import Weights
from tradewind.models.device import training_device
from tradewind.models.memory import Memory
from tradewind.store.state import State

WIDTHS = (64, 32)
LESSON_SIZE = 40  # candidates kept from one question
BATCH = 48
PASSES = 8
MOST_STEPS = 3_000
REMEMBERED = 20_000
FEWEST_LESSONS = 150  # with fewer, the blend does better than anything learned


class Lessons(NamedTuple):
    """Past questions, each with a sample of its candidates as they stood before the answer."""

    features: np.ndarray  # float16 [lesson, LESSON_SIZE, feature]
    offsets: np.ndarray  # the log of how many candidates each stands for; very low for padding
    rewards: np.ndarray  # above 0 for what the user took

    @classmethod
    def blank(cls, size: int, features: int) -> Lessons:
        return cls(
            np.zeros((size, LESSON_SIZE, features), np.float16),
            np.full((size, LESSON_SIZE), -1e4, np.float32),
            np.zeros((size, LESSON_SIZE), np.float32),
        )


class Ranker(NamedTuple):
    blend: np.ndarray
    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray
    last: np.ndarray

    def score(self, features: np.ndarray) -> np.ndarray:
        return _score(features, *self)


class RankerTrainer:
    def __init__(self, blend: np.ndarray) -> None:
        random, sizes = np.random.default_rng(0), (len(blend), *WIDTHS)
        first, second = (random.normal(0, size**-0.5, (size, out)) for size, out in pairwise(sizes))
        layers = [
            np.zeros(len(blend)),
            first,
            np.zeros(WIDTHS[0]),
            second,
            *np.zeros((2, WIDTHS[1])),
        ]
        self._weights = Weights(dict(zip(Ranker._fields, layers, strict=True)), decay=0.1)
        self._average = dict(self._weights.values)  # of recent steps: steadier than the last one
        self._memory = Memory(Lessons.blank(0, len(blend)), REMEMBERED)
        self._blend = blend
        self._centre, self._scale = np.zeros_like(blend), np.ones_like(blend)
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
        with training_device() as device, self._weights.training(device) as (weights, descend):
            self._standardise(random, min(max(steps / (self.steps + steps), steps / 2_000), 1))
            blend, centre, scale = (
                torch.from_numpy(array).to(device)
                for array in (self._blend, self._centre, self._scale)
            )
            average = [torch.tensor(value, device=device) for value in self._average.values()]
            for _ in range(steps):
                drawn = self._memory.draw(BATCH, 1.3, random)
                features, offsets, rewards = (torch.from_numpy(c).to(device) for c in drawn)
                features = features.flatten(0, 1).float()
                offsets += (features @ blend).view_as(offsets)
                inputs = features.sub_(centre).mul_(scale)
                hidden = torch.addmm(weights["first_bias"], inputs, weights["first"]).relu_()
                hidden = torch.addmm(weights["second_bias"], hidden, weights["second"]).relu_()
                scores = (hidden @ weights["last"] + inputs @ weights["blend"]).view_as(offsets)
                loss = -(torch.log_softmax(scores + offsets, 1) * rewards).sum() / BATCH
                descend(loss, 0.004)
                with torch.no_grad():
                    for mean, weight in zip(average, weights.values(), strict=True):
                        mean.lerp_(weight, max(0.005, 5 / (self.steps + 5)))
            self._average = {n: m.cpu().numpy() for n, m in zip(weights, average, strict=True)}

    def publish(self) -> Ranker:
        """The standardisation is folded into the first layer."""
        learned = Ranker(**self._average)
        first = learned.first * self._scale[:, None]
        return learned._replace(
            blend=self._blend + learned.blend * self._scale,
            first=first,
            first_bias=learned.first_bias - self._centre @ first,
        )

    def state(self) -> State:
        return {
            "weights": self._weights.state(),
            "memory": self._memory.state(),
            "rest": [self._average, self._centre, self._scale, self._owed],
        }

    def restore(self, state: State) -> None:
        self._weights.restore(state["weights"])
        self._memory.restore(state["memory"])
        self._average, self._centre, self._scale, self._owed = state["rest"]

    def _standardise(self, random: np.random.Generator, pace: float) -> None:
        """Follow the features' spread slowly enough for the weights to keep up."""
        lessons = Lessons(*self._memory.draw(64, 1.3, random))
        features = lessons.features[lessons.offsets > -1e3].astype(np.float32)
        self._centre = self._centre + pace * (features.mean(0) - self._centre)
        self._scale = self._scale + pace * (1 / (features.std(0) + 0.5) - self._scale)


@kernel
def _score(
    features: np.ndarray,
    blend: np.ndarray,
    first: np.ndarray,
    first_bias: np.ndarray,
    second: np.ndarray,
    second_bias: np.ndarray,
    last: np.ndarray,
) -> np.ndarray:
    if not len(features):
        return np.zeros(0, np.float32)
    hidden = _rectify(_rectify(features @ first, first_bias) @ second, second_bias)
    return hidden @ last + features @ blend


@kernel
def _rectify(sums: np.ndarray, bias: np.ndarray) -> np.ndarray:
    for row in range(len(sums)):
        for unit in range(len(bias)):
            sums[row, unit] = max(sums[row, unit] + bias[unit], np.float32(0))
    return sums
