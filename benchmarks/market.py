"""The market monitor on simulated markets: `python -m benchmarks.market [rates] [speed] [scale]`.

rates  how often each kind of planted shift is caught, and what else is raised
speed  the shard's tally, in large batches and in small ones
scale  a day's tests, and the memory held, with 5,000 busy brands
"""

from __future__ import annotations

import sys
import time
import tracemalloc
from datetime import timedelta

import numpy as np
import polars as pl

from benchmarks.market_rig import Rig
from tradewind.market.results import STRUCTURAL
from tradewind.market.tally import tally
from tradewind.simulate import Shift, simulate
from tradewind.simulate.market import START

SEEDS = range(100, 108)
DAY, DAYS = 110, 168
SUBMARKETS = 8
CASES = (
    *((kind, 0.5) for kind in (*STRUCTURAL, "sale", "outage", "bot")),
    ("convergence", 0.25),
    ("divergence", 0.9),
)


def rates(cases: tuple[tuple[str, float], ...] = CASES) -> None:
    """64 brands with about 165 visits a week each; one shift a market."""
    print(f"{'planted':18} caught  in 28 days  right kind  median delay  other alerts")
    for kind, strength in cases:
        delays, right, others = [], 0, 0
        for seed in SEEDS:
            brand = seed % (3 * SUBMARKETS)
            partner = (brand + (SUBMARKETS if kind == "divergence" else 3)) % (3 * SUBMARKETS)
            market = simulate(
                users=6_000,
                brands=64,
                submarkets=SUBMARKETS,
                days=DAYS,
                events=350_000,
                shifts=[Shift(kind, DAY, brand, partner, strength)],
                seed=seed,
            )
            step = SUBMARKETS if kind in ("merge", "split") else 64
            moved = [brand, partner] if kind in ("merge", "divergence") else [brand]
            named = {market.brand(b) for first in moved for b in range(first % step, 64, step)}
            alerts = Rig().feed(market.events).structural()
            since = START + timedelta(days=DAY)
            hits = [a for a in alerts if a.time > since and named & set(a.brands)]
            if hits and kind in STRUCTURAL:
                delays.append((hits[0].time - since).days)
                right += hits[0].kind == kind
            others += len(alerts) - bool(hits and kind in STRUCTURAL)
        soon = sum(delay <= 28 for delay in delays)
        median = f"{np.median(delays):.1f}" if delays else "-"
        caught = f"{len(delays):3}/{len(SEEDS)} {soon:11} {right:11}"
        print(f"{kind:13} {strength:4} {caught} {median:>13} {others:13}")


def speed() -> None:
    events, rig = simulate(users=20_000, brands=500, events=1_000_000).events, Rig()
    for part, size in ((events[:-2_000], 50_000), (events[-2_000:], 1)):
        spent = []
        for batch in rig.batches(part, size):
            began = time.process_time()
            tally(rig.histories, batch, rig.catalogue, rig.options)
            spent.append((time.process_time() - began) / len(batch.user))
            rig.write(batch)
        print(f"tally in batches of {size:,}: {np.median(spent) * 1e6:.2f} us an event")


def scale(days: int = 44, daily: int = 150_000) -> None:
    Rig().feed(simulate().events).monitor.refresh()  # compile and import first
    rig, spent = Rig(), []
    events = simulate(users=40_000, brands=5_000, days=days, events=days * daily).events
    events = events.select("user", "type", "brand", "time")
    tracemalloc.start()  # sees numpy's arrays, and not the frames of events
    for _, today in events.group_by(pl.col("time").dt.date(), maintain_order=True):
        began = time.process_time()
        rig.feed(today)
        spent.append(time.process_time() - began)
    began = time.process_time()
    rig.monitor.refresh()
    training = time.process_time() - began
    held, peak = (size / 2**20 for size in tracemalloc.get_traced_memory())
    print(f"brands watched: {rig.monitor.view.standing.watched.sum():,}")
    print(f"a tested day: median {np.median(spent[36:]):.1f} s, worst {max(spent[36:]):.1f} s")
    print(f"training from nothing: {training:.1f} s")
    print(f"memory: {held:,.0f} MB held, {peak:,.0f} MB at the peak")
    print(f"structural alerts, all false: {len(rig.structural())}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("rates", "speed", "scale"):
        {"rates": rates, "speed": speed, "scale": scale}[name]()
