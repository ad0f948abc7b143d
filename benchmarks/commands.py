"""Whole commands by the wall clock, start-up included: python -m benchmarks.commands

Each runs on a small simulated market and on a large one.
"""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.serving import show, timed
from tests.servers import run_json
from tradewind import Engine
from tradewind.simulate import simulate

SIZES = ((50, 20_000, 200), (2_000, 400_000, 20_000))  # brands, events, and markets to segment


def measure(folder: Path, brands: int, events: int, markets: int) -> None:
    print(f"{brands:,} brands, {events:,} events, {markets:,} markets")
    market = simulate(users=events // 20, brands=brands, days=60, events=events)
    market.events.write_parquet(log := folder / "events.parquet")
    random = np.random.default_rng(0)
    columns = random.normal(size=(markets, 12)) + 3 * random.integers(4, size=(markets, 1))
    pl.DataFrame(columns).write_csv(table := folder / "markets.csv")
    data = ("--data", folder / "data")
    for command in (
        ("ingest", log, *data),
        ("recommend", "u1", *data),
        ("brands", market.brand(0), *data),
        ("report", "--out", folder / "report.html", *data),
        ("evaluate", log),
        ("segment", table),
    ):
        show(command[0], f"{timed(lambda c=command: run_json(*c, cwd=folder)):.1f} s")
    with Engine(folder / "data") as engine:
        show("the first map, in Python", f"{timed(engine.market.map):.2f} s")
        show("the map again", f"{timed(engine.market.map) * 1e3:.0f} ms")


if __name__ == "__main__":
    for size in SIZES:
        with TemporaryDirectory() as scratch:
            measure(Path(scratch), *size)
