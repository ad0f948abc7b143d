"""The scores topic: how fast lists go out, and how they are withdrawn."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime

import msgspec
import polars as pl
from aiokafka import TopicPartition

from tradewind.cluster.echo import is_concealed
from tradewind.cluster.lock import YieldingLock
from tradewind.cluster.owed import Owed
from tradewind.cluster.pace import Pace
from tradewind.cluster.site import Site
from tradewind.recommend.lists import Recommendation

TRICKLE, TRICKLE_SECONDS, TRICKLE_SHARE = 12, 0.25, 0.02  # lists, how often, and their cost
TURN_SECONDS = 0.05  # of scoring, before the stream is looked at again

Recommend = Callable[[str], list[Recommendation] | None]


class Publisher:
    def __init__(self, site: Site, recommend: Recommend, lock: YieldingLock) -> None:
        self._site, self._recommend, self._lock = site, recommend, lock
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
        waiting.rotate(self._site.meter.scores)  # or short turns would favour the first shards
        moment, records = datetime.now(UTC), []
        while waiting and most > 0 and time.monotonic() < deadline:
            self._lock.let_others_pass()
            owed, most = waiting.popleft(), most - 1
            user, echo = owed.pop()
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
