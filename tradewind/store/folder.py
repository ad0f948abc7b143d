"""The data folder: where things are in it, its secrets, and its one writer."""

from __future__ import annotations

import os
import secrets
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tradewind.errors import FolderInUseError, StoreError
from tradewind.store.state import replace_for_good

FORMAT = 2
_READABLE = [str(number) for number in range(1, FORMAT + 1)]
_NOT_BACKED_UP = shutil.ignore_patterns(
    "*.lock", "*.draft", "*-wal", "*-shm", "*-journal", "server.json"
)


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Makes the folder if it is missing, and refuses one from a newer Tradewind."""
        self.path = Path(path).absolute()
        self.log = self.path / "log.sqlite"
        self.snapshot = self.path / "snapshot.zip"
        self._lock = FileLock(self.path / "writer.lock", thread_local=False)
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = self._read_or_make("format", str(FORMAT))
        except OSError as error:
            raise StoreError(f"Cannot use {self.path} for data: {error.strerror}.") from error
        if found not in _READABLE:
            raise StoreError(
                f"{self.path} holds store format {found[:20]}, and this Tradewind reads up to "
                f"{FORMAT}. It was written by a newer version: upgrade Tradewind to open it."
            )

    def upgrade(self) -> None:
        """Call before saving anything, so that an older Tradewind refuses the folder."""
        marker, draft = self.path / "format", self.path / f"format.{secrets.token_hex(4)}.draft"
        if marker.read_text().strip() != str(FORMAT):
            try:
                with draft.open("w") as file:
                    print(FORMAT, file=file, flush=True)
                    os.fsync(file.fileno())
                replace_for_good(draft, marker)
            except OSError as error:
                raise StoreError(f"Cannot write {marker}: {error.strerror}.") from error

    def secret(self, name: str) -> str:
        """A random secret that is made on first use and then kept, readable by its owner alone."""
        return self._read_or_make(name, secrets.token_hex(24))

    def hash_key(self) -> bytes:
        """The key with which e-mail addresses are hashed."""
        if self.log.exists() and not (self.path / "hash.key").exists():
            raise StoreError(
                f"{self.path / 'hash.key'} is missing, and e-mail ids cannot be matched without "
                "it. Restore it from a backup."
            )
        return self.secret("hash.key").encode()

    def copy_to(self, target: Path) -> None:
        """Copy everything to a new folder, which appears only once it is whole."""
        if target.is_relative_to(self.path):
            raise StoreError("A backup cannot go inside the data folder.")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                draft = Path(scratch, "backup")
                shutil.copytree(self.path, draft, ignore=_NOT_BACKED_UP, copy_function=_copy)
                draft.rename(target)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"Cannot write the backup {target}: {error}.") from error

    def claim(self) -> None:
        """Become the only writer, until `release` or the end of the process."""
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise FolderInUseError(
                f"{self.path} is in use by another Tradewind process. Stop it, or use its HTTP API."
            ) from None
        for draft in self.path.glob("*.draft"):  # left by a crash
            draft.unlink()

    def release(self) -> None:
        self._lock.release()

    def _read_or_make(self, name: str, content: str) -> str:
        path = self.path / name
        if not path.exists():
            # Linking a finished file means that racing processes all read the same whole value.
            with tempfile.NamedTemporaryFile("w", dir=self.path) as draft:
                draft.write(content + "\n")
                draft.flush()
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    path.hardlink_to(draft.name)
        return path.read_text().strip()


def _copy(source: str, target: str) -> None:
    if source.endswith(".sqlite"):  # which may be open, with changes in its write-ahead file
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
            live.backup(copy)
    else:
        shutil.copy(source, target)
