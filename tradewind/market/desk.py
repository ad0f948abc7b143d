"""What people have decided about alerts: watch lists, mutes and acknowledgements."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from tradewind.errors import InputError, StoreError
from tradewind.market.results import NOTICES, STRUCTURAL, Alert

_SCHEMA = """
CREATE TABLE IF NOT EXISTS watched (list TEXT, brand TEXT, PRIMARY KEY (list, brand));
CREATE TABLE IF NOT EXISTS mutes (brand TEXT, kind TEXT, until REAL, PRIMARY KEY (brand, kind));
CREATE TABLE IF NOT EXISTS acknowledged (alert TEXT PRIMARY KEY, time REAL, note TEXT);
CREATE TABLE IF NOT EXISTS outbox (
    alert TEXT, webhook TEXT, state TEXT, body BLOB, queued REAL, due REAL,
    attempts INTEGER DEFAULT 0, fault TEXT,
    PRIMARY KEY (alert, webhook)
);
"""


@dataclass(frozen=True)
class Mute:
    brand: str | None  # None is any brand
    kind: str | None
    until: datetime | None  # None is until it is lifted

    def covers(self, alert: Alert) -> bool:
        """A brand's mute leaves alone the alerts in which it is only the partner."""
        return self.kind in (None, alert.kind) and self.brand in (None, *alert.brands[:1])


@dataclass(frozen=True)
class Delivery:
    webhook: str
    state: str  # waiting, sent, withheld or failed
    attempts: int
    fault: str | None  # of the last attempt


@dataclass(frozen=True)
class ReviewedAlert(Alert):
    acknowledged: datetime | None
    note: str | None
    muted: bool
    watch_lists: list[str]  # those that hold any of its brands
    deliveries: list[Delivery]


class Desk:
    """Kept in one SQLite file, which any thread or process may use."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "alerts.sqlite"
        with self.transaction() as db:
            db.executescript(_SCHEMA)

    def review(self, alerts: Iterable[Alert]) -> list[ReviewedAlert]:
        mutes = self.mutes()
        lists = {name: set(brands) for name, brands in self.watch_lists().items()}
        deliveries: dict[str, list[Delivery]] = {}
        with self.transaction() as db:
            seen = {row[0]: row[1:] for row in db.execute("SELECT * FROM acknowledged")}
            for id_, *row in db.execute(
                "SELECT alert, webhook, state, attempts, fault FROM outbox"
            ):
                deliveries.setdefault(id_, []).append(Delivery(*row))
        reviewed = []
        for alert in alerts:
            moment, note = seen.get(alert.id, (None, None))
            reviewed.append(
                ReviewedAlert(
                    **vars(alert),
                    acknowledged=_datetime(moment),
                    note=note,
                    muted=any(mute.covers(alert) for mute in mutes),
                    watch_lists=[name for name in lists if lists[name] & set(alert.brands)],
                    deliveries=deliveries.get(alert.id, []),
                )
            )
        return reviewed

    def acknowledge(self, alert: str, note: str | None = None) -> None:
        self._change("REPLACE INTO acknowledged VALUES (?, ?, ?)", (alert, time.time(), note))

    def reopen(self, alert: str) -> None:
        self._change("DELETE FROM acknowledged WHERE alert = ?", (alert,))

    def mute(self, brand: str | None, kind: str | None, days: float | None = None) -> None:
        until = None if days is None else time.time() + days * 86_400
        self._change("REPLACE INTO mutes VALUES (?, ?, ?)", (*_subject(brand, kind), until))

    def unmute(self, brand: str | None, kind: str | None) -> None:
        self._change("DELETE FROM mutes WHERE brand = ? AND kind = ?", _subject(brand, kind))

    def mutes(self) -> list[Mute]:
        query = "SELECT * FROM mutes WHERE until IS NULL OR until > ? ORDER BY brand, kind"
        with self.transaction() as db:
            rows = db.execute(query, (time.time(),)).fetchall()
        return [Mute(brand or None, kind or None, _datetime(until)) for brand, kind, until in rows]

    def watch(self, name: str, brands: Iterable[str]) -> None:
        self._change("REPLACE INTO watched VALUES (?, ?)", *((name, brand) for brand in brands))

    def unwatch(self, name: str, brands: Iterable[str]) -> None:
        statement = "DELETE FROM watched WHERE list = ? AND brand = ?"
        self._change(statement, *((name, brand) for brand in brands))

    def watch_lists(self) -> dict[str, list[str]]:
        lists: dict[str, list[str]] = {}
        with self.transaction() as db:
            for name, brand in db.execute("SELECT * FROM watched ORDER BY list, brand"):
                lists.setdefault(name, []).append(brand)
        return lists

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as db, db:
                yield db
        except sqlite3.Error as error:
            raise StoreError(f"Cannot use {self._path}: {error}.") from error

    def _change(self, statement: str, *rows: tuple[object, ...]) -> None:
        with self.transaction() as db:
            db.executemany(statement, rows)


def check_kind(kind: str) -> None:
    if kind not in STRUCTURAL + NOTICES:
        raise InputError(f"kind must be one of {', '.join(STRUCTURAL + NOTICES)}.")


def _subject(brand: str | None, kind: str | None) -> tuple[str, str]:
    if not brand and not kind:
        raise InputError("Name a brand, a kind of alert, or both.")
    if kind:
        check_kind(kind)
    return brand or "", kind or ""


def _datetime(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(int(seconds), UTC)
