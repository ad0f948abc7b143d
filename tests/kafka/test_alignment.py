"""A backlog gives the alerts of a live run, however it is spread over partitions and workers."""

import json
import time
from datetime import datetime, timedelta

import polars as pl
import pytest
from jsonschema import validate

from benchmarks.deployment import until
from tradewind import Engine
from tradewind.cluster.inlet import IDLE_SECONDS
from tradewind.graph.batch import WEIGHTS
from tradewind.market.results import STRUCTURAL
from tradewind.simulate import Shift, simulate
from tradewind.streams.kafka.send import open_sender

SHIFT = Shift("convergence", day=95, brand=3, partner=0, strength=0.7)
MARKET = simulate(users=2_000, brands=24, days=125, events=70_000, shifts=[SHIFT])


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("embedded")) as engine:
        engine.ingest(MARKET.events)
        (alert,) = [alert for alert in engine.alerts() if alert.kind in STRUCTURAL]
    assert alert.kind == "convergence"
    return alert


def find_the_same(shop, service, expected):
    until(lambda: any(a["kind"] in STRUCTURAL for a in shop.topic("alerts").latest().values()), 60)
    until(lambda: service.meter.readings()["learner_lag"][1] == 0)
    published = [json.loads(record.value) for record in shop.topic("alerts").records()]
    (found,) = [alert for alert in published if alert["kind"] in STRUCTURAL]
    assert (found["kind"], found["brands"]) == (expected.kind, expected.brands)
    assert abs(datetime.fromisoformat(found["time"]) - expected.time) <= timedelta(days=2)
    return found


def test_three_workers_on_unkeyed_uneven_partitions_find_what_one_engine_does(
    shop, expected, schemas
):
    # Partition 0 gets six events in seven, 1 the rest, and 2 a stray one and then nothing.
    rows = MARKET.events.select(line=pl.struct(pl.all()).struct.json_encode()).with_row_index()
    for partition, share in enumerate((pl.col("index") % 7 > 0, pl.col("index") % 7 == 0)):
        arrays = (",".join(some["line"]) for some in rows.filter(share).iter_slices(40))
        shop.topic("events").write([f"[{array}]".encode() for array in arrays], partition=partition)
    stray = {"user": "stray", "type": "view", "item": "sku-1"}
    shop.topic("events").write([stray], partition=2)

    workers = [shop.start(ready=False, role="worker", scores_k=0) for _ in range(3)]
    shop.start(role="learner")
    until(lambda: workers[0].status().events == len(MARKET.events) + 1)
    found = find_the_same(shop, workers[0], expected)
    for alert in shop.topic("alerts").latest().values():
        validate(alert, schemas["alerts"])
    until(lambda: all(found["id"] in [alert.id for alert in w.alerts()] for w in workers))
    third = workers[0].status().users / 3
    until(lambda: all(0.8 < sum(w.meter.shard_users.values()) / third < 1.2 for w in workers))


def test_history_that_follows_the_first_live_events_still_raises_its_alert(shop, expected):
    service = shop.start(scores_k=0)
    trial = MARKET.events.tail(40).drop("time").with_columns(user="trial-" + pl.col("user"))
    shop.topic("events").write(trial.to_dicts())
    until(lambda: service.status().time and service.status().events == len(trial))
    time.sleep(2 * IDLE_SECONDS)  # for the learner to see that the clock has reached today
    with open_sender(shop.settings(), WEIGHTS) as sender:
        sender.events(MARKET.events, batch=40)
    until(lambda: service.status().events == len(trial) + len(MARKET.events))
    find_the_same(shop, service, expected)
