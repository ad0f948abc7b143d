"""A backlog gives the alerts of a live run, however it is spread over partitions and workers."""

import json
from datetime import datetime, timedelta

import polars as pl
from jsonschema import validate

from benchmarks.deployment import until
from tradewind import Engine
from tradewind.market.results import STRUCTURAL
from tradewind.simulate import Shift, simulate


def test_three_workers_on_unkeyed_uneven_partitions_find_what_one_engine_does(
    shop, tmp_path, schemas
):
    shift = Shift("convergence", day=95, brand=3, partner=0, strength=0.7)
    market = simulate(users=2_000, brands=24, days=125, events=70_000, shifts=[shift])
    with Engine(tmp_path / "embedded") as engine:
        engine.ingest(market.events)
        expected = [alert for alert in engine.alerts() if alert.kind in STRUCTURAL]
    assert [alert.kind for alert in expected] == ["convergence"]

    # Partition 0 gets six events in seven, 1 the rest, and 2 a stray one and then nothing.
    rows = market.events.select(line=pl.struct(pl.all()).struct.json_encode()).with_row_index()
    for partition, share in enumerate((pl.col("index") % 7 > 0, pl.col("index") % 7 == 0)):
        arrays = (",".join(some["line"]) for some in rows.filter(share).iter_slices(40))
        shop.topic("events").write([f"[{array}]".encode() for array in arrays], partition=partition)
    stray = {"user": "stray", "type": "view", "item": "sku-1"}
    shop.topic("events").write([stray], partition=2)

    workers = [shop.start(ready=False, role="worker", scores_k=0) for _ in range(3)]
    shop.start(role="learner")
    until(lambda: workers[0].status().events == len(market.events) + 1)
    until(lambda: any(a["kind"] in STRUCTURAL for a in shop.topic("alerts").latest().values()))
    until(lambda: workers[0].meter.readings()["learner_lag"][1] == 0)

    published = [json.loads(record.value) for record in shop.topic("alerts").records()]
    for alert in published:
        validate(alert, schemas["alerts"])
    (found,) = [alert for alert in published if alert["kind"] in STRUCTURAL]
    assert (found["kind"], found["brands"]) == (expected[0].kind, expected[0].brands)
    assert abs(datetime.fromisoformat(found["time"]) - expected[0].time) <= timedelta(days=2)
    until(lambda: all(found["id"] in [alert.id for alert in w.alerts()] for w in workers))
    third = workers[0].status().users / 3
    until(lambda: all(0.8 < sum(w.meter.shard_users.values()) / third < 1.2 for w in workers))
