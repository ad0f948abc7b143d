"""Accuracy by backtest: python -m benchmarks.quality [--ablate] [LOG_FOLDER ...]

A log folder holds events.parquet, and items.parquet and users.parquet if it has them. With no
folder it measures cold start on a simulated market in which profiles carry taste.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from statistics import fmean

import polars as pl

from benchmarks.engine import scratch_engine
from tradewind.evaluate import Backtest, backtest
from tradewind.simulate import simulate

SOURCES = ("own", "trending", "neighbours", "facets", "look-alikes", "spectrum", "network")


def show(name: str, result: Backtest) -> None:
    for task, score in result.tasks.items():
        figures = ", ".join(f"{m} {s.ndcg.value:.4f}" for m, s in score.methods.items())
        print(f"{name}, {task} ({score.questions:,}): {figures}", flush=True)
    if errors := ", ".join(f"{m} {e:.4f}" for m, e in result.quantity_errors.items()):
        print(f"{name}, quantity error: {errors}", flush=True)


def real_log(folder: Path, ablate: bool, visits: int) -> None:
    paths = [folder / f"{name}.parquet" for name in ("events", "items", "users")]
    tables = [pl.read_parquet(path) if path.exists() else None for path in paths]
    whole = backtest(*tables, visits=visits)
    show(folder.name, whole)
    for source in SOURCES if ablate else ():
        tasks = backtest(*tables, visits=visits, without=[source]).tasks
        changes = (
            tasks[task].methods["tradewind"].ndcg.value / score.methods["tradewind"].ndcg.value - 1
            for task, score in whole.tasks.items()
            if task != "first visit"
        )
        print(f"{folder.name}, without {source}:", *(f"{c:+.1%}" for c in changes), flush=True)


def cold_start() -> None:
    market = simulate(users=40_000, brands=64, days=60, events=120_000, seed=3)
    show("simulated", backtest(market.events, market.items, market.users))

    market = simulate(users=4_000, brands=64, days=60, events=100_000, seed=4)
    launched = market.items.sample(16, seed=0)
    is_launched = pl.col("item").is_in(launched["item"].implode())
    buyers = market.events.filter(is_launched).select("user", "item").unique()
    with scratch_engine() as engine:
        engine.put_items(market.items.filter(~is_launched))
        engine.ingest(market.events.filter(~is_launched))
        engine.put_items(launched)
        users = market.users["user"].to_list()
        shown = {(u, entry.item) for u in users for entry in engine.recommend(u, 20, new_only=True)}
    wanted = set(buyers.rows())
    others = {(user, item) for user in users for item in launched["item"]} - wanted
    print(
        f"a product with no events is in the top 20 of {fmean(p in shown for p in wanted):.1%} "
        f"of those who would take it, and of {fmean(p in shown for p in others):.1%} of the others"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", type=Path)
    parser.add_argument("--ablate", action="store_true", help="also leave out each source in turn")
    parser.add_argument("--visits", type=int, default=3_000)
    arguments = parser.parse_args()
    for log in arguments.logs:
        real_log(log, arguments.ablate, arguments.visits)
    if not arguments.logs:
        cold_start()
