"""Writes from HTTP or Python. They join the stream at the shard topic or at the journal."""

from __future__ import annotations

import time
from collections.abc import Iterable
from functools import partial

import numpy as np
import polars as pl

from tradewind.cluster import bundles
from tradewind.cluster.forwarder import WINDOW
from tradewind.cluster.journal import Journal
from tradewind.cluster.ledger import BRANDS, ITEMS, PROGRESS, Round
from tradewind.cluster.site import Site
from tradewind.store.state import State
from tradewind.streams.columns import to_plain
from tradewind.streams.schema import IngestReport

PATIENCE = 10.0  # seconds, for a broker and then again for a shard
PIECE = 10_000  # events
TABLE_ROWS = 2_000
_UNCONFIRMED = "It is safe in Kafka but not applied yet, so any duplicates are counted as accepted."


class Writer:
    """For one call."""

    def __init__(self, site: Site, journal: Journal, report: IngestReport) -> None:
        self._site, self._journal, self._report = site, journal, report

    def events(self, chunks: Iterable[pl.DataFrame]) -> None:
        for piece in (piece for chunk in chunks for piece in chunk.iter_slices(PIECE)):
            nowhere = np.full(len(piece), bundles.DIRECT)
            rows = bundles.of_events(self._site.echoes.hide_addresses(piece), nowhere, nowhere)
            ends = self._post([rows])
            first, last = (piece["time"].to_physical()[at] // 1_000_000 for at in (0, -1))
            if last - first > WINDOW:  # keep those days open until every shard has had its part
                rounds = [Round(first, len(piece), ends)]
                self._commit({"kind": PROGRESS, "sources": {}, "rounds": rounds})
            self._await(ends)
            receipts = [self._journal.receipts.get(end, (0, 0)) for end in ends.items()]
            duplicates, skipped = map(sum, zip(*receipts, strict=True))
            counted = IngestReport(len(piece) - duplicates - skipped, duplicates, skipped=skipped)
            if skipped:
                counted.reasons["the user was erased"] = skipped
            self._report.add(counted)

    def items(self, table: pl.DataFrame, overwrite: bool = True) -> None:
        for rows in table.iter_slices(TABLE_ROWS):
            self._commit({"kind": ITEMS, "tables": [(to_plain(rows), overwrite)], "source": None})

    def brands(self, table: pl.DataFrame) -> None:
        for rows in table.iter_slices(TABLE_ROWS):
            self._commit({"kind": BRANDS, "table": to_plain(rows)})

    def users(self, table: pl.DataFrame) -> None:
        origin = {"source": bundles.DIRECT, "position": 0}
        for rows in table.iter_slices(PIECE):
            self._await(self._post(bundles.of_profiles(rows, [], self._site.shards, **origin)))

    def _post(self, rows: list[pl.DataFrame]) -> dict[int, int]:
        site = self._site
        return site.wire.post(site.topics.shards, bundles.encode(rows, site.shards), PATIENCE)

    def _commit(self, entry: State) -> None:
        self._journal.reach(self._journal.append([entry], PATIENCE), PATIENCE)

    def _await(self, ends: dict[int, int]) -> None:
        """Wait for the shards, and for any to which they pass rows on after a merge."""
        if _UNCONFIRMED in self._report.notes:
            return
        journal, deadline = self._journal, time.monotonic() + PATIENCE
        for _ in range(4):
            earlier = journal.relayed
            applied = partial(journal.ledger.has_applied, ends)
            if not journal.wait(applied, deadline - time.monotonic()):
                self._report.notes.append(_UNCONFIRMED)
                return
            with journal.moved:
                ends = journal.relayed
                if ends == earlier and journal.ledger.has_applied(ends):
                    return
