"""A server's memory under steady load, on a simulated shop: python -m benchmarks.soak [MINUTES]

The same customers and products go round month after month, so nothing has a reason to grow once
histories and the models' memories are full.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from tempfile import TemporaryDirectory

import polars as pl
import psutil

from tests.servers import Server
from tradewind.simulate import simulate

DAYS = 20
POST, POSTS_A_SECOND, REQUESTS_A_POST = 500, 4, 10


def posts(events: pl.DataFrame) -> Iterator[pl.DataFrame]:
    for lap in count():
        yield from events.with_columns(pl.col("time") + timedelta(lap * DAYS)).iter_slices(POST)


def main(minutes: int) -> None:
    start = datetime(2010, 1, 1, tzinfo=UTC)
    market = simulate(users=600, brands=100, days=DAYS, events=100_000, start=start)
    stream = posts(market.events)
    with TemporaryDirectory() as folder, Server(folder) as server:
        server.post("/v1/items", market.items.to_dicts())
        process, began = psutil.Process(server.process.pid), time.monotonic()
        for number in range(1, minutes * 60 * POSTS_A_SECOND + 1):
            body = (events := next(stream)).write_ndjson().encode()
            server.request("POST", "/v1/events", data=body).raise_for_status()
            for user in events["user"][:REQUESTS_A_POST]:
                server.get("/v1/recommendations", user=user)
            if number % (60 * POSTS_A_SECOND) == 0:
                held, megabytes = server.get("/v1/status"), process.memory_info().rss / 1e6
                print(f"{held['events']:,} events: {megabytes:.0f} MB", flush=True)
            time.sleep(max(began + number / POSTS_A_SECOND - time.monotonic(), 0))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
