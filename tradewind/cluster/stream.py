"""One run of a process's threads, from connecting until a stop or a failure."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from tradewind.cluster.journal import Journal
from tradewind.cluster.leader import Candidate
from tradewind.cluster.published import Published
from tradewind.cluster.scores import Recommend
from tradewind.cluster.site import Site
from tradewind.cluster.worker import Worker
from tradewind.errors import UnavailableError
from tradewind.streams.kafka.member import Member
from tradewind.streams.kafka.topics import groups

GRACE = 8  # seconds that a stop waits for brokers


class Stream:
    """After a failure nothing in memory is trusted: the next run starts from the checkpoints."""

    def __init__(self, site: Site, recommend: Recommend, stopping: threading.Event) -> None:
        self.site, self._recommend, self._stopping = site, recommend, stopping
        self.journal = Journal(site)
        self.published = Published(site, self.journal)
        self.worker: Worker | None = None
        self.loaded = False  # the replica and the models are current
        self._failures: list[BaseException] = []

    def why_unready(self) -> str | None:
        if not self.loaded:
            return "Reading the journal."
        if self.site.settings.role == "learner":
            return None
        return self.worker.why_unready() if self.worker else "Joining the workers' consumer group."

    def run(self) -> None:
        try:
            with ExitStack() as running:
                self._start(running)
                while not self.site.wire.cut.is_set() and not self._stopping.wait(0.1):
                    pass
        except UnavailableError:
            if not self._failures and not self._stopping.is_set():
                raise
        if self._failures:
            raise self._failures[0]

    def _start(self, running: ExitStack) -> None:
        site, journal, enter = self.site, self.journal, running.enter_context
        role, session = site.settings.role, site.settings.kafka_session_seconds
        workers, learners = groups(site.settings)
        threading.Thread(target=self._cut_after_grace, daemon=True).start()
        site.wire.connect()
        poll = enter(site.wire.reader([journal.partition]))
        enter(self._looping("journal", partial(journal.follow, poll), journal.save))
        journal.greet()
        self.published.refresh()
        self.loaded = True
        enter(self._looping("models", self.published.watch))
        if role != "worker":
            member = enter(Member(site.wire, learners, [site.topics.journal], session))
            candidate = Candidate(site, journal, self.published, member)
            enter(self._looping("learner", candidate.step, candidate.finish))
        if role != "learner":
            member = enter(Member(site.wire, workers, [*site.inputs, site.topics.shards], session))
            self.worker = Worker(site, journal, member, self._recommend)
            enter(self._looping("sweeper", self.worker.sweep))
            enter(self._looping("worker", self.worker.step, self.worker.finish))

    @contextmanager
    def _looping(
        self, name: str, step: Callable[[], None], finish: Callable[[], None] | None = None
    ) -> Iterator[None]:
        """`finish` runs only after a whole step, so it never saves half of one."""
        leaving, cut = threading.Event(), self.site.wire.cut

        def loop() -> None:
            try:
                while not leaving.is_set() and not cut.is_set():
                    step()
                if finish and not self._failures:
                    with suppress(UnavailableError):
                        finish()
            except BaseException as error:
                if not cut.is_set():
                    self._failures.append(error)
                    cut.set()

        thread = threading.Thread(target=loop, name=name, daemon=True)
        thread.start()
        try:
            yield
        finally:
            leaving.set()
            thread.join()

    def _cut_after_grace(self) -> None:
        cut = self.site.wire.cut
        while not cut.is_set() and not self._stopping.is_set():
            time.sleep(0.1)
        cut.wait(GRACE if self.loaded else 0)
        cut.set()
