"""The HTTP API and the command line, on a simulated shop: python -m benchmarks.serving

Rates are per CPU-second of the server's process, its background training included. Waits are by
the wall clock, so they need an idle machine.
"""

from __future__ import annotations

import asyncio
import re
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import numpy as np
import polars as pl
import requests

from tests.servers import COMMAND, KEY, Server
from tradewind import Engine
from tradewind.simulate import simulate

SECONDS = 5
PEER = """
import socket, time, fastapi, uvicorn
app = fastapi.FastAPI()
@app.get("/")
async def cpu():
    return {"cpu": time.process_time()}
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
"""

Send = Callable[[aiohttp.ClientSession], Awaitable[object]]


async def fetch(session: aiohttp.ClientSession, path: str, body: bytes | None = None) -> bytes:
    async with session.request("POST" if body else "GET", path, data=body) as reply:
        return await reply.read()


def session_for(url: str) -> aiohttp.ClientSession:
    headers = {"Authorization": f"Bearer {KEY}"}
    return aiohttp.ClientSession(url, headers=headers, raise_for_status=True)


def rate(url: str, cpu: Callable[[], float], send: Send, clients: int = 32) -> float:
    """Requests per CPU-second, from clients that each wait for their last reply."""
    done, until = count(), time.monotonic() + SECONDS

    async def client(session: aiohttp.ClientSession) -> None:
        while time.monotonic() < until:
            await send(session)
            next(done)

    async def run() -> None:
        async with session_for(url) as session:
            await asyncio.gather(*(client(session) for _ in range(clients)))

    before = cpu()
    asyncio.run(run())
    return next(done) / (cpu() - before)


async def waits(url: str, loads: dict[str, tuple[int, Send]]) -> dict[str, list[float]]:
    """Each load is sent so many times a second, whether or not earlier replies have come."""
    found: dict[str, list[float]] = {name: [] for name in loads}

    async def one(name: str, send: Send, delay: float) -> None:
        await asyncio.sleep(delay)
        started = time.perf_counter()
        await send(session)
        found[name].append(time.perf_counter() - started)

    async with session_for(url) as session, asyncio.TaskGroup() as tasks:
        for name, (per_second, send) in loads.items():
            for number in range(per_second * SECONDS):
                tasks.create_task(one(name, send, 0.2 + number / per_second))
    return found


def measure(server: Server, events: pl.DataFrame) -> None:
    def cpu() -> float:
        metrics = server.request("GET", "/metrics").text
        return float(re.findall(r"^process_cpu_seconds_total (\S+)", metrics, re.M)[0])

    users, probes = cycle(events["user"].tail(5_000)), count()
    fresh = events.tail(20_000).with_columns(time=events["time"][-1])
    lines = fresh.write_ndjson().encode().splitlines()
    singles = cycle(lines)
    hundreds = cycle(b"[%b]" % b",".join(lines[at : at + 100]) for at in range(0, len(lines), 100))
    line = fresh.drop_nulls("item").head(1).with_columns(user=pl.lit("USER")).write_ndjson()

    def recommend(session: aiohttp.ClientSession) -> Awaitable[bytes]:
        return fetch(session, f"/v1/recommendations?user={next(users)}")

    def post(bodies: cycle[bytes]) -> Send:
        return lambda session: fetch(session, "/v1/events", next(bodies))

    async def event_then_list(session: aiohttp.ClientSession) -> None:
        user = f"probe-{next(probes)}"
        await fetch(session, "/v1/events", line.replace("USER", user).encode())
        await fetch(session, f"/v1/recommendations?user={user}")

    for name, send, clients, each in [
        ("GET /healthz", lambda session: fetch(session, "/healthz"), 32, 1),
        ("recommendations", recommend, 32, 1),
        ("events, 1 a post, 1 client", post(singles), 1, 1),
        ("events, 1 a post, 64 clients", post(singles), 64, 1),
        ("events, 100 a post, 16 clients", post(hundreds), 16, 100),
    ]:
        show(name, f"{each * rate(server.url, cpu, send, clients):,.0f} per CPU-second")
    loads = {
        "post of 100 events": (100, post(hundreds)),
        "recommendation": (500, recommend),
        "event to changed list": (20, event_then_list),
    }
    for name, seconds in asyncio.run(waits(server.url, loads)).items():
        median, p99 = np.percentile(seconds, [50, 99]) * 1e3
        show(f"under load: {name}", f"median {median:.1f} ms, p99 {p99:.1f} ms")


def measure_peer() -> None:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        return show("trivial FastAPI route", "not measured: install fastapi, uvicorn and httptools")
    with subprocess.Popen([sys.executable, "-c", PEER], stdout=subprocess.PIPE, text=True) as peer:
        try:
            url = f"http://127.0.0.1:{int(peer.stdout.readline())}"
            found = rate(url, lambda: requests.get(url).json()["cpu"], lambda s: fetch(s, "/"))
        finally:
            peer.terminate()
    return show("trivial FastAPI route", f"{found:,.0f} per CPU-second")


def timed(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    work()
    return clock() - started


def show(name: str, figure: str) -> None:
    print(f"{name:36} {figure}", flush=True)


def main() -> None:
    helps = (timed(lambda: subprocess.check_output([*COMMAND, "--help"])) for _ in range(5))
    show("tradewind --help", f"{min(helps):.2f} s")
    market = simulate(users=4_000, brands=400, days=30, events=60_000)
    with TemporaryDirectory() as scratch:
        with Engine(folder := Path(scratch, "data")) as engine:
            engine.put_items(market.items)
            engine.ingest(market.events)
            users = market.events["user"].tail(5_000).to_list()
            engine.recommend(users[0])
            took = timed(lambda: [engine.recommend(user) for user in users], time.process_time)
            show("recommend in process", f"{len(users) / took:,.0f} per CPU-second")
        started = time.perf_counter()
        with Server(folder, requests_per_second=10**6) as server:
            show("restart to ready", f"{time.perf_counter() - started:.1f} s")
            measure(server, market.events)
    measure_peer()


if __name__ == "__main__":
    main()
