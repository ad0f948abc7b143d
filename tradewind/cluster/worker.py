"""The worker's loop: apply what has reached its shards, publish scores, and forward its input."""

from __future__ import annotations

import logging
import socket
import time

from aiokafka import TopicPartition

from tradewind.cluster import bundles, scores
from tradewind.cluster.forwarder import Forwarder
from tradewind.cluster.host import Host
from tradewind.cluster.inlet import EPOCH
from tradewind.cluster.journal import Journal
from tradewind.cluster.ledger import BACKLOG, OWNER
from tradewind.cluster.pace import Pace
from tradewind.cluster.site import Site
from tradewind.runtime.background import DAYS_PER_SECOND
from tradewind.settings import Settings
from tradewind.store.state import State
from tradewind.streams.kafka.fetching import Fetches, top_up
from tradewind.streams.kafka.member import Member

IDLE_POLL, BUSY_POLL = 0.1, 0.02  # seconds
GATHERING, LONGEST_GATHERING = 3, 0.3  # times the last round's length, and in seconds
WORTH_GATHERING = 100  # events in a round; with time to spare, fewer go on nearly at once

logger = logging.getLogger("tradewind")


class Worker:
    def __init__(
        self, site: Site, journal: Journal, member: Member, recommend: scores.Recommend
    ) -> None:
        self._site, self._journal, self._member = site, journal, member
        self.address = advertised_address(site.settings)
        self.hosts: dict[int, Host] = {}  # replaced and never changed, as requests read it
        self._forwarder = Forwarder(site, journal)
        self._publisher = scores.Publisher(site, recommend, journal.lock)
        self._assigned: frozenset[TopicPartition] | None = None
        self._turn, self._reported = 0, time.monotonic()
        self._reporting, self._claiming = Pace(1, 1), Pace(1, 1, at_once=True)
        self._sweeping = Pace(0, 0.2, at_once=True)
        self._claimed: set[int] = set()
        self._gathering_until = 0.0
        self._probe: tuple[float, dict[TopicPartition, int]] = time.time(), {}

    def why_unready(self) -> str | None:
        if self._assigned is None or self._assigned != self._member.assigned:
            return "Joining the workers' consumer group."
        if waiting := [str(number) for number, host in self.hosts.items() if not host.ready]:
            return f"Recovering shard {', '.join(waiting)}."
        return None

    def step(self) -> None:
        self._follow_assignment()
        fetches = self._poll()
        self._apply(fetches)
        self._forward(fetches)
        self._claim()
        ready = [host.owed for host in self.hosts.values() if host.ready]
        self._publisher.publish(ready, self._is_behind())
        for host in self.hosts.values():
            host.tidy()
        self._measure(fetches)

    def sweep(self) -> None:
        """For a thread of its own."""
        unswept = [(host.people, set(host.people.unswept)) for host in self.hosts.values()]
        if not self._sweeping.due or not any(names for _, names in unswept):
            time.sleep(0.1)
            return
        with self._sweeping:
            scores.sweep(self._site, {name for _, names in unswept for name in names})
        for people, names in unswept:
            people.unswept -= names

    def finish(self) -> None:
        """At a clean stop, so that the next owners have nothing to replay."""
        for host in self.hosts.values():
            host.save()
        self._journal.append([self._owner(number, False) for number in self.hosts], timeout=2)

    def _follow_assignment(self) -> None:
        if (assigned := self._member.assigned) is None:
            return
        topic = self._site.topics.shards
        self._forwarder.assign([partition for partition in assigned if partition.topic != topic])
        numbers = {partition.partition for partition in assigned if partition.topic == topic}
        if max(numbers, default=0) >= self._site.shards:
            raise RuntimeError(f"Partitions were added to {topic}.")
        if lost := self.hosts.keys() - numbers:
            self.hosts = {n: host for n, host in self.hosts.items() if n in numbers}
            self._claimed -= lost
            self._journal.commit([self._owner(number, False) for number in lost])
        for number in sorted(numbers - self.hosts.keys()):
            self.hosts = self.hosts | {number: Host(number, self._site, self._journal)}
        if assigned != self._assigned:
            logger.info("This worker holds shards %s.", sorted(numbers))
            self._assigned, self._probe = assigned, (self._probe[0], {})

    def _poll(self) -> Fetches:
        forwarder, rest = self._forwarder, self._gathering_until - time.monotonic()
        wanted = {host.partition: host.offset for host in self.hosts.values()}
        if forwarder.behind or rest <= 0:
            wanted |= forwarder.wanted()
            rest = BUSY_POLL if forwarder.behind else IDLE_POLL
        hurried = forwarder.can_forward or self._publisher.in_a_hurry
        fetches = self._member.poll(wanted, 0 if hurried else rest)
        if not forwarder.behind:
            top_up(fetches, forwarder.inlets, self._member.poll)
        return fetches

    def _apply(self, fetches: Fetches) -> None:
        """Whatever a delta implies is durable first: once it counts, nobody does that again."""
        site, hosts = self._site, [h for h in self.hosts.values() if h.partition in fetches]
        self._turn += 1  # the first shard of a round has first call on the training budget
        hosts.sort(key=lambda host: (host.number + self._turn) % site.shards)
        taken = [(host, *new) for host in hosts if (new := host.take(fetches[host.partition]))]
        if not taken:
            return
        scores.withdraw(site, [name for *_, outcome in taken for name in outcome.withdrawn])
        relays = [rows for *_, outcome in taken for rows in outcome.relays]
        relayed = site.wire.post(site.topics.shards, bundles.encode(relays, site.shards))
        self._journal.commit(
            [host.entry(start, outcome, relayed) for host, start, outcome in taken]
        )
        for host, _, outcome in taken:
            if host.mark >= host.offset:
                site.meter.events += outcome.events
                continue
            # Another worker's shorter delta won, so part of what was applied here never counted.
            logger.warning("Shard %d had two owners for a moment, and is reloaded.", host.number)
            self.hosts = self.hosts | {host.number: Host(host.number, site, self._journal)}

    def _forward(self, fetches: Fetches) -> None:
        """A round costs much the same for ten events as for a thousand, so live input gathers."""
        started = time.monotonic()
        self._forwarder.take(fetches)
        if not (ends := self._forwarder.forward()):
            return
        # Its own shards' rows come back before any scoring, or they would wait for a turn of it.
        for _ in range(3):
            if hosts := [host for n, host in self.hosts.items() if host.offset < ends.get(n, 0)]:
                self._apply(self._member.poll({h.partition: h.offset for h in hosts}, BUSY_POLL))
        now = time.monotonic()
        worth = 1 if self._publisher.in_a_hurry else self._forwarder.last_round / WORTH_GATHERING
        pause = min(GATHERING * (now - started), LONGEST_GATHERING)
        self._gathering_until = now + pause * min(worth, 1)

    def _claim(self) -> None:
        """Say where ready shards are, and again if an evicted worker has said otherwise."""
        owners = self._journal.owners
        ready = {number for number, host in self.hosts.items() if host.ready}
        wrong = {number for number in ready if owners.get(number) != self.address}
        if wrong and (self._claiming.due or wrong - self._claimed):
            with self._claiming:
                self._journal.commit([self._owner(number, True) for number in wrong])
        self._claimed = ready

    def _owner(self, number: int, ready: bool) -> State:
        return {"kind": OWNER, "shard": number, "address": self.address, "ready": ready}

    def _is_behind(self) -> bool:
        inlets = self._forwarder.inlets.values()
        return sum(max(inlet.lag, len(inlet.due)) for inlet in inlets) > BACKLOG

    def _measure(self, fetches: Fetches) -> None:
        meter, hosts = self._site.meter, self.hosts.values()
        inlets = self._forwarder.inlets
        done = {tp: inlet.position % EPOCH for tp, inlet in inlets.items()}
        done |= {host.partition: host.offset for host in hosts}
        # Freshness: note where the partitions end, and see when all of that has been dealt with.
        noted, ends = self._probe
        if fetches and all(done.get(tp, end) >= end for tp, end in ends.items()):
            ends = {tp: inlet.end or 0 for tp, inlet in inlets.items()}
            ends |= {host.partition: host.end for host in hosts}
            meter.current_as_of = noted
            self._probe = min(fetch.heard for fetch in fetches.values()), ends
        elif not done:
            meter.current_as_of = time.time()
        for kind in ("events", "items", "users"):
            topic = getattr(self._site.topics, kind)
            meter.lag[kind] = sum(inlet.lag for tp, inlet in inlets.items() if tp.topic == topic)
        meter.lag["shards"] = sum(max(host.end - host.offset, 0) for host in hosts)
        meter.scores_owed = sum(len(host.owed) for host in hosts)
        if self._reporting.due:
            with self._reporting:
                self._member.commit(done)
                meter.shard_users = {host.number: len(host.shard.users) for host in hosts}
                now = time.monotonic()
                self._journal.replica.teacher.earn((now - self._reported) * DAYS_PER_SECOND)
                self._reported = now


def advertised_address(settings: Settings) -> str:
    if settings.advertise:
        address = settings.advertise.rstrip("/")
        return address if "://" in address else f"http://{address}"
    host = settings.host
    if host in ("0.0.0.0", "::"):
        host = socket.gethostbyname(socket.gethostname())
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"
