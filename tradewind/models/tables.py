"""Embedding tables that grow with the catalogue and learn only in the rows that a step touches."""

from __future__ import annotations

import numpy as np

from tradewind.graph.kernel import grown, kernel
from tradewind.store.state import State

DIMENSIONS = 64


class Table:
    """Rows learn by Adagrad with a fading memory, so an old row can still follow a change."""

    def __init__(self, rate: float) -> None:
        self.vectors = np.zeros((0, DIMENSIONS), np.float32)
        self._squares = np.zeros(0, np.float32)
        self._rate = rate

    def reserve(self, rows: int) -> None:
        self.vectors, self._squares = grown(self.vectors, rows), grown(self._squares, rows)

    def start_rows(self, rows: np.ndarray, random: np.random.Generator) -> None:
        """A row stays zero until it first trains, so an unseen item is described by traits alone."""
        rows = rows[self._squares[rows] == 0]
        self.vectors[rows] = random.standard_normal((len(rows), DIMENSIONS), np.float32) * 0.02

    def learn(self, rows: np.ndarray, gradients: np.ndarray) -> None:
        _step(self.vectors, self._squares, rows, gradients, self._rate)

    def learn_traits(self, traits: np.ndarray, gradients: np.ndarray) -> None:
        """The backward pass of `sum_traits`."""
        self.learn(*_spread(traits, gradients, len(self.vectors)))

    def state(self) -> State:
        return {"vectors": self.vectors, "squares": self._squares}

    def restore(self, state: State) -> None:
        self.vectors, self._squares = state["vectors"], state["squares"]


@kernel
def sum_traits(vectors: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """A vector for each row of traits. Trait 0, and any that the table lacks, adds nothing."""
    sums = np.zeros((len(traits), DIMENSIONS), np.float32)
    for row in range(len(traits)):
        share = _share(traits[row])
        for trait in traits[row]:
            if 0 < trait < len(vectors):
                for axis in range(DIMENSIONS):
                    sums[row, axis] += share * vectors[trait, axis]
    return sums


@kernel
def _share(traits: np.ndarray) -> np.float32:
    return np.float32(1 / np.sqrt(max(np.count_nonzero(traits), 1)))


@kernel
def _spread(traits: np.ndarray, gradients: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    place = np.full(size, -1, np.int32)
    rows = np.empty(min(traits.size, size), np.int32)
    sums = np.zeros((len(rows), DIMENSIONS), np.float32)
    count = 0
    for row in range(len(traits)):
        share = _share(traits[row])
        for trait in traits[row]:
            if 0 < trait < size:
                if place[trait] < 0:
                    place[trait], rows[count] = count, trait
                    count += 1
                total, gradient = sums[place[trait]], gradients[row]
                for axis in range(DIMENSIONS):
                    total[axis] += share * gradient[axis]
    return rows[:count], sums[:count]


@kernel
def _step(
    vectors: np.ndarray, squares: np.ndarray, rows: np.ndarray, gradients: np.ndarray, rate: float
) -> None:
    for index, row in enumerate(rows):
        vector, gradient = vectors[row], gradients[index]
        square = np.float32(0)
        for axis in range(DIMENSIONS):
            square += gradient[axis] ** 2
        squares[row] = 0.998 * squares[row] + square + 1e-12
        size = np.float32(rate / np.sqrt(squares[row] + 1e-6))
        for axis in range(DIMENSIONS):
            vector[axis] -= size * gradient[axis]
