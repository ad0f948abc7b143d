"""Embedding tables that grow with the catalogue and learn only in the rows that a step touches."""

from __future__ import annotations

import numpy as np

from tradewind.graph.kernel import flat_kernel, grown, kernel, step
from tradewind.store.state import State

DIMENSIONS = 64
CAUTION = 3e-3  # keeps a row from taking a full step on the evidence of one link


class Table:
    """Rows learn by Adagrad with a fading memory, so an old row can still follow a change."""

    def __init__(self, rate: float) -> None:
        self.vectors = np.zeros((0, DIMENSIONS), np.float32)
        self._squares = np.zeros(0, np.float32)
        self._rate = rate

    def reserve(self, rows: int) -> None:
        self.vectors, self._squares = grown(self.vectors, rows), grown(self._squares, rows)

    def start_rows(self, rows: np.ndarray, random: np.random.Generator) -> None:
        """A row is zero until it first trains, so traits alone describe an unseen item."""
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
    _exchange(vectors, traits, sums, False)
    return sums


@flat_kernel
def shorten(vectors: np.ndarray, factors: np.ndarray) -> None:
    """Scale each vector to a length below 1, so that one with little evidence stays short."""
    for row in range(len(vectors)):
        factors[row] = 1 / np.sqrt(1 + dot(vectors[row], vectors[row]))
        for axis in range(vectors.shape[1]):
            vectors[row, axis] *= factors[row]


@flat_kernel
def unshorten_gradients(gradients: np.ndarray, shortened: np.ndarray, factors: np.ndarray) -> None:
    """The backward pass of `shorten`."""
    for row in range(len(gradients)):
        along = dot(gradients[row], shortened[row])
        for axis in range(gradients.shape[1]):
            gradients[row, axis] = factors[row] * (
                gradients[row, axis] - along * shortened[row, axis]
            )


@kernel
def _spread(traits: np.ndarray, gradients: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    place, rows = np.zeros(size, np.int32), np.zeros(traits.size + 1, np.int32)
    renumbered, count = np.zeros_like(traits), 1
    for row in range(len(traits)):
        for column in range(traits.shape[1]):
            trait = traits[row, column]
            if 0 < trait < size and not place[trait]:
                place[trait], rows[count] = count, trait
                count += 1
            renumbered[row, column] = place[trait] if trait < size else 0
    sums = np.zeros((count, DIMENSIONS), np.float32)
    _exchange(sums, renumbered, gradients, True)
    return rows[1:count], sums[1:]


@step
def _exchange(by_trait: np.ndarray, traits: np.ndarray, by_row: np.ndarray, back: bool) -> None:
    """Add each trait's vector to its rows' vectors, or each row's back to its traits'."""
    for row in range(len(traits)):
        count = 0
        for trait in traits[row]:
            count += trait > 0
        share = np.float32(1 / np.sqrt(max(count, 1)))
        for trait in traits[row]:
            if 0 < trait < len(by_trait):
                if back:
                    add_scaled(by_trait[trait], by_row[row], share)
                else:
                    add_scaled(by_row[row], by_trait[trait], share)


@step
def add_scaled(total: np.ndarray, vector: np.ndarray, factor: np.float32) -> None:
    for axis in range(len(total)):
        total[axis] += factor * vector[axis]


@step
def dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    """Over the length of `second`."""
    total = np.float32(0)
    for axis in range(len(second)):
        total += first[axis] * second[axis]
    return total


@flat_kernel
def _step(
    vectors: np.ndarray, squares: np.ndarray, rows: np.ndarray, gradients: np.ndarray, rate: float
) -> None:
    for index, row in enumerate(rows):
        squares[row] = 0.998 * squares[row] + dot(gradients[index], gradients[index]) + 1e-12
        size = np.float32(rate / np.sqrt(squares[row] + CAUTION))
        add_scaled(vectors[row], gradients[index], -size)
