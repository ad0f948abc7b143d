"""The scores topic: who is owed a list, how fast lists go out, and how they are withdrawn."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime

import msgspec
import numpy as np
import polars as pl
from aiokafka import TopicPartition

from tradewind.cluster.echo import is_concealed
from tradewind.cluster.site import Site
from tradewind.graph.batch import HOUR
from tradewind.recommend.lists import Recommendation
from tradewind.runtime.shard import Keyed
from tradewind.store.state import State

MOST_FRESH = 2_000  # users of one shard; any more wait as columns
TRICKLE = 100  # lists a second, while a backlog or old events are being read
CALM_SECONDS = 1.0  # after the last old event, when a backfill is taken to be over
TURN_SECONDS = 0.05  # of scoring, before the stream is looked at again
_SCHEMA = pl.Schema({"user": pl.String, "echo": pl.Binary})

Name = tuple[str, bytes | None]  # a stored id, and perhaps a sealed one to publish under as well
Recommend = Callable[[str], list[Recommendation] | None]


class Owed:
    """One shard's users who were active since their last list. Each is there about once."""

    def __init__(self) -> None:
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
        if len(self._fresh) + len(names) <= MOST_FRESH:
            self._fresh.update(dict.fromkeys(names.rows()))
            return
        self._spill()
        self._older.append(names)
        if len(self) > 2 * self._distinct + 50_000:
            self._drop_repeats()

    def add_one(self, user: str, echo: bytes | None) -> None:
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
        self._older = [names] if len(names) else []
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
        self._allowance, self._since = 0.0, time.monotonic()
        self.in_a_hurry = False  # more is owed, and nothing holds it back

    def publish(self, debts: Collection[Owed], behind: bool) -> None:
        now, waiting = time.monotonic(), deque(filter(len, debts))
        self._allowance = min(self._allowance + (now - self._since) * TRICKLE, TRICKLE)
        self._since = now
        calm = not behind and all(now > owed.backfilling_until for owed in debts)
        moment, records = datetime.now(UTC), []
        while waiting and (calm or self._allowance >= 1) and time.monotonic() < now + TURN_SECONDS:
            owed = waiting.popleft()
            user, echo = owed.pop(thorough=calm)
            self._allowance -= not calm
            items = self._recommend(user) if self._site.settings.scores_k else None
            names = [] if is_concealed(user) else [user]
            names += [self._site.echoes.unseal(echo)] if echo else []
            for name in names if items is not None else ():
                score = {"user": name, "time": moment, "items": items}
                records.append((name.encode(), msgspec.json.encode(score)))
            if len(owed):
                waiting.append(owed)
        self.in_a_hurry = calm and bool(waiting)
        self._site.wire.publish(self._site.topics.scores, records)
        self._site.meter.scores += len(records)


def withdraw(site: Site, names: Iterable[str]) -> None:
    site.wire.publish(site.topics.scores, ((name.encode(), None) for name in names))


def sweep(site: Site, erased: Collection[str]) -> None:
    """Withdraw the scores of erased addresses, however they were spelt.

    No address is kept, so the only way to find those keys is to read the topic and hash each.
    """
    topic, found = site.topics.scores, set()
    wanted = {TopicPartition(topic, number): 0 for number in range(site.partitions[topic])}
    ends: dict[TopicPartition, int] = {}
    with site.wire.reader(topic, range(len(wanted))) as poll:
        while wanted:
            for partition, fetch in poll(wanted, 0.1).items():
                keys = {record.key for record in fetch.records if record.key and record.value}
                names = pl.Series([key.decode(errors="replace") for key in keys], dtype=pl.String)
                found.update(names.filter(site.echoes.conceal(names).is_in(list(erased))))
                wanted[partition] = fetch.next
                if fetch.next >= ends.setdefault(partition, fetch.end):
                    del wanted[partition]
    withdraw(site, found)
