"""Embeds the brands, groups them into submarkets and finds their neighbours, on a budget."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.index.vectors import VectorIndex
from tradewind.market.audience import SHARED, Audiences
from tradewind.models.autoencoder import Autoencoder
from tradewind.models.device import one_blas_thread
from tradewind.models.kmeans import OnlineKMeans, unit
from tradewind.store.state import State

LANDMARKS = 1_024  # the largest brands, by whose audiences every brand is described
NEIGHBOURS_KEPT = 100
FULL_STEPS, LEAST_STEPS = 160, 8
# Training is due when this share of all visits is new, after this many market days.
DUE = ((0.5, 0), (0.15, 1), (0.03, 7), (0.0, 28))
NOTABLE = 50  # customers, at which a new brand should be on the map


class Embedding(NamedTuple):
    """Arrays by row; the rows are in order of audience, largest first."""

    version: int
    brands: np.ndarray
    vectors: np.ndarray
    submarkets: np.ndarray
    neighbours: np.ndarray  # rows, the nearest first
    similarities: np.ndarray
    shared: np.ndarray  # customers in common with each neighbour
    together: np.ndarray  # whether the two are often in one basket
    # By brand.
    customers: np.ndarray
    companions: np.ndarray

    @classmethod
    def empty(cls) -> Embedding:
        row, table = np.zeros(0, np.int32), np.zeros((0, 0), np.int32)
        return cls(0, row, table.astype(np.float32), row, table, table, table, table, row, table)


class Atlas:
    def __init__(self, dimensions: int) -> None:
        self.autoencoder, self.kmeans = Autoencoder(dimensions), OnlineKMeans()
        self.embedding = Embedding.empty()
        self.trained_on, self.trained_day = 0, 0  # visits, and market days

    def update(self, audiences: Audiences, day: int) -> bool:
        """Train if enough is new, and say whether it did."""
        visits, slots = audiences.visits, len(audiences.brands)
        if not slots or visits == self.trained_on:
            return False
        news, days = 1 - self.trained_on / visits, day - self.trained_day
        # One more brand is much of a small market, however few its visits.
        unplaced = audiences.brands[~audiences.placed[audiences.brands]]
        notable = news > 1e-4 and (audiences.customers[unplaced] >= NOTABLE).any()
        news = max(news, len(unplaced) / slots)
        if not (
            notable
            or len(unplaced) > slots / 25
            or any(news >= share and days >= wait for share, wait in DUE)
        ):
            return False
        order = np.lexsort((audiences.brands, -audiences.customers[audiences.brands]))
        landmarks = order[:LANDMARKS]
        rows = audiences.profiles(landmarks)[order]
        rows = (rows - rows[:LANDMARKS].mean(0)) * np.float32(len(landmarks) ** 0.5)
        # A few brands are soon learned, and so is the little that a few visits can say.
        full = FULL_STEPS * min(len(landmarks) / 256, visits / 20_000, 1)
        steps = max(round(full * news**1.5), LEAST_STEPS)
        with one_blas_thread():
            self.autoencoder.learn(rows[: 2 * LANDMARKS], audiences.brands[landmarks], steps)
            codes = self.autoencoder.encode(rows)
            self.embedding = self._embed(unit(codes - codes[:LANDMARKS].mean(0)), order, audiences)
        self.trained_on, self.trained_day = visits, day
        audiences.placed = audiences.slot_of >= 0
        return True

    def follow_tail(self, audiences: Audiences) -> None:
        """Place the brands that have no row by their latest companions, with no training."""
        customers, companions = audiences.customers.copy(), audiences.companions.copy()
        self.embedding = self.embedding._replace(customers=customers, companions=companions)

    def state(self) -> State:
        return {
            "autoencoder": self.autoencoder.state(),
            "kmeans": self.kmeans.state(),
            "embedding": list(self.embedding),
            "trained": [self.trained_on, self.trained_day],
        }

    def restore(self, state: State) -> None:
        self.autoencoder.restore(state["autoencoder"])
        self.kmeans.restore(state["kmeans"])
        self.embedding = Embedding(*state["embedding"])
        self.trained_on, self.trained_day = state["trained"]

    def _embed(self, vectors: np.ndarray, slots: np.ndarray, audiences: Audiences) -> Embedding:
        brands, count = audiences.brands[slots], len(slots)
        previous = np.full(max(len(audiences.slot_of), len(self.embedding.customers)), -1)
        previous[self.embedding.brands] = self.embedding.submarkets
        submarkets = self.kmeans.update(vectors, previous[brands])

        found, similarities = VectorIndex(vectors).search_many(vectors, NEIGHBOURS_KEPT + 1)
        others = np.argsort(found == np.arange(count)[:, None], axis=1, kind="stable")[:, :-1]
        found, similarities = (np.take_along_axis(a, others, 1) for a in (found, similarities))
        together = audiences.basket_lift(slots[found][np.argsort(slots)])[slots] > 1.5
        return Embedding(
            self.embedding.version + 1,
            brands,
            vectors,
            submarkets,
            found.astype(np.int32),
            similarities,
            audiences.pairs[slots[:, None], slots[found], SHARED].astype(np.int32),
            together,
            audiences.customers.copy(),
            audiences.companions.copy(),
        )
