"""What every handler is given."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cached_property

from tradewind.engine import Engine
from tradewind.errors import InputError, UnavailableError
from tradewind.market.desk import Desk
from tradewind.service import Service
from tradewind.settings import Settings
from tradewind.store.folder import Folder
from tradewind.web.commits import Commits
from tradewind.web.keys import Keys
from tradewind.web.metrics import Metrics

DEMO_FILE = "demo.json"


class Api:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = Folder(settings.data)
        self.metrics = Metrics()
        self.progress = (0, 0)  # of the latest import or rebuild: events done, and their total
        self.on_progress: Callable[[int, int], None] | None = None
        self._service: Service | None = None

    def attach(self, service: Service) -> None:
        """Until this is called, routes that need the service say that it is starting."""
        self._service = service

    @property
    def service(self) -> Service:
        if self._service is None:
            raise UnavailableError("Tradewind is starting.")
        return self._service

    @property
    def engine(self) -> Engine:
        if not isinstance(service := self.service, Engine):
            raise InputError("This is for embedded mode; with Kafka, the topics hold the log.")
        return service

    @cached_property
    def desk(self) -> Desk:
        return Desk(self.folder.path)

    @cached_property
    def commits(self) -> Commits:
        return Commits(self.service)

    @cached_property
    def keys(self) -> Keys:
        return Keys(self.settings)

    @cached_property
    def demo(self) -> dict[str, str]:
        """The `name` and `source` of the demo that the folder holds; empty for real data."""
        file = self.folder.path / DEMO_FILE
        return json.loads(file.read_bytes()) if file.exists() else {}

    def note_progress(self, done: int, total: int) -> None:
        self.progress = done, total
        if self.on_progress:
            self.on_progress(done, total)
