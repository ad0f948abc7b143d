"""The journal: one order for all that processes share. Each applies it to its own replica."""

from __future__ import annotations

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator

from aiokafka import TopicPartition

from tradewind.cluster import ledger as kinds
from tradewind.cluster.checkpoints import offset_of, seconds_since
from tradewind.cluster.ledger import Ledger
from tradewind.cluster.lock import YieldingLock
from tradewind.cluster.pace import Pace
from tradewind.cluster.site import Site
from tradewind.errors import StoreError, UnavailableError
from tradewind.graph.catalogue import Change
from tradewind.graph.links import Links
from tradewind.runtime.replica import Replica
from tradewind.store.state import State, pack, unpack
from tradewind.streams.columns import from_plain
from tradewind.streams.kafka.fetching import Fetch, Poll
from tradewind.streams.kafka.parts import Assembler, compress, decompress

FOREVER = float("inf")
MOST_RECEIPTS = 10_000
SILENCE = 10  # seconds

logger = logging.getLogger("tradewind")


class Cursor:
    """A place in the journal, with the ledger as of that place."""

    def __init__(self, shards: int) -> None:
        self.offset, self.ledger, self._assembler = 0, Ledger(shards), Assembler()

    def read(self, fetch: Fetch) -> Iterator[State]:
        """The entries that count."""
        for record in fetch.records:
            if message := self._assembler.add(record.offset, record.value):
                for entry in unpack(decompress(message))["entries"]:
                    if self.ledger.admit(entry, record.offset):
                        yield entry
        self.offset = fetch.next

    def state(self) -> State:
        parts = {"ledger": self.ledger.state(), "assembler": self._assembler.state()}
        return parts | {"offset": self.offset}

    def restore(self, state: State) -> None:
        self.offset = state["offset"]
        self.ledger.restore(state["ledger"])
        self._assembler.restore(state["assembler"])


class Journal:
    """One thread calls `follow`. Any thread may write, wait and read."""

    def __init__(self, site: Site) -> None:
        self._site, self.partition = site, TopicPartition(site.topics.journal, 0)
        self.replica, self.cursor = Replica(site.settings), Cursor(site.shards)
        self.lock = self.replica.lock = YieldingLock()  # type: ignore[assignment]
        self.ledger = self.cursor.ledger
        self.moved = threading.Condition()  # held while the cursor moves
        self.owners: dict[int, str | None] = {}  # the address of each shard's ready worker
        self.aliases: dict[int, int] = {}  # a merged user's key: the key of whom it joined
        self.rebranded: set[int] = set()  # items that the learner has yet to hear of
        self.folds = 0  # counts the catalogue changes that folded items into products
        # For writers who wait: what was left out of a message, and how far rows were passed on.
        self.receipts: OrderedDict[tuple[int, int], tuple[int, int]] = OrderedDict()
        self.relayed: dict[int, int] = {}
        self._terms: State | None = None
        self._silent = False
        self._saving = Pace(site.settings.checkpoint_seconds)
        if saved := site.checkpoints.load_if_sound("replica"):
            self._agree(saved["terms"])
            self.cursor.restore(saved["cursor"])
            self.replica.restore(saved["replica"])
            self.owners, self.aliases = saved["owners"], saved["aliases"]
            self.rebranded = set(saved["rebranded"])

    def greet(self) -> None:
        """Returns once this process has read all that was written before it started."""
        self.commit([{"kind": kinds.HELLO, "terms": self._own_terms()}])

    def append(self, entries: list[State], timeout: float = FOREVER) -> int:
        message = compress(pack({"entries": entries}))
        return self._site.wire.post(self.partition.topic, {0: message}, timeout)[0]

    def commit(self, entries: list[State]) -> None:
        """Append, and wait to see the outcome."""
        self.reach(self.append(entries))

    def reach(self, offset: int, timeout: float = FOREVER) -> bool:
        return self.wait(lambda: self.cursor.offset >= offset, timeout)

    def wait(self, condition: Callable[[], bool], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        with self.moved:
            while not self.moved.wait_for(condition, 0.2):
                if self._site.wire.cut.is_set():
                    raise UnavailableError("The connection to Kafka is closed.")
                if time.monotonic() > deadline:
                    return False
        return True

    def settled_offset(self) -> int:
        """An offset by which all that the replica now knows was written."""
        with self.moved:
            return self.cursor.offset

    def resolve(self, key: int) -> int:
        """The key of the user that a key stands for, after merges."""
        while (into := self.aliases.get(key)) is not None:
            key = into
        return key

    def follow(self, poll: Poll) -> None:
        if fetch := poll({self.partition: self.cursor.offset}, 0.2).get(self.partition):
            if fetch.missed or fetch.rewound:
                raise StoreError(
                    f"{self.partition.topic} no longer holds offset {self.cursor.offset}, where "
                    f"the checkpoint in {self._site.checkpoints.path} ends. Restore a later copy "
                    "of that folder, or start afresh with a new folder and a new kafka_prefix."
                )
            with self.moved:
                for entry in self.cursor.read(fetch):
                    self._apply(entry)
                self.moved.notify_all()
            self._site.meter.lag["journal"] = fetch.end - fetch.next
            if (silent := time.time() - fetch.heard > SILENCE) != self._silent:
                logger.warning("Kafka does not answer; waiting." if silent else "Kafka is back.")
                self._silent = silent
        if self._saving.due:
            with self._saving:
                # Whoever finds it old saves it, so it stays fresh while any process runs.
                age = seconds_since(self._site.checkpoints.latest("replica"))
                if age > 0.9 * self._site.settings.checkpoint_seconds:
                    self.save()

    def save(self) -> None:
        checkpoints, offset = self._site.checkpoints, self.cursor.offset
        if self._terms and offset > offset_of(checkpoints.latest("replica")):
            with self.replica.lock:
                saved = {"replica": self.replica.state(), "rebranded": list(self.rebranded)}
            saved |= {"terms": self._terms, "owners": self.owners, "aliases": self.aliases}
            checkpoints.save("replica", offset, saved | {"cursor": self.cursor.state()})

    def _apply(self, entry: State) -> None:
        kind, catalogue = entry["kind"], self.replica.catalogue
        if kind == kinds.DELTA:
            self._apply_delta(entry)
        elif kind == kinds.HELLO and not self._terms:
            self._agree(entry["terms"])
        elif kind == kinds.OWNER:
            shard, address = entry["shard"], entry["address"]
            if entry["ready"] or self.owners.get(shard) == address:
                self.owners[shard] = address if entry["ready"] else None
        elif kind == kinds.MERGES:
            for key, into in entry["pairs"]:
                # The first merge of an id stands, and none may close a circle.
                if key not in self.aliases and self.resolve(into) != key:
                    self.aliases[key] = into
        elif kind in (kinds.NEWS, kinds.ITEMS, kinds.BRANDS, kinds.RECOUNT):
            with self.replica.lock:
                if kind == kinds.NEWS:
                    self._note(catalogue.note(entry["news"]))
                elif kind == kinds.ITEMS:
                    for table, overwrite in entry["tables"]:
                        rows = from_plain(table).iter_rows(named=True)
                        self._note(catalogue.put_items(rows, overwrite))
                elif kind == kinds.BRANDS:
                    catalogue.put_brands(from_plain(entry["table"]).iter_rows(named=True))
                else:
                    self.rebranded.clear()

    def _apply_delta(self, entry: State) -> None:
        for links in entry["links"]:
            with self.replica.lock:
                self.replica.graph.apply(Links(*links))
        for key in entry["erased"]:
            self.aliases.pop(key, None)
            with self.replica.lock:
                self.replica.graph.erase(key)
        for end, duplicates, skipped in entry["receipts"]:
            self.receipts[entry["shard"], end] = duplicates, skipped
        while len(self.receipts) > MOST_RECEIPTS:
            self.receipts.popitem(last=False)
        self.relayed = self.relayed | {
            shard: max(end, self.relayed.get(shard, 0)) for shard, end in entry["relayed"].items()
        }

    def _note(self, change: Change) -> None:
        self.rebranded.update(change.rebranded)
        self.folds += bool(change.folded)

    def _own_terms(self) -> State:
        return {
            "the number of shards": self._site.shards,
            "the hash key": self._site.echoes.key_check,
            "market_level": self._site.settings.market_level,
            "brand_dimensions": self._site.settings.brand_dimensions,
        }

    def _agree(self, terms: State) -> None:
        """The first process to start fixes what all sums and all routing depend on."""
        for name, own in self._own_terms().items():
            if terms[name] != own:
                raise StoreError(
                    f"This deployment began with {name} {terms[name]}, and this process has {own}. "
                    "Give every process the same settings and the same --data folder, or start "
                    "afresh with a new folder and a new kafka_prefix."
                )
        self._terms = terms
