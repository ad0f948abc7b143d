"""Embedded mode: one shard and the learner in one process, changed only by the log's records."""

from __future__ import annotations

import threading
from collections import deque

import numpy as np

from tradewind.graph.catalogue import Change
from tradewind.runtime.delta import Delta
from tradewind.runtime.learner import Learner
from tradewind.runtime.replica import Replica
from tradewind.runtime.shard import Keyed
from tradewind.settings import Settings
from tradewind.store.state import State
from tradewind.streams.columns import events_from_plain, from_plain
from tradewind.streams.log import Record

# The kinds of record in the log. ITEM_HINTS are rows found in event files; they only fill gaps.
KINDS = ("events", "items", "item_hints", "brands", "users", "merge", "erasure", "fingerprints")
EVENTS, ITEMS, ITEM_HINTS, BRANDS, USERS, MERGER, ERASURE, FINGERPRINTS = KINDS
MOST_WAITING = 200_000  # events in deltas; past it, the writer waits for the learner


class Node:
    """One thread writes, one (which may be the same) learns, and any number read."""

    def __init__(self, settings: Settings) -> None:
        self.replica = Replica(settings)
        self.shard = self.replica.new_shard()
        self.learner = Learner(self.replica)
        self.learning = threading.RLock()  # guards the learner
        self._waiting: deque[Delta] = deque()
        self._waiting_events = 0
        self._queued_until = 0  # the clock as of the latest delta

    def apply(self, record: Record) -> Change | None:
        if record.kind == EVENTS:
            self.apply_events(Keyed.of(events_from_plain(record.body)), record.arrived)
            return None
        body, catalogue, change = record.body, self.replica.catalogue, None
        with self.replica.lock:
            if record.kind in (ITEMS, ITEM_HINTS):
                rows = from_plain(body).iter_rows(named=True)
                change = catalogue.put_items(rows, overwrite=record.kind == ITEMS)
                self.learner.note_change(change)
                if change.folded:
                    self.shard.rename_items(change.folded)
            elif record.kind == BRANDS:
                catalogue.put_brands(from_plain(body).iter_rows(named=True))
            elif record.kind == USERS:
                self.shard.put_users(from_plain(body))
            elif record.kind == FINGERPRINTS:
                self.shard.fingerprints.add(np.frombuffer(body["keys"], "<u8"), record.arrived)
            elif record.kind == MERGER:
                self.shard.adopt(body["into"], self.shard.release(body["user"], body["into"]))
            else:
                for key, until in body["tombstones"]:
                    self.shard.forget(key, until)
                    self.replica.graph.erase(key)
        if record.kind == ERASURE:
            with self.learning:
                self._absorb()
                for key, _ in body["tombstones"]:
                    self.learner.erase(key)
        return change

    def apply_events(self, events: Keyed, arrived: float, pace: float = 1.0) -> None:
        replica = self.replica
        self.shard.remember(events, arrived)
        found = replica.catalogue.look_up(events.frame)
        if found.news:
            with replica.lock:
                self.learner.note_change(replica.catalogue.note(found.news))
            found = replica.catalogue.look_up(events.frame)
        with replica.lock:
            applied = self.shard.apply(events, found)
        self._waiting.append(replica.teach(self.shard, applied, follow=True, pace=pace))
        self._queued_until = replica.graph.clock.now
        self._waiting_events += len(applied.user)
        if self._waiting_events > MOST_WAITING:
            self.watch_market()

    def watch_market(self) -> None:
        """Hand the waiting deltas to the learner, and test the days that have closed."""
        with self.learning:
            now = self._queued_until  # read first, as the writer may be adding more
            self._absorb()
            self.learner.monitor.close_days(now)

    def learn(self, most_steps: int = 1 << 30) -> bool:
        """Bring the models up to date, as far as the limit allows. Says if they changed."""
        with self.learning:
            self.watch_market()
            if changed := self.learner.train(most_steps):
                self.replica.use(self.learner.model)
        return changed

    def recount_audiences(self) -> None:
        """For the writer: redo the brands' audiences if a late catalogue has changed enough."""
        if self.learner.wants_recount:
            with self.learning:
                self._absorb()
                self.learner.replace_audience([self.shard.recount()])

    def refresh_market(self) -> None:
        with self.learning:
            self.learner.monitor.refresh()

    def state(self) -> State:
        """Call, and use the result, while holding `learning` and with no write under way."""
        self._absorb()
        with self.replica.lock:
            self.replica.graph.follow_catalogue()  # here, where no request can see it half done
            self.shard.expire(self.replica.graph.clock)
        return {name: getattr(self, name).state() for name in _PARTS}

    def restore(self, state: State) -> None:
        for name in _PARTS:
            getattr(self, name).restore(state[name])
        self.replica.use(self.learner.model)

    def _absorb(self) -> None:
        self._waiting_events = 0
        while self._waiting:
            self.learner.absorb(self._waiting.popleft())


_PARTS = ("replica", "shard", "learner")
