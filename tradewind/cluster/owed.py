"""One shard's users who were active since their last list, in the order in which they get one."""

from __future__ import annotations

import time
from collections import OrderedDict, deque

import numpy as np
import polars as pl

from tradewind.cluster.inlet import LIVE
from tradewind.runtime.shard import Keyed
from tradewind.store.state import State

MOST_LIVE = 5_000  # any more join the arrears
BULK = 5_000  # events in one batch, which only catching up brings
OLDEST_EVERY = 8  # lists
CALM_SECONDS = 1.0  # after the last old event, when a backfill is taken to be over
_SCHEMA = pl.Schema({"user": pl.String, "echo": pl.Binary})

Name = tuple[str, bytes | None]  # a stored id, and perhaps a sealed one to publish under as well


class Owed:
    """Live users are served in turn, and one who is active again keeps their place.

    The users of a backlog wait behind them as arrears, latest first, and are kept as columns.
    Some lists always go to the oldest arrears, so that no load keeps anyone waiting for ever.
    """

    def __init__(self, kept: bool) -> None:
        self._kept = kept  # or else scores are not published, and only `recent` is of use
        self._live: OrderedDict[Name, None] = OrderedDict()
        self._arrears: deque[pl.DataFrame] = deque()
        self._in_arrears, self._unchecked = 0, 0  # rows, and those that may be repeats
        self._served = 0
        self.backfilling_until = 0.0
        self.recent: deque[str] = deque(maxlen=20)

    def __len__(self) -> int:
        return len(self._live) + self._in_arrears

    def add(self, events: Keyed, latest: int) -> None:
        if is_old := latest < time.time() - LIVE:
            self.backfilling_until = time.monotonic() + CALM_SECONDS
        users, echoes = map(events.frame.get_column, _SCHEMA)
        self.recent.extend(dict.fromkeys(users.tail(20).to_list()))
        if not self._kept:
            return
        if not is_old and len(users) <= BULK and len(self._live) < MOST_LIVE:
            self._live.update(dict.fromkeys(zip(users.to_list(), echoes.to_list(), strict=True)))
            return
        names = pl.DataFrame([users, echoes])
        if echoes.null_count() == len(names):
            names = names[np.sort(np.unique(events.user, return_index=True)[1])]
        self._defer(names)

    def add_one(self, user: str, echo: bytes | None) -> None:
        if self._kept:
            self._live[user, echo] = None

    def pop(self) -> Name:
        self._served += 1
        oldest = self._served % OLDEST_EVERY == 0
        if self._live and not (oldest and self._arrears):
            return self._live.popitem(last=False)[0]
        if self._unchecked > self._in_arrears / 4:  # so that few are published twice
            self._drop_repeats()
        end = 0 if oldest else -1
        names = self._arrears[end]
        if len(names) == 1:
            del self._arrears[end]
        else:
            self._arrears[end] = names.slice(int(oldest), len(names) - 1)
        self._in_arrears -= 1
        return names.row(end)

    def cancel(self, user: str) -> None:
        for name in [name for name in self._live if name[0] == user]:
            del self._live[name]
        kept = (names.filter(names["user"] != user) for names in self._arrears)
        self._arrears = deque(filter(len, kept))
        self._in_arrears = sum(map(len, self._arrears))
        self.recent = deque((other for other in self.recent if other != user), self.recent.maxlen)

    def state(self) -> State:
        live = pl.DataFrame(list(self._live), _SCHEMA, orient="row")
        names = pl.concat([*self._arrears, live]).to_dict(as_series=False)
        return {"names": names, "recent": list(self.recent)}

    def restore(self, state: State) -> None:
        if self._kept and len(names := pl.DataFrame(state["names"], _SCHEMA)):
            self._defer(names)
        self.recent.extend(state["recent"])

    def _defer(self, names: pl.DataFrame) -> None:
        self._arrears.append(names)
        self._in_arrears += len(names)
        self._unchecked += len(names)
        if self._unchecked > self._in_arrears / 2 + 10_000:
            self._drop_repeats()

    def _drop_repeats(self) -> None:
        names = pl.concat(self._arrears).unique(keep="last", maintain_order=True).rechunk()
        self._arrears, self._in_arrears, self._unchecked = deque([names]), len(names), 0
