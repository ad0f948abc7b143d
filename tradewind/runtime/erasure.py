"""Takes people out of the embedded log, any number of them in one pass over it."""

from __future__ import annotations

import polars as pl

from tradewind.graph.users import user_key
from tradewind.runtime.node import ERASURE, EVENTS, MERGER, USERS, Node
from tradewind.store.state import State
from tradewind.streams.columns import from_plain, to_plain
from tradewind.streams.log import Log, Record

# The log is searched once for each text. Past a few ids, it is quicker to search for the field's
# name, and so to open every record that is about anybody.
_MOST_IDS_SEARCHED = 8


class Erasures:
    """Gathers requests, and carries them out together."""

    def __init__(self, log: Log, node: Node) -> None:
        self._log, self._node = log, node
        self._until: dict[str, int] = {}  # an id to erase: until when its events are blocked
        self.done = 0

    def add(self, user: str, moment: int) -> None:
        """The user goes together with every id that was merged into them."""
        shard = self._node.shard
        if user in self._until:
            self._until[user] = max(self._until[user], moment)
        elif shard.needs_erasing(user, moment):
            user = shard.resolve(user)
            until = shard.erased_until(user_key(user), moment)
            self._until |= dict.fromkeys([user, *shard.merged_into(user)], until)

    def settle(self, *users: str) -> None:
        """Before a merge, which must not overtake the erasure of one of its users."""
        if not self._until.keys().isdisjoint(users):
            self.carry_out()

    def carry_out(self) -> None:
        if not self._until:
            return
        texts = list(self._until) if len(self._until) <= _MOST_IDS_SEARCHED else ["user"]
        tombstones = [(user_key(user), until) for user, until in self._until.items()]
        self._node.apply(self._log.erase(texts, self._without, ERASURE, {"tombstones": tombstones}))
        self.done += len(tombstones)
        self._until = {}

    def _without(self, record: Record) -> State | None:
        if record.kind == MERGER:
            return None if record.body["user"] in self._until else record.body
        users = record.body["user"][1] if record.kind in (EVENTS, USERS) else []
        if found := self._until.keys() & users:
            rest = from_plain(record.body).filter(~pl.col("user").is_in(list(found)))
            return to_plain(rest) if len(rest) else None
        return record.body
