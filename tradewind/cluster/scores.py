"""The scores topic: who is owed a list, how fast lists go out, and how they are withdrawn."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime

import msgspec
import numpy as np
import polars as pl
from aiokafka import TopicPartition

from tradewind.cluster.echo import is_concealed
from tradewind.cluster.pace import Pace
from tradewind.cluster.site import Site
from tradewind.graph.batch import HOUR
from tradewind.recommend.lists import Recommendation
from tradewind.runtime.shard import Keyed
from tradewind.store.state import State

MOST_FRESH = 2_000  # users of one shard; any more wait as columns
TRICKLE, TRICKLE_SECONDS, TRICKLE_SHARE = 12, 0.25, 0.02  # lists, how often, and their cost
CALM_SECONDS = 1.0  # after the last old event, when a backfill is taken to be over
TURN_SECONDS = 0.05  # of scoring, before the stream is looked at again
_SCHEMA = pl.Schema({"user": pl.String, "echo": pl.Binary})

Name = tuple[str, bytes | None]  # a stored id, and perhaps a sealed one to publish under as well
Recommend = Callable[[str], list[Recommendation] | None]


class Owed:
    """One shard's users who were active since their last list. Each is there about once."""

    def __init__(self, kept: bool) -> None:
        self._kept = kept  # or else scores are not published, and only `recent` is of use
        self._fresh: dict[Name, None] = {}
        self._older: list[pl.DataFrame] = []
        self._distinct = 0  # rows in `_older` when its repeats were last dropped
        self.backfilling_until = 0.0
        self.recent: deque[str] = deque(maxlen=20)

    def __len__(self) -> int:
        return len(self._fresh) + sum(map(len, self._older))

    def add(self, events: Keyed, latest: int) -> None:
        if latest < time.time() - HOUR:
            self.backfilling_until = time.monotonic() + CALM_SECONDS
        names = pl.DataFrame([events.frame.get_column(name) for name in _SCHEMA])
        if names.get_column("echo").null_count() == len(names):
            names = names[np.sort(np.unique(events.user, return_index=True)[1])]
        self.recent.extend(names.get_column("user").tail(20))
        if not self._kept:
            return
        if len(self._fresh) + len(names) <= MOST_FRESH:
            active = dict.fromkeys(names.rows())
            for name in active.keys() & self._fresh.keys():  # so that they move to the end
                del self._fresh[name]
            self._fresh |= active
            return
        self._spill()
        self._older.append(names)
        if len(self) > 2 * self._distinct + 50_000:
            self._drop_repeats()

    def add_one(self, user: str, echo: bytes | None) -> None:
        if self._kept:
            self._fresh[user, echo] = None

    def pop(self, thorough: bool) -> Name:
        """The latest. Being thorough costs time, and saves publishing a user twice."""
        if thorough and len(self._older) > 1:
            self._spill()
            self._drop_repeats()
        if not self._fresh:
            last = self._older.pop()
            self._fresh = dict.fromkeys(last.tail(MOST_FRESH // 2).rows())
            if len(rest := last.head(-(MOST_FRESH // 2))):
                self._older.append(rest)
        return self._fresh.popitem()[0]

    def cancel(self, user: str) -> None:
        self._fresh = {name: None for name in self._fresh if name[0] != user}
        kept = (names.filter(names["user"] != user) for names in self._older)
        self._older = [names for names in kept if len(names)]
        self.recent = deque((other for other in self.recent if other != user), self.recent.maxlen)

    def state(self) -> State:
        names = pl.concat([*self._older, self._fresh_frame()])
        return {"names": names.to_dict(as_series=False), "recent": list(self.recent)}

    def restore(self, state: State) -> None:
        names = pl.DataFrame(state["names"], _SCHEMA)
        self._older = [names] if len(names) and self._kept else []
        self.recent.extend(state["recent"])

    def _fresh_frame(self) -> pl.DataFrame:
        return pl.DataFrame(list(self._fresh), _SCHEMA, orient="row")

    def _spill(self) -> None:
        if self._fresh:
            self._older.append(self._fresh_frame())
            self._fresh = {}

    def _drop_repeats(self) -> None:
        self._older = [pl.concat(self._older).unique(keep="last", maintain_order=True).rechunk()]
        self._distinct = len(self._older[0])


class Publisher:
    def __init__(self, site: Site, recommend: Recommend) -> None:
        self._site, self._recommend = site, recommend
        self._trickle = Pace(TRICKLE_SECONDS, TRICKLE_SHARE, at_once=True)
        self.in_a_hurry = False  # more is owed, and nothing holds it back

    def publish(self, debts: Collection[Owed], behind: bool) -> None:
        """During a backlog or a backfill, most lists would be out of date at once, so few go."""
        calm = not behind and all(time.monotonic() > owed.backfilling_until for owed in debts)
        records = []
        if calm:
            records = self._score(debts, math.inf)
        elif self._trickle.due and any(debts):
            with self._trickle:
                records = self._score(debts, TRICKLE)
        self.in_a_hurry = calm and any(debts)
        self._site.wire.publish(self._site.topics.scores, records)
        self._site.meter.scores += len(records)

    def _score(self, debts: Collection[Owed], most: float) -> list[tuple[bytes, bytes]]:
        waiting, deadline = deque(filter(len, debts)), time.monotonic() + TURN_SECONDS
        moment, records = datetime.now(UTC), []
        while waiting and most > 0 and time.monotonic() < deadline:
            owed, most = waiting.popleft(), most - 1
            user, echo = owed.pop(thorough=most == math.inf)
            if len(owed):
                waiting.append(owed)
            if (items := self._recommend(user)) is None:
                continue
            names = [] if is_concealed(user) else [user]
            for name in names + ([self._site.echoes.unseal(echo)] if echo else []):
                score = {"user": name, "time": moment, "items": items}
                records.append((name.encode(), msgspec.json.encode(score)))
        return records


def withdraw(site: Site, names: Iterable[str]) -> None:
    site.wire.publish(site.topics.scores, ((name.encode(), None) for name in names))


def sweep(site: Site, erased: Collection[str]) -> None:
    """Withdraw the scores of erased addresses, however they were spelt.

    No address is kept, so the only way to find those keys is to read the topic and hash each.
    """
    topic, found = site.topics.scores, set[str]()
    wanted = {TopicPartition(topic, number): 0 for number in range(site.partitions[topic])}
    ends: dict[TopicPartition, int] = {}
    with site.wire.reader(wanted) as poll:
        while wanted:
            for partition, fetch in poll(wanted, 0.1).items():
                keys = {record.key for record in fetch.records if record.key and record.value}
                names = pl.Series([key.decode(errors="replace") for key in keys], dtype=pl.String)
                found.update(names.filter(site.echoes.conceal(names).is_in(list(erased))))
                wanted[partition] = fetch.next
                if fetch.next >= ends.setdefault(partition, fetch.end):
                    del wanted[partition]
    withdraw(site, found)
