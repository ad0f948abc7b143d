"""The embedded log: everything that was accepted, in order, in one SQLite file."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from xxhash import xxh32_intdigest

from tradewind.errors import StoreError
from tradewind.store.state import State

_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS records (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    arrived REAL NOT NULL,
    checksum INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS trimmed (position INTEGER NOT NULL);
PRAGMA wal_checkpoint(TRUNCATE);  -- in case a crash came between `erase` and `scrub`
"""


class Record(NamedTuple):
    position: int
    kind: str
    arrived: float
    body: State


class Log:
    """For one thread at a time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._explained():
            self._db = sqlite3.connect(path, check_same_thread=False)
            self._db.executescript(_SCHEMA)

    def append(self, kind: str, body: State) -> Record:
        """Returns once the record is on disk."""
        with self._explained(), self._db:
            return self._insert(kind, body)

    def read(self, after: int = 0, kinds: Collection[str] | None = None) -> Iterator[Record]:
        query = "SELECT position, kind, arrived, checksum, body FROM records WHERE position > ?"
        if kinds is not None:
            query += f" AND kind IN ({', '.join('?' * len(kinds))})"
        with self._explained():
            for row in self._db.execute(f"{query} ORDER BY position", (after, *(kinds or ()))):
                yield self._decode(*row)

    def latest(self, kind: str, count: int) -> list[Record]:
        query = "SELECT * FROM records WHERE kind = ? ORDER BY position DESC LIMIT ?"
        with self._explained():
            return [self._decode(*row) for row in self._db.execute(query, (kind, count))]

    def erase(
        self,
        texts: Collection[str],
        rewrite: Callable[[Record], State | None],
        kind: str,
        body: State,
    ) -> Record:
        """Rewrite or drop each record that holds one of the texts, and append one, atomically."""
        with self._explained(), self._db:
            positions: set[tuple[int]] = set()
            for text in texts:
                query = "SELECT position FROM records WHERE instr(body, ?)"
                positions.update(self._db.execute(query, (msgspec.msgpack.encode(text),)))
            for position in positions:
                row = self._db.execute("SELECT * FROM records WHERE position = ?", position)
                self._replace(position[0], rewrite(self._decode(*row.fetchone())))
            return self._insert(kind, body)

    def scrub(self) -> None:
        """Empty the write-ahead file, which holds the old pages of what was erased."""
        if self._number("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise StoreError(
                f"Another program is reading {self._path}, so erased records are still in its "
                "write-ahead file. Close that program, and ask for the erasure again."
            )

    def trim(self, kind: str, arrived_before: float, through: int) -> None:
        """Drop old records of one kind that a snapshot at `through` has made unnecessary."""
        where = "WHERE kind = ? AND arrived < ? AND position <= ?", (kind, arrived_before, through)
        with self._explained(), self._db:
            (last,) = self._db.execute(
                f"SELECT max(position) FROM records {where[0]}", where[1]
            ).fetchone()
            if last is not None:
                self._db.execute(f"DELETE FROM records {where[0]}", where[1])
                self._db.execute("INSERT INTO trimmed VALUES (?)", (last,))

    @property
    def trimmed_through(self) -> int:
        """0 while the log is whole."""
        return self._number("SELECT coalesce(max(position), 0) FROM trimmed")

    @property
    def end(self) -> int:
        return self._number("SELECT coalesce(max(seq), 0) FROM sqlite_sequence")

    def close(self) -> None:
        self._db.close()

    def _number(self, query: str) -> int:
        with self._explained():
            return self._db.execute(query).fetchone()[0]

    def _insert(self, kind: str, body: State) -> Record:
        arrived, packed = time.time(), msgspec.msgpack.encode(body)
        row = kind, arrived, xxh32_intdigest(packed), packed
        cursor = self._db.execute("INSERT INTO records VALUES (NULL, ?, ?, ?, ?)", row)
        return Record(cursor.lastrowid or 0, kind, arrived, body)

    def _replace(self, position: int, body: State | None) -> None:
        if body is None:
            self._db.execute("DELETE FROM records WHERE position = ?", (position,))
        else:
            packed = msgspec.msgpack.encode(body)
            row = xxh32_intdigest(packed), packed, position
            self._db.execute("UPDATE records SET checksum = ?, body = ? WHERE position = ?", row)

    def _decode(
        self, position: int, kind: str, arrived: float, checksum: int, body: bytes
    ) -> Record:
        if xxh32_intdigest(body) != checksum:
            raise StoreError(f"Record {position} of {self._path} is damaged. Restore a backup.")
        return Record(position, kind, arrived, msgspec.msgpack.decode(body))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(f"Cannot use the log {self._path}: {error}.") from error
