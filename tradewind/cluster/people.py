"""Merges, erasures and profiles, when the ids concerned may live on different shards.

An id's rows always go to the id's own shard. After a merge, that shard passes them on.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from tradewind.cluster import bundles
from tradewind.cluster.bundles import ADOPT, DROP, PROFILES
from tradewind.cluster.echo import Echoes, is_concealed
from tradewind.cluster.journal import Journal
from tradewind.cluster.ledger import MERGES
from tradewind.cluster.owed import Owed
from tradewind.graph.users import user_key, user_keys
from tradewind.runtime.shard import Keyed, Shard
from tradewind.store.state import State, unpack
from tradewind.streams.columns import from_plain, to_plain
from tradewind.streams.schema import FORGET, MERGE

Row = dict[str, Any]


@dataclass
class Effects:
    live: bool  # or else others have heard it all before
    relays: list[pl.DataFrame] = field(default_factory=list)  # rows for other shards
    erased: list[int] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)  # ids whose scores are to be deleted


class People:
    def __init__(
        self, shard: Shard, owed: Owed, journal: Journal, echoes: Echoes, source: int
    ) -> None:
        self._shard, self._owed, self._journal, self._echoes = shard, owed, journal, echoes
        self._source, self._lock = source, journal.replica.lock
        self._adopted: dict[int, list[str]] = {}  # the ids that were merged into each user
        self.unswept: set[str] = set()  # erased addresses, whose scores may have any spelling

    def pass_on(self, events: Keyed, effects: Effects) -> Keyed:
        """Relay the events of merged ids, and give back the others."""
        aliases = self._shard.aliases
        if not aliases or not (merged := aliases.keys() & events.user.tolist()):
            return events
        leaves = np.isin(events.user, np.fromiter(merged, np.uint64))
        rows = events.frame[np.flatnonzero(leaves)]
        names = rows["user"].unique().to_list()
        users = rows["user"].replace(names, [aliases[user_key(name)] for name in names])
        echoes = {name: self._echo(name) for name in names}
        echo = pl.Series(list(map(echoes.get, rows["user"].to_list())), dtype=pl.Binary)
        relayed = rows.with_columns(
            users,
            key=user_keys(users.to_list()),
            echo=rows["echo"].fill_null(echo),
            id=pl.lit(None, pl.String),  # repeats were left out here
            fingerprint=pl.lit(None, pl.UInt64),
            source=pl.lit(self._source, pl.UInt64),
            position="message",
        )
        effects.relays.append(relayed.drop("message"))
        return events.take(np.flatnonzero(~leaves))

    def act(self, acts: pl.DataFrame, effects: Effects) -> None:
        rows = acts.with_columns(pl.col("time").to_physical()).to_dicts()
        pairs = [(row["key"], user_key(row["into"])) for row in rows if self._may_merge(row)]
        if pairs and effects.live:
            self._journal.commit([{"kind": MERGES, "pairs": pairs}])
        for row in rows:
            act, cargo = row["act"], unpack(row["cargo"]) if row["cargo"] else {}
            if act in (FORGET, ADOPT) and (into := self._shard.aliases.get(row["key"])):
                self._send(act, into, cargo, row, effects)
            elif act == MERGE:
                self._release(row, effects)
            elif act == ADOPT:
                self._adopt(row, cargo, effects)
            elif act == FORGET and self._shard.needs_erasing(row["user"], row["time"]):
                self._erase(row, self._shard.erased_until(row["key"], row["time"]), effects)
            elif act == DROP:
                self._erase(row, cargo["until"], effects)
            elif act == PROFILES:
                self._put_profiles(row, cargo, effects)

    def state(self) -> State:
        return {"adopted": self._adopted, "unswept": list(self.unswept)}

    def restore(self, state: State) -> None:
        self._adopted, self.unswept = state["adopted"], set(state["unswept"])

    def _may_merge(self, row: Row) -> bool:
        return (
            row["act"] == MERGE
            and row["key"] not in self._shard.aliases
            and not self._shard.is_erased(row["user"], row["time"])
        )

    def _release(self, row: Row, effects: Effects) -> None:
        """Only the journal can tell whether merges on two shards would form a circle."""
        user, into = row["user"], row["into"]
        if self._may_merge(row) and self._journal.aliases.get(row["key"]) == user_key(into):
            with self._lock:
                parcel = self._shard.release(user, into)
            self._owed.cancel(user)
            names = [user, *self._adopted.pop(row["key"], [])]
            cargo = {"parcel": parcel, "names": names, "journal": self._journal.settled_offset()}
            self._send(ADOPT, into, cargo, row | {"echo": row["echo"] or self._echo(user)}, effects)

    def _adopt(self, row: Row, cargo: State, effects: Effects) -> None:
        if self._shard.is_erased(row["user"], row["time"]):  # while the parcel was on its way
            self._drop(cargo["names"], self._shard.tombstones[row["key"]], row, effects)
            return
        self._journal.reach(cargo["journal"])  # which numbers the parcel's items
        with self._lock:
            self._shard.adopt(row["user"], cargo["parcel"])
        self._adopted.setdefault(row["key"], []).extend(cargo["names"])
        self._owed.add_one(row["user"], row["echo"])

    def _erase(self, row: Row, until: int, effects: Effects) -> None:
        user, key = row["user"], row["key"]
        with self._lock:
            self._shard.forget(key, until)
        self._owed.cancel(user)
        effects.erased.append(key)
        if row["echo"]:
            effects.withdrawn.append(self._echoes.unseal(row["echo"]))
        if is_concealed(user):
            self.unswept.add(user)
        else:
            effects.withdrawn.append(user)
        self._drop(self._adopted.pop(key, []), until, row, effects)

    def _drop(self, names: list[str], until: int, row: Row, effects: Effects) -> None:
        for name in names:
            self._send(DROP, name, {"until": until}, row | {"echo": None}, effects)

    def _put_profiles(self, row: Row, cargo: State, effects: Effects) -> None:
        shard, table = self._shard, from_plain(cargo["table"])
        if len(table) and shard.aliases:
            intos = list(map(shard.aliases.get, user_keys(table["user"].to_list()).tolist()))
            for at, into in enumerate(intos):
                if into:
                    moved = to_plain(table[at].with_columns(user=pl.lit(into)))
                    self._send(PROFILES, into, {"table": moved, "cleared": []}, row, effects)
            table = table.filter(pl.Series(intos, dtype=pl.String).is_null())
        with self._lock:
            if len(table):
                shard.put_users(shard.screen_users(table))
            for user in cargo["cleared"]:
                shard.clear_profile(user)

    def _send(self, act: str, user: str, cargo: State, cause: Row, effects: Effects) -> None:
        origin = {"source": self._source, "position": cause["message"]}
        relay = bundles.of_act(act, user, cargo, time=cause["time"], echo=cause["echo"], **origin)
        effects.relays.append(relay)

    def _echo(self, user: str) -> bytes | None:
        return None if is_concealed(user) else self._echoes.seal(user)
