"""One worker against three, on half a year of a market with planted shifts."""

from __future__ import annotations

import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks.deployment import Deployment, Server, until
from benchmarks.kafka.rig import deploy, send, settle
from tradewind.cluster.published import LOOK_SECONDS
from tradewind.market.results import STRUCTURAL
from tradewind.simulate import story


class Run(NamedTuple):
    shifts: list[dict[str, Any]]
    ndcg: float
    users: list[int]  # on each worker


def workers(kafka: str, scratch: Path) -> None:
    market = story()
    cut = market.events["time"][-1] - timedelta(days=7)
    past = market.events.filter(pl.col("time") <= cut)
    later = market.events.filter(pl.col("time") > cut).drop_nulls("item")
    print(f"{len(past):,} events. Planted:")
    for shift in market.shifts:
        print(f"  day {shift.day} {shift.kind} {market.brand(shift.brand)}")
    runs = []
    for count in (1, 3):
        with deploy(kafka, scratch, scores_k=0) as deployment:
            runs.append(run := _run(deployment, count, market.items, past, later))
        print(f"{count} worker(s), with {run.users} users. NDCG@10 next week: {run.ndcg:.4f}")
        for alert in run.shifts:
            print(" ", alert["time"][:10], alert["kind"], alert["brands"], flush=True)
    one, three = runs
    verdicts = {
        "The same shifts, within two days": len(one.shifts) == len(three.shifts) > 0
        and all(any(_agree(ours, theirs) for theirs in three.shifts) for ours in one.shifts),
        "Quality within 3%": abs(three.ndcg / one.ndcg - 1) <= 0.03,
        "A third of the users each": np.allclose(three.users, one.users[0] / 3, rtol=0.1),
    }
    for name, holds in verdicts.items():
        print(f"{name:36}{'yes' if holds else 'NO'}")
    if not all(verdicts.values()):
        sys.exit(1)


def _run(
    deployment: Deployment, count: int, items: pl.DataFrame, past: pl.DataFrame, later: pl.DataFrame
) -> Run:
    servers = [deployment.start("worker") for _ in range(count)]
    learner, share = deployment.start("learner"), deployment.settings.shards / count
    for server in (learner, *servers):
        server.wait_until_ready()
    until(lambda: all(s.metric("shards") == share for s in servers), 300, deployment.logs, 0.5)
    send(deployment.settings, items, past)
    settle(learner, len(past))
    time.sleep(4 * LOOK_SECONDS)  # for the workers to load the last model
    alerts = servers[0].get("/v1/alerts")["alerts"]
    return Run(
        [alert for alert in alerts if alert["kind"] in STRUCTURAL],
        _ndcg(servers[0], later),
        [int(server.metric("shard_users")) for server in servers],
    )


def _agree(one: dict[str, Any], other: dict[str, Any]) -> bool:
    apart = abs(datetime.fromisoformat(one["time"]) - datetime.fromisoformat(other["time"]))
    return all(one[name] == other[name] for name in ("kind", "brands")) and apart <= timedelta(2)


def _ndcg(server: Server, later: pl.DataFrame) -> float:
    discounts, scores = 1 / np.log2(np.arange(10) + 2), []
    for user, taken in later.group_by("user").agg(pl.col("item").unique()).rows():
        listed = server.get("/v1/recommendations", user=user)["items"]
        gain = discounts @ [entry["item"] in taken for entry in listed]
        scores.append(gain / discounts[: len(taken)].sum())
    return float(np.mean(scores))
