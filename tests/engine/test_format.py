"""Folders written by released versions must keep opening.

Each archive was written by the version of its format, and must never be made again. It holds a
simulated market, a few customers of its own, and two records in the log after the snapshot.
"""

import json
import logging
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.shops import event, names
from tradewind import Engine
from tradewind.recommend.features import WIDTH
from tradewind.runtime.delta import Delta
from tradewind.simulate import simulate


@pytest.fixture(params=[1, 2])
def stored(tmp_path, request):
    with tarfile.open(Path(__file__).with_name(f"format-{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize("source", ["snapshot", "log alone"])
def test_a_stored_folder_opens_whole(stored, source, caplog):
    then = json.loads((stored / "answers.json").read_text())
    if source == "log alone":
        (stored / "data/snapshot.zip").unlink()
    with caplog.at_level(logging.WARNING), Engine(stored / "data", brand_dimensions=8) as engine:
        status = engine.status()
        assert [status.users, status.items, status.brands] == then["sizes"]
        assert names(engine.trending(5)) == then["trending"]
        assert engine.nearest_brands(then["brand"], k=1)[0].brand == then["nearest"]
        unseen = names(engine.recommend("Ann@example.com", k=1_000, new_only=True))
        assert {"sku-1", "sku-2", "sku-3", "sku-4"} & set(unseen) == {"sku-4"}
        assert engine.is_merged("visitor")
        assert engine.ingest([event("erased", "sku-1")]).skipped == 1
        if source == "snapshot":
            assert status.events == then["events"]
            assert names(engine.recommend("u1", k=3)) == then["u1"]
    assert "Rebuilding" not in caplog.text
    assert (stored / "data/format").read_text() == "2\n"


def test_a_stored_folder_goes_on_learning_and_reopens(stored):
    market = simulate(users=300, brands=16, days=20, events=6_000, seed=5)
    with Engine(stored / "data", brand_dimensions=8) as engine:
        before = engine.status()
        shift = before.time - market.events["time"].min()
        for batch in market.events.with_columns(pl.col("time") + shift).iter_slices(1_000):
            engine.ingest(batch)
        learned = engine.recommend("u1")
        assert engine.replica.scorer.model.ranker.first[-1].any()  # a feature that format 1 lacked
    with Engine(stored / "data", brand_dimensions=8) as engine:
        assert engine.status().events == before.events + len(market.events)
        assert engine.recommend("u1") == learned


def test_a_format_1_delta_from_the_journal_gets_the_new_features():
    lessons = [np.ones((2, 40, 93), np.float16), np.zeros((2, 40)), np.zeros((2, 40))]
    others = {"links": [0] * 3, "subgraphs": [0] * 4, "tally": {}, "outcomes": 0, "accuracy": []}
    features = Delta.from_state(others | {"lessons": lessons}).lessons.features
    assert features[0, 0].tolist() == [1] * 93 + [0] * (WIDTH - 93)
