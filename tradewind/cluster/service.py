"""A process of a Kafka deployment, as the web layer and Python callers see it."""

from __future__ import annotations

import gc
import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, Literal

import numpy as np
from prometheus_client import REGISTRY

from tradewind.cluster.checkpoints import Checkpoints
from tradewind.cluster.echo import Echoes
from tradewind.cluster.host import Host
from tradewind.cluster.metrics import Meter
from tradewind.cluster.site import Site
from tradewind.cluster.stream import Stream
from tradewind.cluster.writes import Writer
from tradewind.errors import StoreError, TradewindError, UnavailableError
from tradewind.graph.users import user_key
from tradewind.market.monitor import Monitor
from tradewind.market.view import MarketView
from tradewind.recommend.lists import Recommendation
from tradewind.recommend.scorer import Customer
from tradewind.runtime.replica import Replica
from tradewind.service import Id, Service, Status
from tradewind.settings import Settings
from tradewind.store.folder import Folder
from tradewind.streams.kafka.check import explain
from tradewind.streams.kafka.security import client_options
from tradewind.streams.kafka.topics import Topics, ensure_topics
from tradewind.streams.kafka.wire import Wire
from tradewind.streams.options import ReadOptions
from tradewind.streams.schema import IngestReport

LONGEST_PAUSE = 30  # seconds between tries

logger = logging.getLogger("tradewind")


@contextmanager
def open_cluster(settings: Settings) -> Iterator[Service]:
    """Start the stream on its own threads. `why_unready` tells when it can answer."""
    service = ClusterService(settings)
    stopping = threading.Event()
    thread = threading.Thread(target=service.run, args=[stopping], name="stream", daemon=True)
    with suppress(ValueError):  # the names are taken if this process runs another already
        REGISTRY.register(service.meter)
    # A fetch is tens of thousands of short-lived objects, which would set off many collections.
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    thread.start()
    try:
        yield service
    finally:
        stopping.set()
        thread.join()
        gc.set_threshold(*thresholds)
        with suppress(KeyError):
            REGISTRY.unregister(service.meter)


class ClusterService(Service):
    def __init__(self, settings: Settings) -> None:
        self._options, self._topics = client_options(settings), Topics.of(settings)
        folder = Folder(settings.data)
        folder.upgrade()
        super().__init__(settings, folder.hash_key())
        self.meter, self._echoes = Meter(self._readings), Echoes(folder.hash_key())
        self._checkpoints = Checkpoints(folder.path, self.meter)
        self._stream: Stream | None = None
        self._trouble = "Connecting to Kafka."
        blank = Replica(settings)
        self._market = Monitor(blank.catalogue, blank.market_options).view

    def run(self, stopping: threading.Event) -> None:
        pause = 1.0
        while not stopping.is_set():
            try:
                self._run_once(stopping)
            except BaseException as error:  # a panic in polars is no Exception
                known = str(error) if isinstance(error, TradewindError) else None
                known = known or explain(error, self.settings)
                self._trouble = known or f"The stream failed with {type(error).__name__}."
                logger.error("%s Trying again in %d s.", self._trouble, pause, exc_info=not known)
                self.meter.restarts += 1
            was_ready = self._stream and not self._stream.why_unready()
            self._market, self._stream, self.meter.leading = self.market, None, False
            stopping.wait(pause)
            pause = 1.0 if was_ready else min(2 * pause, LONGEST_PAUSE)

    @property
    def replica(self) -> Replica:  # type: ignore[override]
        return self._loaded().journal.replica

    @property
    def market(self) -> MarketView:
        stream = self._stream
        return stream.published.market if stream and stream.loaded else self._market

    def why_unready(self) -> str | None:
        stream = self._stream
        return stream.why_unready() if stream else self._trouble

    def owner_address(self, user: Id) -> str | None:
        stream = self._loaded()
        shard = stream.journal.resolve(user_key(self.intake.conceal(user))) % stream.site.shards
        if self._host(stream, shard):
            return None
        address = stream.journal.owners.get(shard)
        if not address or (stream.worker and address == stream.worker.address):
            raise _no_owner(shard)
        return address

    def status(self) -> Status:
        if not (stream := self._stream) or not stream.loaded:
            return Status(0, 0, 0, 0, None, None)
        ledger = stream.journal.ledger
        with stream.journal.moved:
            events, users = sum(ledger.events), sum(ledger.users)
        return self._status(events, users, stream.published.results["accuracy"])

    def recent_users(self, count: int = 20) -> list[str]:
        worker = self._loaded().worker
        hosts = worker.hosts.values() if worker else ()
        return list(dict.fromkeys(u for host in hosts for u in list(host.owed.recent)))[:count]

    def ingest(self, events: Any, options: ReadOptions | None = None) -> IngestReport:
        found = self._loaded().site.intake.events(events, options)
        writer = self._writer(found.report)
        if found.items is not None:
            writer.items(found.items, overwrite=False)
        writer.events(found.chunks())
        return found.report

    def put_items(self, items: Any, options: ReadOptions | None = None) -> IngestReport:
        return self._put_table("item", items, options)

    def put_brands(self, brands: Any, options: ReadOptions | None = None) -> IngestReport:
        return self._put_table("brand", brands, options)

    def put_users(self, users: Any, options: ReadOptions | None = None) -> IngestReport:
        return self._put_table("user", users, options)

    def is_merged(self, user: Id) -> bool:
        return user_key(self.intake.conceal(user)) in self._loaded().journal.aliases

    def _customer(self, user: str) -> Customer:
        stream = self._loaded()
        key = stream.journal.resolve(user_key(user))
        if not (host := self._host(stream, key % stream.site.shards)):
            raise _no_owner(key % stream.site.shards)
        return host.shard.customer(host.shard.users.find(key))

    def _outcome_sums(self) -> np.ndarray:
        return self._loaded().published.results["outcomes"]

    def _run_once(self, stopping: threading.Event) -> None:
        partitions, identity = ensure_topics(self.settings)
        self._check_folder(identity)
        with closing(Wire(self._options)) as wire:
            site = Site(
                *(self.settings, self._topics, partitions, wire, self._checkpoints),
                *(self.intake.keeping_addresses(), self._echoes, self.meter),
            )
            self._trouble = "Loading the checkpoints."
            self._stream = Stream(site, self._scores_for, stopping)
            self._stream.run()

    def _check_folder(self, identity: str | None) -> None:
        """Offsets mean nothing in topics other than those that they were taken from."""
        if not (saved := self._checkpoints.load_if_sound("deployment")):
            self._checkpoints.save("deployment", 0, {"journal": identity})
        elif saved["journal"] != identity:
            raise StoreError(
                f"The checkpoints in {self._checkpoints.path} belong to another broker, or to "
                "topics that were deleted. Choose another --data, or delete that folder."
            )

    def _scores_for(self, user: str) -> list[Recommendation] | None:
        try:
            return self.recommend(user, self.settings.scores_k)
        except UnavailableError:  # merged a moment ago, so another shard will publish
            return None

    def _loaded(self) -> Stream:
        stream = self._stream
        if not stream or not stream.loaded:
            raise UnavailableError(self.why_unready())
        return stream

    def _host(self, stream: Stream, shard: int) -> Host | None:
        host = stream.worker.hosts.get(shard) if stream.worker else None
        return host if host and host.ready else None

    def _writer(self, report: IngestReport) -> Writer:
        stream = self._loaded()
        return Writer(stream.site, stream.journal, report)

    def _put_table(
        self, key: Literal["item", "brand", "user"], source: Any, options: ReadOptions | None
    ) -> IngestReport:
        table, report = self.intake.table(source, key, options)
        getattr(self._writer(report), f"{key}s")(table)
        report.accepted = len(table)
        return report

    def _readings(self) -> dict[str, tuple[str, float | None]]:
        age = unlearned = unowned = None
        if (stream := self._stream) and stream.loaded:
            journal, age = stream.journal, stream.published.age
            unlearned = max(sum(journal.ledger.events) - stream.published.results["events"], 0)
            unowned = sum(not journal.owners.get(shard) for shard in range(stream.site.shards))
        return {
            "ready": ("1 if this process can answer", self.why_unready() is None),
            "learner_lag": ("Events that the learner has yet to take in", unlearned),
            "learner_silence_seconds": ("Time since the learner last published", age),
            "shards_unowned": ("Shards for which no worker says that it is ready", unowned),
        }


def _no_owner(shard: int) -> UnavailableError:
    return UnavailableError(f"Shard {shard}, which holds this user, has no ready worker just now.")
