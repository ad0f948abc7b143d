"""Reads this worker's input partitions, and sends each event to its user's shard.

A backlog is forwarded in step with all other partitions, a day of event time at once. So shards
and the learner see it in nearly the order in which it happened, and memory stays flat.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Collection
from operator import attrgetter

import numpy as np
import polars as pl
from aiokafka import TopicPartition

from tradewind.cluster import bundles
from tradewind.cluster.decoding import read_changes, read_events
from tradewind.cluster.inlet import EPOCH, LIVE, Inlet
from tradewind.cluster.journal import Journal
from tradewind.cluster.ledger import ITEMS, PROGRESS, UNKNOWN_TIME, Round, Source
from tradewind.cluster.outputs import Fault, reject
from tradewind.cluster.site import Site, source_name
from tradewind.graph.batch import DAY
from tradewind.store.state import State
from tradewind.streams.columns import to_plain
from tradewind.streams.kafka.fetching import Fetch, Fetches, Record

WINDOW = DAY  # of event time, that a partition may be ahead of the slowest
SMALLEST_ROUND = 500  # events; a sparse log takes more than a window at once
LARGEST_ROUND = 60_000
MOST_UNAPPLIED = 150_000  # events in the shard topic, over all workers
REFILL_BELOW = 2_000  # waiting rows of one partition

logger = logging.getLogger("tradewind")


class Forwarder:
    def __init__(self, site: Site, journal: Journal) -> None:
        self._site, self._journal, self._ledger = site, journal, journal.ledger
        self.inlets: dict[TopicPartition, Inlet] = {}
        self.last_round = 0  # events
        self._acts: list[pl.DataFrame] = []
        self._entries: list[State] = []

    def assign(self, partitions: Collection[TopicPartition]) -> None:
        """Go on from the journal's position, for a new partition or one that another has passed."""
        inlets = {}
        for partition in sorted(partitions):
            known, held = self._ledger.source(source_name(*partition)), self.inlets.get(partition)
            current = held and held.position >= known.position
            inlets[partition] = held if held and current else Inlet(partition, known)
        self.inlets = inlets

    def wanted(self) -> dict[TopicPartition, int]:
        return {tp: i.offset for tp, i in self.inlets.items() if len(i.due) < REFILL_BELOW}

    @property
    def behind(self) -> bool:
        return any(len(inlet.due) or inlet.unread for inlet in self.inlets.values())

    @property
    def can_forward(self) -> bool:
        waiting = [inlet.due[0] for inlet in self.inlets.values() if len(inlet.due)]
        return bool(waiting) and bool(self._is_due(min(waiting)) or self._is_due(max(waiting)))

    def take(self, fetches: Fetches) -> None:
        events: list[tuple[Inlet, list[Record]]] = []
        rejected: list[Fault] = []
        for partition in self.inlets.keys() & fetches.keys():
            inlet, fetch = self.inlets[partition], fetches[partition]
            self._report_gap(inlet, fetch)
            inlet.advance(fetch)
            if fetch.records and partition.topic == self._site.topics.events:
                events.append((inlet, fetch.records))
            elif fetch.records:
                rejected += [(partition, *fault) for fault in self._take_table(inlet, fetch)]
        if events:
            rejected += self._take_events(events)
        reject(self._site, rejected)

    def forward(self) -> dict[int, int]:
        """Rows are durable in the shard topic before the journal says that they have left.

        Gives the offset after them, for each shard that got some.
        """
        site, released, since = self._site, [], []
        limit, share = self._limit(), LARGEST_ROUND // max(len(self._busy()), 1)
        for inlet in self._busy():
            first = int(inlet.due[0])
            until = np.inf if limit >= 0 and first > time.time() - LIVE else limit
            if (rows := inlet.release(until, share)) is not None:
                released.append(rows)
                since.append(first)
        messages = bundles.encode(self._acts + released, site.shards)
        ends = site.wire.post(site.topics.shards, messages)
        self.last_round = sum(map(len, released))
        rounds = [Round(min(since), self.last_round, ends)] if released else []
        sources = {
            inlet.name: source
            for inlet in self.inlets.values()
            if (source := self._describe(inlet)) != self._ledger.sources.get(inlet.name)
        }
        if rounds or sources:
            progress = {"kind": PROGRESS, "sources": sources, "rounds": rounds}
            self._journal.commit([*self._entries, progress])
        self._acts, self._entries = [], []
        return ends

    def _busy(self) -> list[Inlet]:
        return [inlet for inlet in self.inlets.values() if len(inlet.due)]

    def _describe(self, inlet: Inlet) -> Source:
        if inlet.partition.topic == self._site.topics.events:
            return inlet.describe()
        # At a start, events wait for the catalogue and the profiles.
        return Source(inlet.fetched, None if inlet.started else UNKNOWN_TIME, not inlet.started)

    def _is_due(self, moment: int) -> bool:
        limit = self._limit()
        return limit >= 0 and (moment <= limit or moment > time.time() - LIVE)

    def _limit(self) -> float:
        """The event time up to which rows may go now; negative if none may."""
        ledger, busy = self._ledger, self._busy()
        if not busy or sum(waiting.events for waiting in ledger.rounds) > MOST_UNAPPLIED:
            return -1
        own = {inlet.name: self._describe(inlet) for inlet in self.inlets.values()}
        others = self._site.sources(ledger.sources) - own.keys()
        times = [source.time or UNKNOWN_TIME for source in own.values() if source.behind]
        slowest = min(ledger.watermark(others, behind_only=True), *times)
        if slowest == UNKNOWN_TIME:
            return -1
        if ledger.rounds or min(times) > slowest + WINDOW:
            return slowest + WINDOW
        due = np.sort(np.concatenate([inlet.due[:SMALLEST_ROUND] for inlet in busy]))
        return max(slowest + WINDOW, due[:SMALLEST_ROUND][-1])

    def _take_events(self, fetched: list[tuple[Inlet, list[Record]]]) -> list[Fault]:
        records = [record for _, some in fetched for record in some]
        owner = np.repeat(np.arange(len(fetched)), [len(some) for _, some in fetched])
        offsets = np.fromiter(map(attrgetter("offset"), records), np.int64, len(records))
        events, problems = read_events(records, self._site.intake)
        at = events.get_column("record").to_numpy()
        numbers = np.array([inlet.number for inlet, _ in fetched], np.uint64)
        bases = np.array([inlet.base for inlet, _ in fetched])
        events = self._site.echoes.hide_addresses(events)
        rows = bundles.of_events(events, numbers[owner[at]], bases[owner[at]] + offsets[at])
        cuts = owner[at].searchsorted(np.arange(len(fetched) + 1)).tolist()
        for (inlet, _), start, stop in zip(fetched, cuts, cuts[1:], strict=False):
            if stop > start:
                inlet.hold(rows.slice(start, stop - start))
        return [
            (
                fetched[owner[fault.position]][0].partition,
                int(offsets[fault.position]),
                fault.reason,
            )
            for fault in problems
        ]

    def _take_table(self, inlet: Inlet, fetch: Fetch) -> list[tuple[int, str]]:
        site = self._site
        if inlet.partition.topic == site.topics.users:
            changes = read_changes(fetch.records, "user", site.intake)
            cleared = site.echoes.conceal(pl.Series(changes.deleted, dtype=pl.String)).to_list()
            table = changes.rows.with_columns(site.echoes.conceal(changes.rows["user"]))
            self._acts += bundles.of_profiles(
                table, cleared, site.shards, source=inlet.number, position=inlet.fetched - 1
            )
            return changes.problems
        changes = read_changes(fetch.records, "item", site.intake)
        withdrawn = pl.DataFrame(
            {"item": changes.deleted, "available": [False] * len(changes.deleted)}
        )
        tables = [(changes.hints, False), (changes.rows, True), (withdrawn, True)]
        plain = [(to_plain(table), overwrite) for table, overwrite in tables if len(table)]
        self._entries.append(
            {"kind": ITEMS, "tables": plain, "source": (inlet.name, inlet.fetched)}
        )
        return changes.problems

    def _report_gap(self, inlet: Inlet, fetch: Fetch) -> None:
        if fetch.rewound:
            logger.error("%s has been made anew, and is read again from its start.", inlet.name)
        elif fetch.missed and inlet.fetched % EPOCH:  # a first read starts wherever the topic does
            self._site.meter.report_loss(inlet.name, fetch.missed)
