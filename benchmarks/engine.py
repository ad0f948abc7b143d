"""The Python API beside its peers: python -m benchmarks.engine [--rtrec PYTHON] [LOG_FOLDER]

A log folder holds events.parquet and, if it has one, items.parquet. The default is simulated.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from tradewind import Engine
from tradewind.simulate import simulate


@contextmanager
def scratch_engine() -> Iterator[Engine]:
    with TemporaryDirectory() as folder, Engine(folder) as engine:
        yield engine


def cpu_seconds(work: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    """For each input, on average."""
    started = time.process_time()
    for value in inputs:
        work(value)
    return (time.process_time() - started) / len(inputs)


def warm_up() -> None:
    market = simulate(users=500, brands=16, days=40, events=8_000)
    with scratch_engine() as engine:
        engine.ingest(market.events)
        engine.recommend("u1")
        engine.similar_items(market.items["item"][0])


def a_shops_year(folder: Path | None, rtrec: str | None) -> None:
    if folder:
        events = pl.read_parquet(folder / "events.parquet").sort("time", maintain_order=True)
        items = folder / "items.parquet" if (folder / "items.parquet").exists() else None
    else:
        market = simulate(users=4_000, brands=400, days=365, events=400_000, seed=1)
        events, items = market.events, market.items
    users = events[: len(events) // 2]["user"].reverse().unique(maintain_order=True)[:2_000]
    with scratch_engine() as engine:
        if items is not None:
            engine.put_items(items)
        rate = 1_000 / cpu_seconds(engine.ingest, list(events.iter_slices(1_000)))
        print(f"ingest in batches of 1,000: {rate:,.0f} events a CPU-second")
        reply = cpu_seconds(engine.recommend, users.to_list())
        print(f"recommend: {reply * 1e3:.3f} ms")
        sample = events["item"].drop_nulls().sample(500, seed=0).to_list()
        others = {
            "recommend for a cart": lambda item: engine.recommend(cart=[item]),
            "recommend with a price range": lambda item: engine.recommend(cart=[item], max_price=5),
            "similar_items": engine.similar_items,
            "bought_together": engine.bought_together,
            "trending": lambda _: engine.trending(),
        }
        for name, ask in others.items():
            print(f"{name}: {cpu_seconds(ask, sample) * 1e3:.3f} ms")
        if brands := engine.replica.catalogue.brands.names[:500]:
            print(f"nearest_brands: {cpu_seconds(engine.nearest_brands, brands) * 1e3:.3f} ms")
    if rtrec:
        rows = events.filter(pl.col("type") != "return").select(
            "user", pl.coalesce("item", "brand"), pl.col("time").dt.epoch("s")
        )
        command = [rtrec, Path(__file__).with_name("rtrec_peer.py")]
        peer = json.loads(subprocess.check_output(command, input=json.dumps(rows.rows()).encode()))
        print(f"rtrec fit: {peer['fit']:,.0f} a CPU-second; ours is {rate / peer['fit']:.0f}x")
        ratio = peer["recommend"] / reply
        print(f"rtrec recommend: {peer['recommend'] * 1e3:.3f} ms; ours is {ratio:.2f}x")


def a_busy_day() -> None:
    from river.reco import FunkMF

    events = simulate(users=100_000, brands=1_000, days=1, events=1_000_000, seed=2).events
    rates = {}
    for size in (len(events), 10_000):
        with scratch_engine() as engine:
            batches = list(events.iter_slices(size))
            rates[size] = len(events) / len(batches) / cpu_seconds(engine.ingest, batches)
    model = FunkMF(seed=0)
    peer = 1 / cpu_seconds(lambda row: model.learn_one(*row, 1.0), events["user", "item"].rows())
    print(f"river FunkMF learn_one: {peer:,.0f} a CPU-second")
    for size, rate in rates.items():
        print(f"a busy day, {size:,} events a call: {rate:,.0f} a CPU-second, {rate / peer:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path)
    parser.add_argument("--rtrec", metavar="PYTHON", help="an interpreter that has rtrec")
    arguments = parser.parse_args()
    warm_up()
    a_shops_year(arguments.log, arguments.rtrec)
    a_busy_day()
