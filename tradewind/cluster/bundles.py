"""The shard topic's messages: rows of events and acts, as compressed Arrow columns."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from tradewind.graph.users import user_key, user_keys
from tradewind.store.state import pack
from tradewind.streams.columns import to_plain
from tradewind.streams.kafka.parts import compress, decompress
from tradewind.streams.schema import EVENT_SCHEMA, FORGET, MERGE

# Acts, besides MERGE and FORGET. A merge ends in an ADOPT; an erasure DROPs each merged id.
ADOPT, DROP, PROFILES = "adopt", "drop", "profiles"
DIRECT = 0  # the source of rows that came through no topic, and so are never sent again

SCHEMA = pl.Schema(
    dict(EVENT_SCHEMA)
    | {
        "fingerprint": pl.UInt64,
        "key": pl.UInt64,  # of the user; it chooses the shard
        "echo": pl.Binary,  # a sealed id under which to publish scores
        "act": pl.String,  # null for an event
        "cargo": pl.Binary,  # an act's packed state
        "source": pl.UInt64,  # the partition that the row was read from
        "position": pl.Int64,  # and where in it
    }
)
_NULLS = {name: pl.Series(name, [None], dtype) for name, dtype in SCHEMA.items()}


def source_number(name: str) -> int:
    return xxh3_64_intdigest(name.encode())


def of_events(events: pl.DataFrame, source: np.ndarray, position: np.ndarray) -> pl.DataFrame:
    """Rows for checked events whose addresses are hidden."""
    kind = events.get_column("type")
    added = [
        pl.Series("key", user_keys(events.get_column("user").to_list())),
        pl.Series("source", source, pl.UInt64),
        pl.Series("position", position, pl.Int64),
    ]
    if (is_act := (kind == MERGE) | (kind == FORGET)).any():
        added.append(kind.set(~is_act, None).alias("act"))
    return _complete(events.hstack(added))


def of_act(act: str, user: str, cargo: dict[str, Any], **fields: Any) -> pl.DataFrame:
    row = {"act": act, "user": user, "key": user_key(user), "cargo": pack(cargo)} | fields
    return _complete(pl.DataFrame([pl.Series(name, [row[name]], SCHEMA[name]) for name in row]))


def of_profiles(
    table: pl.DataFrame, cleared: Sequence[str], shards: int, **fields: Any
) -> list[pl.DataFrame]:
    """An act for each shard, with its users' profiles and the users whose profiles are deleted."""
    homes, cleared_homes = (user_keys(ids) % shards for ids in (table["user"].to_list(), cleared))
    acts = []
    for shard in np.union1d(homes, cleared_homes):
        rows = table[np.flatnonzero(homes == shard)]
        gone = [cleared[at] for at in np.flatnonzero(cleared_homes == shard).tolist()]
        cargo = {"table": to_plain(rows), "cleared": gone}
        acts.append(of_act(PROFILES, gone[0] if gone else rows["user"][0], cargo, **fields))
    return acts


def encode(rows: Sequence[pl.DataFrame], shards: int) -> dict[int, bytes]:
    """One message for each shard that has rows. With an act among them, they keep their order."""
    if not rows:
        return {}
    joined = pl.concat(rows)
    given = pl.DataFrame([c for c in joined.get_columns() if c.null_count() < len(c)]).rechunk()
    homes, messages = given.get_column("key").to_numpy() % shards, {}
    # A shard applies events in time order, which is cheaper to make once for all of them.
    times = homes if "act" in given else given.get_column("time").to_physical().to_numpy()
    given = given[np.lexsort((times, homes))]
    numbers, counts = np.unique(homes, return_counts=True)
    for shard, count, end in np.column_stack(
        [numbers.astype(int), counts, counts.cumsum()]
    ).tolist():
        # The newer layout of text would carry other shards' rows along in shared buffers.
        given.slice(end - count, count).write_ipc_stream(
            buffer := io.BytesIO(), compat_level=pl.CompatLevel.oldest()
        )
        messages[shard] = compress(buffer.getvalue())
    return messages


def decode(message: bytes) -> pl.DataFrame:
    return _complete(pl.read_ipc_stream(decompress(message)))


def _complete(rows: pl.DataFrame) -> pl.DataFrame:
    given = {column.name: column for column in rows.get_columns()}
    return pl.DataFrame(
        [
            given[n] if n in given else null.new_from_index(0, len(rows))
            for n, null in _NULLS.items()
        ]
    )
