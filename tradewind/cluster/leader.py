"""The learner under Kafka. Whichever process the learners' group gives the journal to leads.

The others stand by. A leader reads the journal for itself, from its own checkpoint on, so it may
fall behind or die without holding up any worker.
"""

from __future__ import annotations

import logging
import time

import numpy as np

from tradewind.cluster.checkpoints import offset_of
from tradewind.cluster.journal import Cursor, Journal
from tradewind.cluster.ledger import BACKLOG, DELTA, RECOUNT
from tradewind.cluster.outputs import MarketTopics
from tradewind.cluster.pace import Pace
from tradewind.cluster.published import MARKET, MODEL, RESULTS, Published
from tradewind.cluster.site import Site
from tradewind.errors import UnavailableError
from tradewind.graph.batch import DAY
from tradewind.graph.catalogue import Change
from tradewind.market.tally import DATE
from tradewind.runtime import background
from tradewind.runtime.delta import Delta
from tradewind.runtime.learner import Learner
from tradewind.store.state import State, unpack
from tradewind.streams.kafka.fetching import Fetch
from tradewind.streams.kafka.member import Member

HEARTBEAT_SECONDS = 10
BRANDS_SECONDS = 2
BACKLOG_EMBEDDING_SECONDS = 60  # an embedding of a part of a backlog is soon out of date

logger = logging.getLogger("tradewind")


class Candidate:
    def __init__(self, site: Site, journal: Journal, published: Published, member: Member) -> None:
        self._parts, self._member = (site, journal, published), member
        self._partition, self._meter = journal.partition, site.meter
        self._leader: Leader | None = None

    def step(self) -> None:
        self._meter.leading = bool(self._member.assigned)
        if not self._member.assigned:
            self._leader, self._meter.training = None, False
            self._member.poll({}, 0.2)
            return
        leader = self._leader = self._leader or Leader(*self._parts)
        fetches = self._member.poll({self._partition: leader.cursor.offset}, background.PAUSE)
        if fetch := fetches.get(self._partition):
            leader.absorb(fetch)
            self._meter.training |= leader.training
            if leader.work():
                self._member.commit({self._partition: leader.cursor.offset})
                self._meter.training = leader.training

    def finish(self) -> None:
        if self._leader:
            self._leader.save()


class Leader:
    def __init__(self, site: Site, journal: Journal, published: Published) -> None:
        logger.info("This process is the learner.")
        self._site, self._journal, self._published = site, journal, published
        self.cursor, self._learner = Cursor(site.shards), Learner(journal.replica)
        self._topics = MarketTopics(site, journal.replica)
        self._recounted, self._asked = 0, 0
        self._clock = 0  # the event-time clock as of the cursor
        self._lowest = 0.0  # watermark since days were last closed
        self._open_days: set[int] = set()  # that have had trips
        self._unsaved = False
        self.training = True  # until a look at the models finds no steps due
        self._shown: dict[str, object] = {}
        self._learning = Pace(background.PAUSE, background.BUSY_SHARE)
        self._closing, self._sharing = Pace(background.PAUSE, 1), Pace(background.PAUSE, 0.1)
        self._saving, self._heartbeat = (
            Pace(site.settings.checkpoint_seconds),
            Pace(HEARTBEAT_SECONDS),
        )
        self._listing, self._embedding = Pace(BRANDS_SECONDS), Pace(BACKLOG_EMBEDDING_SECONDS)
        if saved := site.checkpoints.load_if_sound("learner"):
            journal.reach(saved["journal"])
            self.cursor.restore(saved["cursor"])
            self._learner.restore(saved["learner"])
            self._topics.alerts, self._recounted = saved["alerts"], saved["recounted"]
            self._open_days = set(saved.get("open_days", ()))

    def absorb(self, fetch: Fetch) -> None:
        journal, ledger = self._journal, self.cursor.ledger
        if fetch.missed:
            self._site.meter.report_loss("the learner's part of the journal", fetch.missed)
            with journal.moved:  # the deltas are gone, but the replica knows how far they reached
                self.cursor.restore(journal.cursor.state())
            return
        journal.reach(fetch.next)
        sources = self._site.sources(journal.ledger.sources)
        for entry in self.cursor.read(fetch):
            self._lowest = min(self._lowest, ledger.watermark(sources))
            if entry["kind"] == DELTA:
                for packed in entry["training"]:
                    self._learner.absorb(delta := Delta.from_state(unpack(packed)))
                    self._open_days.update(np.unique(delta.tally["trips"][:, DATE]).tolist())
                for key in entry["erased"]:
                    self._learner.erase(key)
                self._clock = max(self._clock, entry["clock"])
        self._unsaved |= bool(fetch.records)
        self.training |= bool(fetch.records)
        with journal.moved:
            if journal.cursor.offset == self.cursor.offset:
                self._clock = journal.replica.graph.clock.now
        if self._closing.due:
            with self._closing:
                # Closing waits a turn, since a partition's first deltas can overtake its progress.
                self._close_days(int(min(self._lowest, self._clock)) // DAY)
            self._lowest = ledger.watermark(sources)

    def work(self) -> bool:
        """Do the chores that are due. Says if it shared its results."""
        if self._learning.due:
            with self._learning:
                self._learn()
        if self._saving.due:
            with self._saving:
                self.save()
        if not self._sharing.due:
            return False
        with self._sharing:
            self._share()
        return True

    def save(self) -> None:
        if not self._unsaved:
            return
        checkpoints = self._site.checkpoints
        saved: State = {"cursor": self.cursor.state(), "learner": self._learner.state()}
        saved |= {"alerts": self._topics.alerts, "recounted": self._recounted}
        saved["open_days"] = sorted(self._open_days)
        saved["journal"] = self._journal.settled_offset()
        self._unsaved = not checkpoints.save("learner", self.cursor.offset, saved)
        if not self._unsaved and self._recounted >= self._journal.ledger.recount:
            checkpoints.discard("recount-*")

    def _close_days(self, today: int) -> None:
        """Only as far as the last day that had trips, so that history may follow today's events."""
        if ended := {day for day in self._open_days if day < today}:
            self._learner.monitor.close_days((max(ended) + 1) * DAY)
            self._open_days -= ended

    def _learn(self) -> None:
        try:
            self._recount_audiences()
            self.training = self._learner.train(background.STEPS)
            self._unsaved |= self.training
            if not self._in_backlog() or self._embedding.due:
                with self._embedding:
                    self._learner.monitor.refresh()
        except UnavailableError:
            raise
        except Exception:
            logger.exception("Learning failed, and will be tried again")
            time.sleep(1)

    def _recount_audiences(self) -> None:
        """After a late catalogue, in a calm moment: links made while shards answer are missed."""
        journal, ledger, checkpoints = self._journal, self.cursor.ledger, self._site.checkpoints
        offset = self.cursor.offset
        with journal.replica.lock:
            self._learner.note_change(Change(list(journal.rebranded), {}))
            journal.rebranded.clear()
        if ledger.recount > self._recounted:
            names = [f"recount-{shard}" for shard in range(self._site.shards)]
            if all(offset_of(checkpoints.latest(name)) >= ledger.recount for name in names):
                answers = [answer for name in names if (answer := checkpoints.load(name))]
                if all(answer["journal"] <= offset for answer in answers):
                    self._learner.replace_audience([answer["audiences"] for answer in answers])
                    self._recounted = ledger.recount
        elif self._learner.wants_recount and self._asked <= offset and not self._in_backlog():
            self._asked = journal.append([{"kind": RECOUNT}])

    def _in_backlog(self) -> bool:
        ledger = self._journal.ledger
        waiting = sum(ledger.events) - sum(self.cursor.ledger.events)
        waiting += sum(unapplied.events for unapplied in ledger.rounds)
        behind = (ledger.source(name).behind for name in self._site.sources(ledger.sources))
        return waiting > BACKLOG or any(behind)

    def _share(self) -> None:
        learner, offset, view = self._learner, self.cursor.offset, self._learner.monitor.view
        if self._is_new(MODEL, learner.model):
            self._published.offer(MODEL, offset, learner.model)
        if self._is_new(MARKET, view):
            self._published.offer(MARKET, offset, view)
            self._unsaved |= self._topics.publish_alerts(view)
        if self._listing.due and self._is_new("brands", view.chart):
            with self._listing:
                self._topics.publish_brands(view)
        if self._shown.get(RESULTS) != offset or self._heartbeat.due:
            self._shown[RESULTS] = offset
            results: State = {"outcomes": learner.outcomes, "accuracy": learner.accuracy.recent}
            with self._heartbeat:
                results["events"] = sum(self.cursor.ledger.events)
                self._published.offer(RESULTS, offset, results)

    def _is_new(self, name: str, value: object) -> bool:
        earlier, self._shown[name] = self._shown.get(name), value
        return earlier is not value
