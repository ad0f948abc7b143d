"""One shard's histories wired straight to a monitor, with no log to write or ranker to train."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from tradewind.graph.batch import DAY, Batch
from tradewind.graph.catalogue import Catalogue
from tradewind.graph.clock import Clock
from tradewind.graph.history import Histories
from tradewind.graph.links import record
from tradewind.graph.users import Users, user_keys
from tradewind.market.monitor import Monitor
from tradewind.market.options import MarketOptions
from tradewind.market.results import STRUCTURAL, Alert
from tradewind.market.tally import tally

BATCH = 50_000


class Rig:
    def __init__(self, options: MarketOptions | None = None) -> None:
        self.options, self.catalogue = options or MarketOptions(), Catalogue()
        self.users, self.histories, self.clock = Users(), Histories(), Clock()
        self.monitor = Monitor(self.catalogue, self.options)

    def batches(self, events: pl.DataFrame, size: int = BATCH) -> Iterator[Batch]:
        absent = {"item", "brand", "region"} - set(events.columns)
        events = events.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
        for part in events.iter_slices(size):
            if (found := self.catalogue.look_up(part)).news:
                self.catalogue.note(found.news)
                found = self.catalogue.look_up(part)
            user = self.users.add(user_keys(part["user"].to_list()))
            self.histories.add_users(self.users.count)
            yield Batch(
                user,
                found.item,
                part["time"].dt.epoch("s").to_numpy().astype(np.uint32),
                found.kind,
                self.catalogue.kind_weights[found.kind],
                found.region,
                np.zeros(len(part), np.uint32),
                *np.full((3, len(part)), np.nan, np.float32),
                np.zeros(len(part), bool),
            )

    def write(self, batch: Batch) -> None:
        links = record(self.users, self.histories, batch, self.catalogue.kind_weights)
        self.clock.advance(batch.time, np.ascontiguousarray(links.events["opens_visit"]))

    def feed(self, events: pl.DataFrame, size: int = BATCH) -> Rig:
        for batch in self.batches(events, size):
            self.monitor.absorb(tally(self.histories, batch, self.catalogue, self.options))
            self.write(batch)
            self.monitor.close_days(self.clock.now)
        return self

    def close_today(self) -> None:
        self.monitor.close_days(self.clock.now + DAY)

    def structural(self) -> list[Alert]:
        return [alert for alert in self.monitor.view.alerts() if alert.kind in STRUCTURAL]
