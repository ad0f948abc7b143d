"""How commands find the server that holds a folder.

`server.json` counts only while its server holds `server.lock`, so one left by a crash is never
followed. It holds a token that dies with the server, and never the key.
"""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from tradewind.settings import Settings
from tradewind.store.folder import Folder


class Address(NamedTuple):
    url: str
    token: str


class Announcement:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "server.json"
        self._lock = FileLock(folder / "server.lock", thread_local=False)

    def publish(self, address: Address) -> None:
        """Of the Kafka processes that share a folder, the first to call this speaks for it."""
        if not self._lock.is_locked and self._take_over():
            with tempfile.NamedTemporaryFile("w", dir=self._file.parent, delete=False) as draft:
                json.dump(address._asdict(), draft)
            Path(draft.name).replace(self._file)

    def withdraw(self) -> None:
        if self._lock.is_locked:
            self._file.unlink(missing_ok=True)
            self._lock.release()

    def find(self) -> Address | None:
        try:
            if self._file.exists() and not self._take_over():
                return Address(**json.loads(self._file.read_text()))
        except FileNotFoundError:  # the server has just stopped
            pass
        self.withdraw()
        return None

    def _take_over(self) -> bool:
        try:
            # Long enough to outlast another command that is only looking.
            self._lock.acquire(timeout=0.05, poll_interval=0.01)
        except Timeout:
            return False
        self._file.unlink(missing_ok=True)
        return True


def api_key(settings: Settings) -> str:
    given = settings.api_key.get_secret_value().strip() if settings.api_key else None
    return given or Folder(settings.data).secret("api.key")
