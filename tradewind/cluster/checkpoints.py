"""Named states in the folder that all processes share."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from pathlib import Path

from tradewind.cluster.metrics import Meter
from tradewind.errors import StoreError
from tradewind.store import state
from tradewind.store.state import State

ABANDONED_SECONDS = 900  # since a draft was last written to

logger = logging.getLogger("tradewind")


class Checkpoints:
    """A file is named by the offset that it covers, and the highest wins.

    So a process that has been evicted, and does not know it yet, cannot turn anything back.
    """

    def __init__(self, folder: Path, meter: Meter | None = None) -> None:
        self.path = folder / "kafka"
        self._meter = meter

    def latest(self, name: str) -> Path | None:
        return max(self._files(name), default=None)

    def load(self, name: str) -> State | None:
        while path := self.latest(name):
            try:
                return state.load(path)
            except StoreError:
                if path.exists():  # or else it was replaced meanwhile
                    raise
        return None

    def load_if_sound(self, name: str) -> State | None:
        try:
            return self.load(name)
        except StoreError as error:
            logger.error("Replaying from Kafka in place of a damaged checkpoint: %s", error)
            return None

    def save(self, name: str, offset: int, content: State) -> Path | None:
        """A failure is logged and counted. Kafka has everything, so the stream goes on."""
        path = self.path / f"{name}.{offset:020}.{time.time_ns()}.zip"
        try:
            self.path.mkdir(exist_ok=True)
            state.save(path, content)
            for older in sorted(self._files(name))[:-1]:
                older.unlink(missing_ok=True)
        except (StoreError, OSError) as error:
            if self._meter:
                self._meter.checkpoint_failures += 1
            logger.error("A checkpoint was not saved: %s", error)
            return None
        for draft in self.path.glob(f"{name}.*.draft"):
            with suppress(OSError):
                if draft.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                    draft.unlink()
        return path

    def discard(self, name: str) -> None:
        for path in self._files(name):
            path.unlink(missing_ok=True)

    def _files(self, name: str) -> list[Path]:
        return list(self.path.glob(f"{name}.*.zip"))


def offset_of(path: Path | None) -> int:
    return int(path.name.split(".")[1]) if path else -1


def seconds_since(path: Path | None) -> float:
    return time.time() - (int(path.name.split(".")[2]) / 1e9 if path else 0)
