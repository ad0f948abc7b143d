"""From an event in the input topic to its user's list in the scores topic, on one process.

What decides the wait is the number of distinct users a second, since each is owed a list. So a
load names it: each second's events are dealt among that many users, drawn anew from known ones.
Probes are users with a single event, so the first list under their key is the one that it caused.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import aiohttp
import numpy as np
import polars as pl

from benchmarks.deployment import KEY, Server, Topic, until
from benchmarks.kafka.rig import deploy, producing, send, settle
from tradewind.settings import Settings
from tradewind.simulate import simulate

SECONDS, SENDS = 10, 20  # sends a second, each with two probes
USERS = 6_000


class Load(NamedTuple):
    """Each is a second's worth."""

    events: int
    users: int
    requests: int


LOADS = [
    Load(0, 0, 0),
    Load(1_000, 300, 0),
    Load(10_000, 300, 0),
    Load(10_000, 100, 500),
    Load(10_000, 300, 500),
    Load(10_000, 5_000, 500),
]


def latency(kafka: str, scratch: Path, loads: Sequence[Load] = LOADS) -> None:
    start = datetime.now(UTC) - timedelta(days=9)
    market = simulate(users=USERS, brands=200, days=7, events=10 * USERS, start=start)
    with deploy(kafka, scratch, requests_per_second=10**6) as deployment:
        server, settings = deployment.start().wait_until_ready(), deployment.settings
        send(settings, market.items, market.events)
        settle(server, len(market.events))
        _drain(server)
        print("A second: events   users requests   lists | list in ms: p50   p99 | reply: p50  p99")
        for load in loads:
            _measure(server, settings, market.events.drop("time"), load)


def _measure(server: Server, settings: Settings, past: pl.DataFrame, load: Load) -> None:
    known, random = past["user"].unique().sort(), np.random.default_rng(load)
    traffic = past.sample(SECONDS * load.events, with_replacement=True, seed=0)
    if load.events:
        crowds = (random.choice(len(known), load.users, replace=False) for _ in range(SECONDS))
        dealt = [random.permutation(np.resize(crowd, load.events)) for crowd in crowds]
        traffic = traffic.with_columns(user=known.gather(np.concatenate(dealt)))
    askers = known.sample(SECONDS * load.requests, with_replacement=True, seed=0).to_list()
    with closing(Topic(settings, "scores")) as scores:
        earlier = len(scores.records())
        sent, replies = asyncio.run(_play(server, settings, traffic, askers))
        ended = 1e3 * time.time()
        _drain(server)
        lists = scores.records()[earlier:]
    assert {record.key.decode() for record in lists} >= {*traffic["user"], *sent}
    waits = [r.timestamp - 1e3 * sent[name] for r in lists if (name := r.key.decode()) in sent]
    made = sum(record.timestamp < ended for record in lists) / SECONDS
    line = f"{load.events:16,}{load.users + 2 * SENDS:8,}{load.requests:9,}{made:8,.0f} |"
    line += "{:16,.0f}{:6,.0f} |".format(*np.percentile(waits, [50, 99]))
    if replies:
        line += "{:11,.0f}{:5,.0f}".format(*np.percentile(replies, [50, 99]) * 1e3)
    print(line, flush=True)


async def _play(
    server: Server, settings: Settings, traffic: pl.DataFrame, askers: list[str]
) -> tuple[dict[str, float], list[float]]:
    """Gives the time at which each probe was sent, and how long each reply took."""
    sent: dict[str, float] = {}
    replies: list[float] = []
    size, headers = len(traffic) // (SECONDS * SENDS), {"Authorization": f"Bearer {KEY}"}

    async def publish(turn: int) -> None:
        names = [f"probe-{time.time_ns()}-{number}" for number in range(2)]
        sent.update(dict.fromkeys(names, time.time()))
        probes = pl.DataFrame({"user": names, "type": "view", "item": "sku-1"})
        await produce(pl.concat([traffic.slice(turn * size, size), probes], how="diagonal"))

    async def ask(turn: int) -> None:
        started = time.perf_counter()
        async with session.get(f"/v1/recommendations?user={askers[turn]}") as reply:
            await reply.read()
        replies.append(time.perf_counter() - started)

    async with (
        producing(settings) as produce,
        aiohttp.ClientSession(server.url, headers=headers, raise_for_status=True) as session,
    ):
        await asyncio.gather(_evenly(publish, SECONDS * SENDS), _evenly(ask, len(askers)))
    return sent, replies


async def _evenly(work: Callable[[int], Awaitable[None]], turns: int) -> None:
    """Each turn starts on time, whether or not earlier ones have ended."""
    started = time.monotonic()
    async with asyncio.TaskGroup() as tasks:
        for turn in range(turns):
            await asyncio.sleep(started + turn * SECONDS / turns - time.monotonic())
            tasks.create_task(work(turn))


def _drain(server: Server) -> None:
    time.sleep(1)
    until(lambda: server.metric("lag") + server.metric("scores_owed") == 0, 300, pause=0.5)
    time.sleep(0.5)
