"""Brings a node back from a data folder: from the snapshot and what followed, or from scratch."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable

import polars as pl

from tradewind.errors import StoreError
from tradewind.runtime.feeding import Feeding
from tradewind.runtime.node import ERASURE, EVENTS, KINDS, Node
from tradewind.runtime.shard import Keyed
from tradewind.settings import Settings
from tradewind.store import state
from tradewind.store.folder import Folder
from tradewind.streams.columns import events_from_plain
from tradewind.streams.log import Log
from tradewind.streams.ordering import TimeSorter

Progress = Callable[[int, int], None]  # events done, and their total

logger = logging.getLogger("tradewind")


def save_snapshot(folder: Folder, log: Log, node: Node, settings: Settings) -> None:
    with node.learning:
        snapshot = {"position": log.end, "shape": _shape(settings), "node": node.state()}
        state.save(folder.snapshot, snapshot)
    if settings.keep_days:
        log.trim(EVENTS, time.time() - settings.keep_days * 86_400, through=log.end)


def recover(folder: Folder, log: Log, settings: Settings) -> tuple[Node, int]:
    """The node as of the log's end, and the position of a snapshot that is fit to keep, or 0."""
    try:
        snapshot = state.load(folder.snapshot)
        if snapshot["shape"] != _shape(settings):
            raise StoreError("market_level or brand_dimensions has changed")
    except StoreError as error:
        if log.trimmed_through:
            raise StoreError(f"{error}. The log is not whole either: restore a backup.") from error
        if folder.snapshot.exists():
            logger.warning("Rebuilding from the log: %s", error)
        return rebuild(log, settings), 0
    node, position, erased = Node(settings), snapshot["position"], False
    if position > log.end:
        raise StoreError(
            f"{folder.log} ends before {folder.snapshot} does, so events are missing from it. "
            "Restore both from one backup."
        )
    if position < log.trimmed_through:
        raise StoreError(
            f"{folder.snapshot} is older than what keep_days has left of {folder.log}, so events "
            "are missing between them. Restore both from one backup."
        )
    node.restore(snapshot["node"])
    for record in log.read(after=position):
        node.apply(record)
        erased |= record.kind == ERASURE
    if log.end > position:
        Feeding(node, 0).finish()
    return node, 0 if erased else position


def rebuild(log: Log, settings: Settings, progress: Progress | None = None) -> Node:
    """Replay the whole log: the catalogue and identities first, then the events in time order."""
    if log.trimmed_through:
        raise StoreError("The log is limited by keep_days, so a rebuild would lose older events.")
    node, sorter = Node(settings), TimeSorter()
    for record in log.read(kinds=set(KINDS) - {EVENTS}):
        node.apply(record)
    for record in log.read(kinds=[EVENTS]):
        frame = events_from_plain(record.body)
        if "fingerprint" not in frame.columns:
            frame = frame.with_columns(fingerprint=pl.lit(0, pl.UInt64))
        sorter.add(frame.select(sorted(frame.columns)))
    feeding, now = Feeding(node, sorter.rows), time.time()
    for chunk in sorter:
        for piece in feeding.pieces(chunk):
            feeding.apply(Keyed.of(piece), now)
            if progress:
                progress(feeding.done + len(piece), sorter.rows)
    feeding.finish()
    return node


def _shape(settings: Settings) -> list[object]:
    """The settings that saved sums depend on."""
    return [settings.market_level, settings.brand_dimensions]
