import time
from datetime import UTC, datetime

import polars as pl
import pytest

from tradewind.simulate import Shift, simulate


def test_a_seed_gives_one_market_of_about_the_size_asked():
    market = simulate(events=20_000, seed=3)
    assert market.events.equals(simulate(events=20_000, seed=3).events)
    assert not market.events.equals(simulate(events=20_000, seed=4).events)
    assert len(market.events) == pytest.approx(20_000, rel=0.05)
    assert market.events["time"].is_sorted()


def test_events_name_only_what_the_tables_hold_and_names_are_unique():
    market = simulate(brands=2_000, items_per_brand=2, events=20_000)
    assert market.brands["brand"].is_unique().all()
    with_items = market.events.drop_nulls("item")
    assert len(with_items.join(market.items, on=["item", "brand"])) == len(with_items)
    assert set(market.events["user"]) <= set(market.users["user"])


def test_a_start_with_no_zone_is_in_utc_wherever_the_machine_is(monkeypatch):
    start = datetime(2025, 3, 1)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("TZ", "JST-9")
        time.tzset()
        market = simulate(events=100, start=start)
    time.tzset()
    assert market.events.equals(simulate(events=100, start=start.replace(tzinfo=UTC)).events)


def test_income_carries_taste():
    market = simulate(events=20_000)
    joined = market.events.join(market.users, on="user").join(market.brands, on="brand")
    premium = dict(joined.group_by("income").agg((pl.col("tier") == "Premium").mean()).iter_rows())
    assert premium["higher"] > 2 * premium["lower"]


def test_an_unknown_shift_is_refused():
    with pytest.raises(ValueError, match="stampede"):
        simulate(events=100, shifts=[Shift("stampede", 3)])
