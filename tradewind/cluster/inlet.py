"""One input partition, between its fetches and the moment when its rows are forwarded."""

from __future__ import annotations

import time

import numpy as np
import polars as pl
from aiokafka import TopicPartition
from numpy.lib.stride_tricks import sliding_window_view

from tradewind.cluster.bundles import source_number
from tradewind.cluster.ledger import UNKNOWN_TIME, Source
from tradewind.cluster.site import source_name
from tradewind.graph.batch import HOUR
from tradewind.streams.kafka.fetching import Fetch

# A position is an offset, plus this for each time that the topic was deleted and made again.
EPOCH = 1 << 44
LIVE = HOUR  # an event this recent waits for no backlog
IDLE_SECONDS = 1.0
VOTES = 9  # neighbouring events, whose median time no stray one can move


class Inlet:
    def __init__(self, partition: TopicPartition, known: Source) -> None:
        self.partition, self.name = partition, source_name(*partition)
        self.number = source_number(self.name)
        self.fetched = known.position
        self.end: int | None = None
        self.due = np.zeros(0, np.int64)  # the event time at which each waiting row goes
        self._waiting = pl.DataFrame()
        self._time, self._active = known.time or UNKNOWN_TIME, 0.0
        self.started = False  # has been read to its end once

    @property
    def offset(self) -> int:
        return self.fetched % EPOCH

    @property
    def position(self) -> int:
        """Where another worker would have to go on."""
        return int(self._waiting["position"][0]) if len(self.due) else self.fetched

    @property
    def base(self) -> int:
        return self.fetched - self.offset

    @property
    def lag(self) -> int:
        return max((self.end or 0) - self.position % EPOCH, 0)

    @property
    def unread(self) -> bool:
        return self.end is None or self.end > self.offset

    def advance(self, fetch: Fetch) -> None:
        self.fetched = self.base + EPOCH * fetch.rewound + fetch.next
        self.end = fetch.end
        self.started |= not self.unread

    def hold(self, rows: pl.DataFrame) -> None:
        self._waiting = pl.concat([self._waiting, rows]) if len(self.due) else rows
        times = self._waiting.get_column("time").to_physical().to_numpy() // 1_000_000
        if len(times) >= VOTES:
            medians = np.sort(sliding_window_view(times, VOTES))[:, VOTES // 2]
            times = np.pad(medians, VOTES // 2, "edge")
        # Live events among history take its time, or they would hurry all that follows them.
        times = np.where(
            times > time.time() - LIVE, np.minimum.accumulate(times[::-1])[::-1], times
        )
        self.due = np.maximum.accumulate(times.clip(UNKNOWN_TIME + 1))

    def release(self, until: float, most: int) -> pl.DataFrame | None:
        """The rows that are due by an event time, in whole records."""
        if not (count := min(int(self.due.searchsorted(until, "right")), most)):
            return None
        positions = self._waiting.get_column("position").to_numpy()
        count = int(positions.searchsorted(positions[count - 1], "right"))
        rows, self._waiting = self._waiting.head(count), self._waiting.slice(count)
        self._time, self.due = int(self.due[count - 1]), self.due[count:]
        self._active = time.monotonic()
        return rows

    def describe(self) -> Source:
        if len(self.due):
            return Source(self.position, int(self.due[0]), True)
        # Its producer may be only a moment from sending more of the same day.
        busy = self.unread or time.monotonic() < self._active + IDLE_SECONDS
        return Source(self.fetched, self._time if busy else None, self.unread)
