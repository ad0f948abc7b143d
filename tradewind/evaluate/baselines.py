"""What a shop would show with no recommender."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import chain, islice

import numpy as np
import polars as pl

from tradewind.graph.batch import DAY
from tradewind.graph.vocabulary import Vocabulary

HALF_LIFE = 7 * DAY
RANKED = 2_000  # best sellers kept in order


class Baselines:
    """Both rank what is in the column `target`."""

    def __init__(self, watched: Collection[str]) -> None:
        self._watched = pl.Series(list(watched), dtype=pl.String).implode()
        self._targets, self._time = Vocabulary(), 0
        self._sales: np.ndarray = np.zeros(0)
        self._best: list[str] = []
        self.taken: dict[str, Counter[str]] = defaultdict(Counter)

    def learn(self, events: pl.DataFrame) -> None:
        if not len(events):
            return
        numbers = [self._targets.add(target) for target in events["target"]]
        times = events["time"].dt.epoch("s").to_numpy()
        sales = np.bincount(numbers, 0.5 ** ((times[-1] - times) / HALF_LIFE), len(self._targets))
        sales[: len(self._sales)] += self._sales * 0.5 ** ((times[-1] - self._time) / HALF_LIFE)
        self._sales, self._time = sales, times[-1]
        top = np.argpartition(-sales, min(RANKED, len(sales) - 1))[:RANKED]
        self._best = [self._targets.names[n] for n in top[np.argsort(-sales[top])].tolist()]
        watched = events.filter(pl.col("user").is_in(self._watched))
        for user, target in watched.select("user", "target").iter_rows():
            self.taken[user][target] += 1

    @property
    def catalogue_size(self) -> int:
        return len(self._targets)

    def best_sellers(self, barred: Collection[str], k: int) -> list[str]:
        return list(islice((target for target in self._best if target not in barred), k))

    def buy_again(self, user: str, barred: Collection[str], k: int) -> list[str]:
        """The user's most frequent items, the newest first among equals, then best sellers."""
        taken = self.taken[user]
        own = sorted(taken, key=taken.__getitem__)[::-1]
        others = (target for target in self._best if target not in taken)
        return list(islice((t for t in chain(own, others) if t not in barred), k))
