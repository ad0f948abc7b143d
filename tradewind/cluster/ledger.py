"""What the journal says of progress. Everyone who reads the journal decides the same."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from tradewind.store.state import State

# The kinds of entry in the journal.
HELLO, OWNER, PROGRESS, DELTA, RECOUNT = "hello", "owner", "progress", "delta", "recount"
NEWS, ITEMS, BRANDS, MERGES = "news", "items", "brands", "merges"

BACKLOG = 5_000  # events or records; whoever has fewer waiting is keeping up
UNKNOWN_TIME = 0  # holds everything back


class Source(NamedTuple):
    """An input partition, as its forwarder last described it."""

    position: int  # all before it is in the shard topic or the journal
    time: int | None  # the event time that it has reached, or None if it is idle
    behind: bool  # more is waiting in it


class Round(NamedTuple):
    """Events that were forwarded together, and are not all applied yet."""

    since: int  # event time
    events: int
    ends: dict[int, int]  # the offset after them, for each shard


UNHEARD = Source(0, UNKNOWN_TIME, True)


class Ledger:
    def __init__(self, shards: int) -> None:
        self.marks = [0] * shards  # the offset up to which each shard's deltas have counted
        self.events, self.users = [0] * shards, [0] * shards
        self.sources: dict[str, Source] = {}
        self.rounds: list[Round] = []
        self.recount = 0  # the offset of the latest request for one

    def admit(self, entry: State, offset: int) -> bool:
        """Note an entry. False if it must not count: it is a replay, or an evicted worker's."""
        kind = entry["kind"]
        if kind == DELTA:
            shard = entry["shard"]
            if entry["start"] != self.marks[shard]:
                return False
            self.marks[shard], self.users[shard] = entry["end"], entry["users"]
            self.events[shard] += entry["events"]
        elif kind == PROGRESS:
            self.sources = self.sources | {
                name: Source(*source)
                for name, source in entry["sources"].items()
                if source[0] >= self.source(name).position
            }
            self.rounds = self.rounds + [Round(*fields) for fields in entry["rounds"]]
        elif kind == ITEMS and entry["source"]:
            name, position = entry["source"]
            if position <= self.source(name).position:
                return False
            self.sources = self.sources | {name: self.source(name)._replace(position=position)}
        elif kind == RECOUNT:
            self.recount = offset
        # Collections are replaced and never changed, so other threads may read them.
        self.rounds = [waiting for waiting in self.rounds if not self.has_applied(waiting.ends)]
        return True

    def source(self, name: str) -> Source:
        return self.sources.get(name, UNHEARD)

    def has_applied(self, ends: dict[int, int]) -> bool:
        return all(self.marks[shard] >= end for shard, end in ends.items())

    def watermark(self, names: Collection[str], *, behind_only: bool = False) -> float:
        """The event time up to which these partitions are applied; infinite if all are idle."""
        times = [
            source.time
            for source in map(self.source, names)
            if source.time is not None and (source.behind or not behind_only)
        ]
        return min([*times, *(waiting.since for waiting in self.rounds), float("inf")])

    def state(self) -> State:
        return {name: getattr(self, name) for name in _FIELDS}

    def restore(self, state: State) -> None:
        self.marks, self.events, self.users = (list(state[name]) for name in _FIELDS[:3])
        self.sources = {name: Source(*source) for name, source in state["sources"].items()}
        self.rounds, self.recount = [Round(*row) for row in state["rounds"]], state["recount"]


_FIELDS = ("marks", "events", "users", "sources", "rounds", "recount")
