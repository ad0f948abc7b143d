"""From an event in the input topic to its user's list in the scores topic, on one worker.

What decides the wait is the number of distinct users a second, since each is owed a list. So a
load names it: each second's events are dealt among that many users, drawn anew from known ones.
Probes are users with a single event, so the first list under their key is the one that it caused.
"""

from __future__ import annotations

import asyncio
import re
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import uvloop

from benchmarks.deployment import KEY, Server, Topic, until
from benchmarks.kafka.rig import as_records, deploy, producing, send, settle
from tradewind.settings import Settings
from tradewind.simulate import simulate
from tradewind.streams.kafka.broker import HOST

SECONDS, SENDS = 10, 20  # sends a second, each with two probes
USERS = 2_500

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Load(NamedTuple):
    """Each is a second's worth."""

    events: int
    users: int
    requests: int


LOADS = [
    Load(0, 0, 0),
    Load(1_000, 300, 0),
    Load(10_000, 300, 0),
    Load(10_000, 300, 500),
    Load(10_000, 500, 500),
    Load(10_000, 1_000, 500),
    Load(10_000, 2_000, 0),
]


def latency(kafka: str, scratch: Path, loads: Sequence[Load] = LOADS) -> None:
    start = datetime.now(UTC) - timedelta(days=9)
    market = simulate(users=USERS, brands=200, days=7, events=10 * USERS, start=start)
    with deploy(kafka, scratch, requests_per_second=10**6) as deployment:
        server, learner = (deployment.start(role) for role in ("worker", "learner"))
        settings = deployment.settings
        server.wait_until_ready()
        send(settings, market.items, market.events)
        settle(learner, len(market.events))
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
        sent, replies = uvloop.run(_play(server, settings, traffic, askers))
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
    size, idle = len(traffic) // (SECONDS * SENDS), deque[Connection]()
    names = [f"probe-{time.time_ns()}-{number}" for number in range(2 * SECONDS * SENDS)]
    probes = pl.DataFrame({"user": names, "type": "view", "item": "sku-1"})
    others, own = (as_records(events, settings.shards) for events in (traffic, probes))

    async def publish(turn: int) -> None:
        sent.update(dict.fromkeys(names[2 * turn : 2 * turn + 2], time.time()))
        await produce(others[turn * size : (turn + 1) * size] + own[2 * turn : 2 * turn + 2])

    async def ask(turn: int) -> None:
        started = time.perf_counter()
        connection = idle.pop() if idle else await asyncio.open_connection(HOST, server.port)
        await _get(connection, f"/v1/recommendations?user={askers[turn]}")
        replies.append(time.perf_counter() - started)
        idle.append(connection)

    async with producing(settings) as produce:
        await asyncio.gather(_evenly(publish, SECONDS * SENDS), _evenly(ask, len(askers)))
    for _, writer in idle:
        writer.close()
    return sent, replies


async def _get(connection: Connection, path: str) -> None:
    """A full client would take as much of the machine as the server does."""
    reader, writer = connection
    writer.write(f"GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\n\r\n".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200"), head
    await reader.readexactly(int(re.findall(rb"Content-Length: (\d+)", head)[0]))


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
