"""Cost against size, on simulated markets: python -m benchmarks.scale [items] [users] [crowd]

items  `recommend` at ten thousand and at a million items, and the index's recall
users  memory for a million users with 20 events each, and time against the number of events
crowd  memory for a million one-event visitors and a bot
"""

from __future__ import annotations

import ctypes
import gc
import sys
import time
from datetime import timedelta

import numpy as np
import polars as pl
import psutil

from benchmarks.engine import cpu_seconds, scratch_engine, warm_up
from tradewind.recommend.scorer import NO_ITEMS, SEARCH_DEPTH
from tradewind.simulate import simulate
from tradewind.simulate.market import START


def megabytes() -> float:
    """Resident, once the allocators have given back what is free, which can be 300 MB."""
    gc.collect()
    time.sleep(2)  # polars does so on a timer
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    return psutil.Process().memory_info().rss / 1e6


def items() -> None:
    for each in (10, 1_000):
        market = simulate(users=30_000, brands=1_000, items_per_brand=each, days=20, events=600_000)
        users = market.events["user"].sample(2_000, seed=0).to_list()
        with scratch_engine() as engine:
            engine.put_items(market.items)
            engine.ingest(market.events)
            reply = cpu_seconds(engine.recommend, users)
            embeddings = engine.replica.scorer.model.embeddings
            indexed, recalls = embeddings.indexed_vectors(), []
            for customer in map(engine._customer, users[:100]):
                taste = embeddings.taste(customer.history, NO_ITEMS, customer.traits)
                bar = np.partition(indexed @ taste, -SEARCH_DEPTH)[-SEARCH_DEPTH]
                found, _ = embeddings.index.search(taste, SEARCH_DEPTH)
                recalls.append((indexed[found] @ taste >= bar - 1e-5).sum() / SEARCH_DEPTH)
        print(f"{len(market.items):,} items: {reply * 1e3:.3f} ms, recall {np.mean(recalls):.3f}")


def views(users: np.ndarray, day: float, random: np.random.Generator) -> pl.DataFrame:
    seconds = np.sort(random.integers(0, 8_640, len(users)))
    columns = {"user": users, "item": (random.random(len(users)) ** 3 * 5_000).astype(int)}
    return pl.DataFrame(columns | {"second": seconds}).select(
        pl.format("u{}", "user").alias("user"),
        pl.format("i{}", "item").alias("item"),
        type=pl.lit("view"),
        time=pl.lit(START + timedelta(day)) + pl.duration(seconds="second"),
    )


def users() -> None:
    megabytes_added, spent = twenty_events_each(1_000_000)
    print(f"a million users with 20 events each add {megabytes_added:.0f} MB")
    for name, tenth in (("users", twenty_events_each(100_000)[1]), ("days", spent[:20])):
        print(f"ten times the events, as more {name}: {sum(spent) / sum(tenth):.1f} times as long")


def twenty_events_each(count: int) -> tuple[float, list[float]]:
    """The megabytes that they add, and the CPU-seconds of each batch of 100,000."""
    random, spent, parts = np.random.default_rng(0), [], count // 100_000
    with scratch_engine() as engine:
        # What does not grow with users (item tables, training memories) is filled first.
        for day in range(-50, 0):
            engine.ingest(views(random.integers(-20_000, 0, 20_000), day, random))
        before = megabytes()
        for batch in range(20 * parts):
            events = views(np.arange(100_000) + batch % parts * 100_000, batch / parts, random)
            started = time.process_time()
            engine.ingest(events)
            spent.append(time.process_time() - started)
        return megabytes() - before, spent


def crowd() -> None:
    random = np.random.default_rng(0)
    with scratch_engine() as engine:
        engine.ingest(views(random.integers(-5_000, 0, 100_000), -1, random))
        before = megabytes()
        engine.ingest(views(np.full(50_000, -1), 0, random))
        for part in range(10):
            visitors = views(np.arange(100_000) + part * 100_000, part / 10, random)
            engine.ingest(visitors.with_columns(anonymous=True))
        print(f"a million one-event visitors and a bot add {megabytes() - before:.0f} MB")


if __name__ == "__main__":
    warm_up()
    for name in sys.argv[1:] or ("crowd", "users", "items"):
        {"items": items, "users": users, "crowd": crowd}[name]()
