"""Feeds one import to a node, training when it does the most good."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from tradewind.runtime.node import Node
from tradewind.runtime.shard import Keyed

BULK = 20_000  # events; a smaller import is simply applied, and then learned from
LEAD = 0.6  # of a bulk import, from which only the graph network learns
BULK_PACE = 6.0  # how much more of the rest becomes lessons than of a live stream
STAGES = 16  # of the rest; the models train after each
PIECE, SERVING_PIECE = 50_000, 4_000  # events applied at once; requests wait for a piece


class Feeding:
    """The ranker must learn from features like those that it will later be shown.

    So a bulk import first builds the graph and trains the graph network, and only its last part
    gives lessons, which the network has not yet seen.
    """

    def __init__(self, node: Node, total: int, serving: bool = False) -> None:
        self._node, self._total, self._serving = node, total, serving
        self._lead = int(LEAD * total) if total > BULK else 0
        self._stage = max((total - self._lead) // STAGES, BULK // 4)
        self.done = 0

    def pieces(self, chunk: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Cut a chunk, which is in time order. Pass each piece to `apply` before the next."""
        while len(chunk):
            size = self._lead - self.done if self.done < self._lead else self._stage
            size = min(size if self._lead else PIECE, SERVING_PIECE if self._serving else PIECE)
            if size < len(chunk):
                # Keep one moment's events together where that is cheap: they are often one order.
                times = chunk["time"].to_physical()
                whole = times.search_sorted(times[size - 1], side="right")
                size = whole if whole < 1.5 * size else size
            piece, chunk = chunk[:size], chunk[size:]
            yield piece
            self.done += len(piece)
            if self._serving:
                continue
            if self._lead and self.done >= self._lead:
                self._node.learn()
            elif self._lead:
                self._node.watch_market()

    def apply(self, events: Keyed, arrived: float) -> None:
        pace = 0.0 if self.done < self._lead else BULK_PACE if self._lead else 1.0
        self._node.apply_events(events, arrived, pace)

    def finish(self) -> None:
        self._node.recount_audiences()
        if not self._serving:
            self._node.learn()
            self._node.refresh_market()
