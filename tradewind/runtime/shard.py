"""A shard owns a set of users: their histories, the ids that they have used, and their aliases."""

from __future__ import annotations

import time
from typing import NamedTuple

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from tradewind.graph.batch import DAY, IMPRESSION, Batch
from tradewind.graph.catalogue import Catalogue, Lookup
from tradewind.graph.clock import Clock, age_of
from tradewind.graph.history import Histories
from tradewind.graph.kernel import grown, kernel
from tradewind.graph.links import Links, record
from tradewind.graph.seen import SeenKeys
from tradewind.graph.traits import USER_TRAITS, user_trait
from tradewind.graph.users import (
    GONE,
    KNOWN,
    VISITOR,
    Users,
    member_of,
    traits_of,
    user_key,
    user_keys,
)
from tradewind.market.options import MarketOptions
from tradewind.market.tally import recount, tally
from tradewind.recommend.outcomes import tally_outcomes
from tradewind.recommend.scorer import Customer
from tradewind.store.state import State
from tradewind.streams.schema import IngestReport

ID_DAYS = 7
VISITOR_DAYS = 30


class Keyed(NamedTuple):
    """Checked events, with the hashes by which a shard knows them. 0 stands for 'has none'."""

    frame: pl.DataFrame
    user: np.ndarray
    id: np.ndarray
    fingerprint: np.ndarray

    @classmethod
    def of(cls, frame: pl.DataFrame) -> Keyed:
        prints = frame.get_column("fingerprint", default=None)
        keys = frame.get_column("key", default=None)  # a forwarder has hashed the users already
        return cls(
            frame,
            user_keys(frame["user"].to_list()) if keys is None else keys.to_numpy(writable=True),
            _hashes(frame.get_column("id")),
            np.zeros(len(frame), np.uint64) if prints is None else prints.fill_null(0).to_numpy(),
        )

    @property
    def seconds(self) -> np.ndarray:
        return self.frame.get_column("time").to_physical().to_numpy() // 1_000_000

    def where(self, kept: np.ndarray) -> Keyed:
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def take(self, rows: np.ndarray | slice) -> Keyed:
        return Keyed(self.frame[rows], self.user[rows], self.id[rows], self.fingerprint[rows])


class Applied(NamedTuple):
    """What one batch did to a shard."""

    user: np.ndarray  # the row of each link's user
    links: Links
    tally: State
    outcomes: np.ndarray


class Shard:
    def __init__(self, catalogue: Catalogue, market: MarketOptions, holdout: float) -> None:
        self._catalogue, self._market, self._holdout = catalogue, market, holdout
        self.users, self.histories = Users(), Histories()
        self.events = 0
        self.aliases: dict[int, str] = {}  # a merged user's key: the user who remains
        self.tombstones: dict[int, int] = {}  # an erased user's key: until when, in microseconds
        self._alias_names: dict[int, str] = {}  # so that erasure can find their events too
        self._profile_columns: list[str] = []
        self._ids, self.fingerprints = SeenKeys(ID_DAYS), SeenKeys(None)

    def customer(self, row: int) -> Customer:
        """What is known of the user in that row; nothing for row -1."""
        if row < 0:
            return Customer()
        traits = traits_of(self.users.rows, self.users.traits, row)
        key, _, region, *_ = self.users.rows[row].item()
        member, outgrown = int(member_of(np.uint64(key))), self.histories.outgrown_by(row)
        return Customer(self.histories.of(row), traits, region, member, outgrown)

    def resolve(self, user: str) -> str:
        """The user that an id stands for after merges, as far as this shard knows."""
        while self.aliases and (into := self.aliases.get(user_key(user))) is not None:
            user = into
        return user

    def screen(self, events: Keyed) -> tuple[Keyed, IngestReport]:
        """Leave out repeats and what an erasure blocks. Changes nothing."""
        repeated = erased = np.zeros(len(events.user), bool)
        if events.id.any():
            repeated = self._ids.repeats(events.id)
        if events.fingerprint.any():
            repeated = repeated | self.fingerprints.repeats(events.fingerprint)
        if self.tombstones:
            times = events.frame.get_column("time").to_physical().to_numpy()
            for keys in (events.user, self._redirect(events.user)):
                erased = erased | (times <= [self.tombstones.get(k, -1) for k in keys.tolist()])
        report = IngestReport(duplicates=int((repeated & ~erased).sum()), skipped=int(erased.sum()))
        report.accepted = len(repeated) - report.duplicates - report.skipped
        if report.skipped:
            report.reasons["the user was erased"] = report.skipped
        return events.where(~(repeated | erased)), report

    def unremembered(self, offered: Keyed, kept: Keyed) -> np.ndarray:
        """Fingerprints of file rows that were repeats by id alone, which is forgotten in time."""
        dropped = np.setdiff1d(offered.fingerprint, kept.fingerprint)
        return dropped[(dropped != 0) & ~self.fingerprints.repeats(dropped)].astype("<u8")

    def remember(self, events: Keyed, arrived: float) -> None:
        """Make these events count as repeats from now on."""
        self._ids.add(events.id, arrived)
        self.fingerprints.add(events.fingerprint, arrived)

    def apply(self, events: Keyed, found: Lookup) -> Applied:
        """Write screened events, which are in time order and hold no merge or erasure."""
        frame, weights = events.frame, self._catalogue.kind_weights
        batch = Batch(
            self._rows(self._redirect(events.user)),
            found.item,
            events.seconds.astype(np.uint32),
            found.kind,
            weights[found.kind],
            found.region,
            _hashes(frame.get_column("order")).astype(np.uint32),
            _numbers(frame.get_column("quantity")),
            _numbers(frame.get_column("price")),
            _numbers(frame.get_column("discount")),
            _flags(frame.get_column("anonymous")),
        )
        cites = _flags(frame.get_column("list").is_not_null())
        outcomes = tally_outcomes(self.users.rows, batch, cites, self._holdout)
        self.events += len(frame)
        if (shown := batch.kind == IMPRESSION).any():
            batch = batch.take(~shown)
        sums = tally(self.histories, batch, self._catalogue, self._market)
        return Applied(
            batch.user, record(self.users, self.histories, batch, weights), sums, outcomes
        )

    def screen_users(self, table: pl.DataFrame) -> pl.DataFrame:
        """An old customer list must not bring back someone who was erased and has not returned."""
        if not self.tombstones:
            return table
        keys = user_keys(table["user"].to_list()).tolist()
        blocked = [
            k in self.tombstones and not len(self.histories.of(self.users.find(k))) for k in keys
        ]
        return table.filter(~np.array(blocked, bool))

    def put_users(self, table: pl.DataFrame) -> None:
        """Take a screened table, and set profile traits from the first columns ever given."""
        rows = self._rows(self._redirect(user_keys(table["user"].to_list())))
        self.users.rows["standing"][rows] = KNOWN
        self.users.traits = grown(self.users.traits, self.users.count)
        for column in table.drop("user").get_columns():
            if column.name not in self._profile_columns:
                self._profile_columns.append(column.name)
            if (slot := self._profile_columns.index(column.name)) < USER_TRAITS:
                values = column.to_list()
                trait = {v: 0 if v is None else user_trait(column.name, v) for v in set(values)}
                traits = np.fromiter(map(trait.__getitem__, values), np.uint16)
                self.users.traits[rows[traits > 0], slot] = traits[traits > 0]

    def clear_profile(self, user: str) -> None:
        if 0 <= (row := self.users.find(user_key(user))) < len(self.users.traits):
            self.users.traits[row] = 0

    def is_erased(self, user: str, moment: int) -> bool:
        """Whether something that the user did at that time, in microseconds, is blocked."""
        return moment <= self.tombstones.get(user_key(user), -1)

    def needs_erasing(self, user: str, moment: int) -> bool:
        """Whether a request is more than the repeat of one that was carried out."""
        # A tombstone can reach into the future, to cover events from a clock that runs fast.
        ahead = self.tombstones.get(user_key(user), 0) > time.time() * 1e6
        return ahead or not self.is_erased(user, moment)

    def plan_merge(self, user: str, into: str) -> State | None:
        """The ids to merge, or None if there is nothing to do.

        A visitor merges once. When a second person logs in on the same browser, that must not
        join the two people.
        """
        into = self.resolve(into)
        return (
            None if user == into or user_key(user) in self.aliases else {"user": user, "into": into}
        )

    def release(self, user: str, into: str) -> State:
        """The first half of a merge: give up a user, and leave an alias behind."""
        key = user_key(user)
        row = self.users.find(key)
        customer = self.customer(row)
        parcel = {
            "history": customer.history.copy(),
            "outgrown": customer.outgrown,
            "traits": customer.traits[:USER_TRAITS],
            "region": customer.region,
            "stage": int(self.users.rows["stage"][row]) if row >= 0 else 0,
        }
        self._wipe(row)
        self.aliases[key], self._alias_names[key] = into, user
        return parcel

    def adopt(self, user: str, parcel: State) -> None:
        """The second half, on the shard of the user who remains."""
        (row,) = self._rows(user_keys([user]))
        entries = np.concatenate([self.histories.of(row), parcel["history"]])
        self.histories.replace(row, entries[np.argsort(entries["time"], kind="stable")])
        self.histories.note_outgrown(row, parcel["outgrown"])
        facts = self.users.rows[row]
        facts["standing"], facts["stage"] = KNOWN, max(facts["stage"], parcel["stage"])
        if facts["region"] < 0:
            facts["region"] = parcel["region"]
        if parcel["traits"].any():
            self.users.traits = grown(self.users.traits, self.users.count)
            traits = self.users.traits[row]
            traits[traits == 0] = parcel["traits"][traits == 0]

    def merged_into(self, user: str) -> list[str]:
        """The ids on this shard that lead to the user."""
        direct = [self._alias_names[key] for key, into in self.aliases.items() if into == user]
        return [name for alias in direct for name in (alias, *self.merged_into(alias))]

    def erased_until(self, key: int, moment: int) -> int:
        """Until when an erasure at that time must block events, to cover all that is held."""
        history = self.histories.of(self.users.find(key))
        latest = int(history["time"][-1]) * 1_000_000 if len(history) else 0
        return latest + 999_999 if latest > moment else moment

    def forget(self, key: int, until: int) -> None:
        self._wipe(self.users.find(key))
        self.aliases.pop(key, None)
        self._alias_names.pop(key, None)
        self.tombstones[key] = max(until, self.tombstones.get(key, 0))

    def rename_items(self, folded: dict[int, int]) -> None:
        """Point histories at the products into which some items were folded."""
        product = np.arange(len(self._catalogue.items), dtype=np.int32)
        product[list(folded)] = list(folded.values())
        self.histories.entries["item"] = product[self.histories.entries["item"]]

    def recount(self) -> State:
        return recount(self.histories, self._catalogue, self._market)

    def expire(self, clock: Clock) -> None:
        """Drop visitors who have long been silent, and the rows of users who are gone."""
        arena = self.histories.arena
        kept = _lasting(self.users.rows[: self.users.count], *arena, clock.dial, clock.gaps)
        if len(kept) < self.users.count:
            self.users.keep(kept)
            self.histories.keep_users(kept)

    def state(self) -> State:
        return {
            "users": self.users.state(),
            "histories": self.histories.state(self.users.count),
            "ids": self._ids.state(),
            "fingerprints": self.fingerprints.state(),
        } | {name: getattr(self, name) for name in _PLAIN}

    def restore(self, state: State) -> None:
        self.users.restore(state["users"])
        self.histories.restore(state["histories"])
        self._ids.restore(state["ids"])
        self.fingerprints.restore(state["fingerprints"])
        for name in _PLAIN:
            setattr(self, name, state[name])

    def _rows(self, keys: np.ndarray) -> np.ndarray:
        rows = self.users.add(keys)
        self.histories.add_users(self.users.count)
        return rows

    def _redirect(self, keys: np.ndarray) -> np.ndarray:
        if not self.aliases:
            return keys
        redirected = keys.copy()
        for key in self.aliases.keys() & keys.tolist():
            redirected[keys == key] = user_key(self.resolve(self.aliases[key]))
        return redirected

    def _wipe(self, row: int) -> None:
        if row >= 0:
            self.histories.wipe(row)
            self.users.rows[row] = self.users.rows["key"][row], 0, -1, GONE, 0
            self.users.traits[row : row + 1] = 0


_PLAIN = ("events", "aliases", "tombstones", "_alias_names", "_profile_columns")


def _hashes(column: pl.Series) -> np.ndarray:
    if column.null_count() == len(column):
        return np.zeros(len(column), np.uint64)
    texts = column.fill_null("").cast(pl.Binary).to_list()
    hashes = np.fromiter(map(xxh3_64_intdigest, texts), np.uint64, len(texts))
    hashes[hashes == xxh3_64_intdigest(b"")] = 0
    return hashes


def _numbers(column: pl.Series) -> np.ndarray:
    return column.to_numpy().astype(np.float32)


def _flags(column: pl.Series) -> np.ndarray:
    if not column.any():
        return np.zeros(len(column), bool)
    return column.fill_null(False).to_numpy(writable=True)


@kernel
def _lasting(
    users: np.ndarray,
    entries: np.ndarray,
    start: np.ndarray,
    length: np.ndarray,
    dial: np.ndarray,
    gaps: np.ndarray,
) -> np.ndarray:
    kept = np.zeros(len(users), np.bool_)
    for row, user in enumerate(users):
        kept[row] = user.standing == KNOWN
        if user.standing == VISITOR and length[row]:
            latest = entries[start[row] + length[row] - 1].time
            kept[row] = age_of(dial, gaps, latest) < VISITOR_DAYS * DAY
        elif user.standing == VISITOR:
            # Shown a list and silent since: dropping them would count them twice in outcomes.
            kept[row] = user.stage > 0
    return np.flatnonzero(kept)
