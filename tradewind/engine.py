"""The embedded engine: one folder, no broker."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from tradewind.errors import InputError, StoreError
from tradewind.graph.clock import LATE
from tradewind.graph.users import user_key
from tradewind.market.view import MarketView
from tradewind.recommend.scorer import Customer
from tradewind.runtime import background, recovery
from tradewind.runtime.erasure import Erasures
from tradewind.runtime.feeding import Feeding
from tradewind.runtime.node import (
    BRANDS,
    EVENTS,
    FINGERPRINTS,
    ITEM_HINTS,
    ITEMS,
    MERGER,
    USERS,
    Node,
)
from tradewind.runtime.recovery import Progress
from tradewind.runtime.shard import Keyed
from tradewind.service import Id, Service, Status
from tradewind.settings import Settings, load_settings
from tradewind.store.folder import Folder
from tradewind.streams.columns import to_plain
from tradewind.streams.log import Log
from tradewind.streams.options import ReadOptions
from tradewind.streams.schema import FORGET, MERGE, IngestReport

# A snapshot is taken when a restart would have to replay about this many events.
SNAPSHOT_EVERY = 500_000
RECORD_COST = 50  # what replaying one more record costs, in events

logger = logging.getLogger("tradewind")


class Engine(Service):
    """Opens a data folder, or makes one, and is its only writer until closed.

    Keyword arguments are settings, and come before TRADEWIND_* variables and tradewind.toml.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        settings: Settings | None = None,
        **flags: Any,
    ) -> None:
        settings = settings or load_settings(**flags)
        self.folder = Folder(settings.data if folder is None else folder)
        self._writer, self._readers = threading.RLock(), threading.RLock()
        self._background: background.Background | None = None
        self._closed = self._interrupted = False
        self._unsaved = 0
        with ExitStack() as opened:
            self.folder.claim()
            opened.callback(self.folder.release)
            self.folder.upgrade()
            super().__init__(settings, self.folder.hash_key())
            self._log = Log(self.folder.log)
            opened.callback(self._log.close)
            self._recover()
            self._resources = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._background:
            self._background.stop()
        with self._writer, self._resources:
            if not self._closed and not self._interrupted:
                self._save_if_due(1)
            self._closed = True

    def learn_in_background(self) -> None:
        """For servers: from now on writes wait only for the log and the shard."""
        self._background = self._background or background.Background(self._learn_a_while)

    @property
    def market(self) -> MarketView:
        return self._node.learner.monitor.view

    def status(self) -> Status:
        node = self._node
        return self._status(node.shard.events, len(node.shard.users), node.learner.accuracy.recent)

    def recent_users(self, count: int = 20) -> list[str]:
        with self._writer:
            records = self._log.latest(EVENTS, count)
        users = (user for record in records for user in reversed(record.body["user"][1]))
        return list(dict.fromkeys(users))[:count]

    def ingest(
        self, events: Any, options: ReadOptions | None = None, progress: Progress | None = None
    ) -> IngestReport:
        found = self.intake.events(events, options)
        report = found.report
        with self._writing():
            held = self._node.shard.events
            if found.items is not None:
                self._put(ITEM_HINTS, found.items)
            feeding = self._feeding(found.total)
            for chunk in found.chunks():
                for piece in feeding.pieces(chunk):
                    report.add(self._ingest_piece(piece, feeding))
                    if progress:
                        progress(feeding.done + len(piece), found.total)
            # History that arrives after live traffic outweighs it, so it is put in its place.
            if report.late > held and not self._log.trimmed_through:
                self.rebuild(progress)
            else:
                feeding.finish()
                if report.late:
                    report.notes.append(
                        f"{report.late:,} events were over three days late. They are in histories "
                        "and counts; `tradewind rebuild` would use them fully."
                    )
        return report

    def ingest_together(self, bodies: list[bytes]) -> list[IngestReport | None]:
        """Take small JSON messages in one write, with a report for each.

        Only messages of new, sound and timely events in Tradewind's own layout share the write.
        Any other is left untouched, with None for its report, for the caller to `ingest`.
        """
        if len(bodies) == 1:
            return [self.ingest(bodies[0])]
        if self.settings.mapping:
            return [None] * len(bodies)
        frame, report = self.intake.own_events(bodies)
        if not frame["time"].is_sorted():
            frame = frame.sort("time", maintain_order=True)
        with self._writing():
            events = Keyed.of(frame)
            plain = events.seconds >= self.replica.graph.clock.now - LATE
            if _has_acts(frame):
                plain &= ~frame["type"].is_in([MERGE, FORGET]).to_numpy()
            events, _ = self._node.shard.screen(events.where(plain))
            records = [each["record"].to_numpy() for each in (frame, events.frame)]
            sent, counts = (np.bincount(each, minlength=len(bodies)) for each in records)
            counts[sent != counts] = 0
            counts[[problem.position for problem in report.problems]] = 0
            if counts.any():
                events, feeding = events.where(counts[records[1]] > 0), self._feeding(0)
                events.frame.drop_in_place("record")
                self._write_events(events, feeding)
                feeding.finish()
        return [IngestReport(accepted=count) if count else None for count in counts.tolist()]

    def put_items(self, items: Any, options: ReadOptions | None = None) -> IngestReport:
        return self._put_table(ITEMS, "item", items, options)

    def put_brands(self, brands: Any, options: ReadOptions | None = None) -> IngestReport:
        return self._put_table(BRANDS, "brand", brands, options)

    def put_users(self, users: Any, options: ReadOptions | None = None) -> IngestReport:
        return self._put_table(USERS, "user", users, options)

    def is_merged(self, user: Id) -> bool:
        return user_key(self.intake.conceal(user)) in self._node.shard.aliases

    def rebuild(self, progress: Progress | None = None) -> None:
        """Replay the log in time order, so that late events and a late catalogue count fully."""
        with self._writing():
            self._use(recovery.rebuild(self._log, self.settings, progress))
            self._save()

    def backup(self, destination: str | os.PathLike[str]) -> Path:
        """Copy the folder, keys included, to a new one. Queries go on meanwhile; writes wait."""
        target = Path(destination).absolute()
        if target.exists():
            raise InputError(f"{target} exists already. Name a new folder for the backup.")
        with self._writing():
            self.folder.copy_to(target)
        return target

    def _customer(self, user: str) -> Customer:
        shard = self._node.shard
        return shard.customer(shard.users.find(user_key(shard.resolve(user))))

    def _outcome_sums(self) -> np.ndarray:
        return self._node.learner.outcomes

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._writer:
            if self._closed:
                raise StoreError("The engine is closed.")
            if self._interrupted:
                self._recover()
            try:
                yield
            except (InputError, StoreError):
                raise  # these come before a record is logged, or after it is applied
            except BaseException:
                # Memory may hold half a record, so it must never be saved.
                self._interrupted = True
                raise
            self._save_if_due(max(SNAPSHOT_EVERY, self._node.shard.events // 10))

    def _feeding(self, total: int) -> Feeding:
        return Feeding(self._node, total, serving=self._background is not None)

    def _ingest_piece(self, piece: pl.DataFrame, feeding: Feeding) -> IngestReport:
        acts = IngestReport()
        if _has_acts(piece):
            is_act = pl.col("type").is_in([MERGE, FORGET])
            acts, piece = self._apply_acts(piece.filter(is_act)), piece.filter(~is_act)
        offered, clock = Keyed.of(piece), self.replica.graph.clock
        events, report = self._node.shard.screen(offered)
        if report.duplicates and len(prints := self._node.shard.unremembered(offered, events)):
            self._node.apply(self._log.append(FINGERPRINTS, {"keys": prints.tobytes()}))
        if report.accepted:
            before, is_first = clock.now, not self._node.shard.events
            self._write_events(events, feeding)
            if not is_first:  # which is in time order, however sparsely it begins
                report.late = int(events.seconds.searchsorted(max(before, clock.started) - LATE))
        report.add(acts)
        return report

    def _write_events(self, events: Keyed, feeding: Feeding) -> None:
        feeding.apply(events, self._log.append(EVENTS, to_plain(events.frame)).arrived)
        self._unsaved += len(events.user) + RECORD_COST

    def _apply_acts(self, acts: pl.DataFrame) -> IngestReport:
        """Merges and erasures. Doing one twice changes nothing, so they need no ids."""
        node, erasures = self._node, Erasures(self._log, self._node)
        rows = acts.select("type", "user", "into", pl.col("time").to_physical()).iter_rows()
        for kind, user, into, moment in rows:
            if kind == FORGET:
                erasures.add(user, moment)
                continue
            erasures.settle(user, into)
            if any(node.shard.is_erased(name, moment) for name in (user, into)):
                continue
            if merger := node.shard.plan_merge(user, into):
                node.apply(self._log.append(MERGER, merger))
                self._unsaved += RECORD_COST
        erasures.carry_out()
        try:
            if erasures.done:
                # The old snapshot holds the person: better none than that one, if the disk is full.
                if not self._log.trimmed_through:
                    self.folder.snapshot.unlink(missing_ok=True)
                self._save()
        finally:
            if FORGET in acts["type"]:
                self._log.scrub()
        # A login that is only a hint to merge was reported as skipped when it was read.
        return IngestReport(accepted=len(acts) - int(acts["anonymous"].sum()))

    def _put_table(
        self,
        kind: str,
        key: Literal["item", "brand", "user"],
        source: Any,
        options: ReadOptions | None,
    ) -> IngestReport:
        table, report = self.intake.table(source, key, options)
        with self._writing():
            if kind == USERS:
                table = self._node.shard.screen_users(table)
            self._put(kind, table)
            if kind == ITEMS:
                self._feeding(0).finish()
        report.accepted = len(table)
        return report

    def _put(self, kind: str, table: pl.DataFrame) -> None:
        folded: dict[int, int] = {}
        for rows in table.iter_slices(5_000):
            change = self._node.apply(self._log.append(kind, to_plain(rows)))
            folded |= change.folded if change else {}
            self._unsaved += 5 * len(rows) + RECORD_COST
        # What was learned of variants as items of their own belongs to their products.
        if folded and self._node.shard.events and not self._log.trimmed_through:
            self.rebuild()

    def _learn_a_while(self, days: float) -> None:
        node = self._node
        node.replica.teacher.earn(days)
        node.learn(background.STEPS)
        node.refresh_market()

    def _recover(self) -> None:
        node, saved = recovery.recover(self.folder, self._log, self.settings)
        self._use(node)
        self._interrupted = False
        if saved < self._log.end:
            self._unsaved = 1
            self._save_if_due(1)

    def _use(self, node: Node) -> None:
        """Nodes share a lock, so that no request gets one's replica and another's shard."""
        node.replica.lock = self._readers
        with self._readers:
            self._node, self.replica = node, node.replica

    def _save(self) -> None:
        recovery.save_snapshot(self.folder, self._log, self._node, self.settings)
        self._unsaved = 0

    def _save_if_due(self, threshold: int) -> None:
        if self._unsaved >= threshold:
            try:
                self._save()
            except StoreError as error:
                # The log has everything; a missing snapshot only makes the next start slower.
                logger.warning("%s", error)
                self._unsaved = 1


def _has_acts(frame: pl.DataFrame) -> bool:
    return not {MERGE, FORGET}.isdisjoint(frame["type"].unique().to_list())
