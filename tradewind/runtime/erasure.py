"""Takes a person out of the embedded log."""

from __future__ import annotations

import polars as pl

from tradewind.graph.users import user_key
from tradewind.runtime.node import ERASURE, EVENTS, MERGER, USERS
from tradewind.runtime.shard import Shard
from tradewind.store.state import State
from tradewind.streams.columns import from_plain, to_plain
from tradewind.streams.log import Log, Record


def erase_from_log(log: Log, shard: Shard, user: str, time: int) -> Record:
    """Remove the user's rows, under any id that was merged into them, and log their tombstones."""
    user = shard.resolve(user)
    names = [user, *shard.merged_into(user)]
    until = shard.erased_until(user_key(user), time)

    def without_them(record: Record) -> State | None:
        if record.kind == MERGER:
            return None if record.body["user"] in names else record.body
        if record.kind in (EVENTS, USERS):
            rest = from_plain(record.body).filter(~pl.col("user").is_in(names))
            return to_plain(rest) if len(rest) else None
        return record.body

    tombstones = [(user_key(name), until) for name in names]
    return log.erase(names, without_them, ERASURE, {"tombstones": tombstones})
