"""A shard under Kafka. Its state depends only on how far its partition has been read.

So a new owner rebuilds it from any checkpoint, in silence up to the journal's mark, and what it
says from there on is what the old owner would have said.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from aiokafka import TopicPartition

from tradewind.cluster import bundles
from tradewind.cluster.journal import Journal
from tradewind.cluster.ledger import DELTA, NEWS
from tradewind.cluster.owed import Owed
from tradewind.cluster.pace import Pace
from tradewind.cluster.people import Effects, People
from tradewind.cluster.site import Site, source_name
from tradewind.errors import StoreError
from tradewind.graph.catalogue import FOLDED
from tradewind.runtime.delta import Delta
from tradewind.runtime.shard import Keyed
from tradewind.store.state import State, pack
from tradewind.streams.kafka.fetching import Fetch, Record
from tradewind.streams.kafka.parts import Assembler
from tradewind.streams.schema import FORGET


@dataclass
class Outcome(Effects):
    """All that a stretch of the partition has to tell others."""

    deltas: list[Delta] = field(default_factory=list)
    receipts: list[tuple[int, int, int]] = field(default_factory=list)
    events: int = 0


class Host:
    def __init__(self, number: int, site: Site, journal: Journal) -> None:
        self.number, self._site, self._journal = number, site, journal
        self.partition, self._name = TopicPartition(site.topics.shards, number), f"shard-{number}"
        self._replica = journal.replica
        self.shard, self.owed = self._replica.new_shard(), Owed(site.settings.scores_k > 0)
        source = bundles.source_number(source_name(*self.partition))
        self.people = People(self.shard, self.owed, journal, site.echoes, source)
        self.offset, self.end = 0, 0
        self._goal: int | None = None  # the partition's end when this worker took it over
        self._highest: dict[int, int] = {}  # the position of the last row taken from each source
        self._assembler = Assembler()
        self._saved, self._recounted, self._folds = 0, 0, 0
        self._saving, self._counting = Pace(site.settings.checkpoint_seconds), Pace(0, 0.02, True)
        self._gone = 0
        self._damaged = bool(site.checkpoints.latest(self._name))
        if saved := site.checkpoints.load_if_sound(self._name):
            self._restore(saved)

    @property
    def mark(self) -> int:
        return self._journal.ledger.marks[self.number]

    @property
    def ready(self) -> bool:
        return self._goal is not None and self.offset >= self._goal

    def take(self, fetch: Fetch) -> tuple[int, Outcome] | None:
        """Apply a fetch. Gives the offset from which it is new, and its outcome from there."""
        if fetch.rewound or (fetch.missed and self._damaged):
            raise StoreError(
                f"Shard {self.number} cannot be rebuilt from {self.partition.topic} and the "
                f"checkpoint in {self._site.checkpoints.path}. Restore that folder from a backup."
            )
        if fetch.missed:
            self._site.meter.report_loss(source_name(*self.partition), fetch.missed)
        self._damaged &= not fetch.records
        mark, outcome = self.mark, Outcome(live=True)
        known = sum(record.offset < mark for record in fetch.records)
        self._apply(fetch.records[:known], Outcome(live=False))
        self._apply(fetch.records[known:], outcome)
        start, self.offset, self.end = max(self.offset, mark), fetch.next, fetch.end
        self._goal = max(fetch.end, mark) if self._goal is None else self._goal
        return (start, outcome) if self.offset > start else None

    def entry(self, start: int, outcome: Outcome, relayed: dict[int, int]) -> State:
        """The journal's entry for an outcome, once its rows for other shards are durable."""
        users = self.shard.users
        if self._counting.due or outcome.erased or outcome.relays:
            with self._counting:  # it looks at every user
                self._gone = users.count - len(users)
        return {
            "kind": DELTA,
            "shard": self.number,
            "start": start,
            "end": self.offset,
            "events": outcome.events,
            "users": users.count - self._gone,
            "clock": self._replica.graph.clock.now,
            "links": [delta.links for delta in outcome.deltas],
            # Packed apart, because only the learner opens it.
            "training": [pack(delta.state() | {"links": [None] * 3}) for delta in outcome.deltas],
            "erased": outcome.erased,
            "receipts": outcome.receipts,
            "relayed": relayed,
        }

    def tidy(self) -> None:
        """Between rounds: follow the catalogue, answer the learner, and save when it is time."""
        if self._folds != self._journal.folds:
            self._fold_items()
        if self.ready and self._recounted < (asked := self._journal.ledger.recount):
            with self._replica.lock:
                counted: State = {"audiences": self.shard.recount()}
            counted["journal"] = self._journal.settled_offset()
            self._site.checkpoints.save(f"recount-{self.number}", asked, counted)
            self._recounted = asked
        if self._saving.due:
            with self._saving:
                self.save()

    def save(self) -> None:
        """Only what the journal has accepted, or a delta could be lost with this process."""
        if not self._saved < self.offset <= self.mark:
            return
        with self._replica.lock:
            self.shard.expire(self._replica.graph.clock)
        self._gone = 0
        saved = {name: getattr(self, name).state() for name in _PARTS}
        saved |= {name: getattr(self, name) for name in _PLAIN}
        saved["journal"] = self._journal.settled_offset()
        if self._site.checkpoints.save(self._name, self.offset, saved):
            self._saved = self.offset

    def _restore(self, saved: State) -> None:
        self._journal.reach(saved["journal"])  # which numbers the items in the histories
        for name in _PARTS:
            getattr(self, name).restore(saved[name])
        for name in _PLAIN:
            setattr(self, name, saved[name])
        self._saved, self._damaged = self.offset, False
        self._fold_items()

    def _fold_items(self) -> None:
        catalogue = self._replica.catalogue
        with self._replica.lock:
            self._folds, items = self._journal.folds, catalogue.items
            if folded := np.flatnonzero(catalogue.standing == FOLDED).tolist():
                self.shard.rename_items({item: items.find(items.names[item]) for item in folded})

    def _apply(self, records: Sequence[Record], outcome: Outcome) -> None:
        """Events are applied together, but never across an act, however the fetches were cut."""
        events: list[pl.DataFrame] = []
        for rows in self._fresh_rows(records):
            if rows.get_column("act").null_count() == len(rows):
                events.append(rows)
                continue
            cuts = ((rows["act"] == FORGET).arg_true() + 1).to_list()
            for start, stop in zip([0, *cuts], [*cuts, len(rows)], strict=True):
                part = rows[start:stop]
                is_event = part["act"].is_null()
                self._apply_events([*events, part.filter(is_event)], records, outcome)
                self.people.act(part.filter(~is_event), outcome)
                events = []
        self._apply_events(events, records, outcome)

    def _fresh_rows(self, records: Sequence[Record]) -> Iterator[pl.DataFrame]:
        """Each message's rows, less those that a replay or an evicted worker has sent again."""
        for record in records:
            if not (message := self._assembler.add(record.offset, record.value)):
                continue
            rows = bundles.decode(message)
            sources, positions = (rows.get_column(n).to_numpy() for n in ("source", "position"))
            fresh = np.ones(len(rows), bool)
            for source in set(np.unique(sources).tolist()) - {bundles.DIRECT}:
                own, highest = sources == np.uint64(source), self._highest.get(source, -1)
                fresh[own] = positions[own] > highest
                self._highest[source] = max(highest, int(positions[own].max()))
            rows = rows.hstack([pl.Series("message", np.full(len(rows), record.offset))])
            yield rows if fresh.all() else rows[np.flatnonzero(fresh)]

    def _apply_events(
        self, parts: list[pl.DataFrame], records: Sequence[Record], outcome: Outcome
    ) -> None:
        if not any(map(len, parts)):
            return
        shard, replica, given = self.shard, self._replica, Keyed.of(pl.concat(parts))
        events, report = shard.screen(given)
        if report.accepted < len(given.user):
            outcome.receipts += self._receipts(given, events)
            self._site.meter.duplicates += report.duplicates * outcome.live
        shard.remember(events, records[-1].timestamp / 1_000)
        events = self.people.pass_on(events, outcome)
        if not len(events.user):
            return
        times = events.frame.get_column("time").to_physical().to_numpy()
        if (times[1:] < times[:-1]).any():
            events = events.take(np.argsort(times, kind="stable"))
        with replica.lock:
            found = replica.catalogue.look_up(events.frame)
        if found.news:
            self._journal.commit([{"kind": NEWS, "news": found.news}])
        with replica.lock:
            found = replica.catalogue.look_up(events.frame) if found.news else found
            applied = shard.apply(events, found)
        self.owed.add(events, int(times.max()) // 1_000_000)
        if outcome.live:
            outcome.deltas.append(replica.teach(shard, applied, follow=False))
            outcome.events += len(times)

    def _receipts(self, given: Keyed, kept: Keyed) -> Iterator[tuple[int, int, int]]:
        """The duplicates and the erased events in each message whose writer is waiting."""
        messages, survivors = given.frame["message"].to_numpy(), kept.frame["message"].to_numpy()
        for offset in np.unique(messages[given.frame["source"].to_numpy() == bundles.DIRECT]):
            rows = np.flatnonzero(messages == offset)
            if dropped := len(rows) - int((survivors == offset).sum()):
                skipped = self.shard.screen(given.take(rows))[1].skipped
                yield int(offset) + 1, dropped - skipped, skipped


_PARTS = ("shard", "owed", "people", "_assembler")
_PLAIN = ("offset", "_highest", "_recounted")
