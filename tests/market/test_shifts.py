"""Planted shifts are found and named, and what is no shift raises a notice at most."""

from datetime import timedelta

import msgspec
import numpy as np
import polars as pl
import pytest

from benchmarks.market_rig import Rig
from tradewind.market.monitor import Monitor
from tradewind.simulate import Shift, simulate
from tradewind.simulate.market import START
from tradewind.store.state import pack, unpack

DAY = 70
THEN = START + timedelta(days=DAY)


def market_with(*shifts, days=100, **changes):
    size = {"users": 3_000, "brands": 32, "submarkets": 4, "events": 1_500 * days} | changes
    return simulate(days=days, shifts=shifts, items_per_brand=1, seed=1, **size)


def notices(rig, kind="data"):
    return [alert for alert in rig.monitor.view.alerts() if alert.kind == kind]


@pytest.fixture(scope="module")
def converging():
    market = market_with(Shift("convergence", DAY, 4, 2))
    return market, Rig().feed(market.events).structural()


def test_the_story_raises_its_two_shifts_and_nothing_else(told):
    market, rig = told
    takeover, down_market = rig.structural()
    assert (takeover.kind, takeover.brands) == ("convergence", [market.brand(3), market.brand(0)])
    assert (down_market.kind, down_market.brands[0]) == ("repositioning", market.brand(12))
    assert market.brands.filter(brand=down_market.brands[1])["tier"].item() == "Value"


def test_a_convergence_says_who_when_and_how_much(converging):
    market, (alert,) = converging
    evidence = alert.evidence
    assert alert.brands == [market.brand(4), market.brand(2)]
    assert THEN < alert.time <= THEN + timedelta(days=7)
    assert abs(np.datetime64(evidence["since"][:10]) - np.datetime64(THEN.date())) <= 3
    assert evidence["share_after"] > evidence["share_before"] + 0.15
    assert evidence["similarity_after"] > evidence["similarity_before"]
    assert evidence["volume_change"] > 0.2
    assert evidence["p_value"] < 0.01
    assert f"{evidence['share_after']:.0%} of {market.brand(4)}" in alert.summary
    assert msgspec.json.decode(msgspec.json.encode(evidence)) == evidence


@pytest.mark.parametrize(
    "shift",
    [
        Shift("divergence", DAY, 0, 4, strength=0.7),
        Shift("repositioning", DAY, 4, 2),
        Shift("entrant", DAY, 4),
        Shift("exit", DAY, 4),
    ],
    ids=lambda shift: shift.kind,
)
def test_a_brands_shift_raises_one_alert_of_its_kind(shift):
    market = market_with(shift)
    (alert,) = Rig().feed(market.events).structural()
    assert (alert.kind, alert.brands[0]) == (shift.kind, market.brand(shift.brand))
    assert alert.time > THEN


@pytest.mark.parametrize(
    "shifts", [[], [Shift("repositioning", DAY, 4, 2)]], ids=["still", "moved"]
)
def test_the_position_test_alone_tells_whether_a_brand_has_moved(shifts, monkeypatch):
    # No share can change by this much, and where nobody takes a brand twice there is no turnover.
    monkeypatch.setattr("tradewind.market.shifts.moves.LEAST_POINTS", 1)
    market = market_with(*shifts, users=10_000)
    firsts = market.events.unique(["user", "brand"], keep="first", maintain_order=True)
    found = [(a.kind, a.brands[0], a.evidence["test"]) for a in Rig().feed(firsts).structural()]
    assert found == [("repositioning", market.brand(4), "position")] * len(shifts)


@pytest.mark.parametrize("kind", ["merge", "split"])
def test_a_submarkets_shift_raises_one_alert_that_lists_both_sides(kind):
    market = market_with(Shift(kind, DAY, 0, 2), days=112)
    (alert,) = Rig().feed(market.events).structural()
    sides = (
        [range(0, 32, 4), range(2, 32, 4)]
        if kind == "merge"
        else [range(0, 32, 8), range(4, 32, 8)]
    )
    assert alert.kind == kind
    assert set(map(frozenset, alert.evidence["sides"])) == {
        frozenset(map(market.brand, side)) for side in sides
    }


def test_a_sale_an_outage_and_a_bot_are_notices():
    market = market_with(Shift("sale", 50, 4), Shift("outage", 65), Shift("bot", 80, 5, 2))
    rig = Rig().feed(market.events)
    assert rig.structural() == []
    assert [alert.evidence["cause"] for alert in notices(rig)] == ["outage", "bot"]
    assert [alert.brands for alert in notices(rig, "volume")] == [[market.brand(4)]]


def test_a_stray_event_and_a_gap_of_years_raise_one_notice_and_no_shift():
    events, time = market_with(days=120).events, pl.col("time")
    events = events.with_columns(time + pl.duration(days=(time > THEN).cast(pl.Int32) * 4_000))
    stray = events[:1].with_columns(time - timedelta(days=9_000))
    rig = Rig().feed(pl.concat([stray, events]))
    assert [alert.kind for alert in rig.monitor.view.alerts()] == ["data"]


def test_many_brands_vanishing_together_are_one_data_notice():
    rig = Rig().feed(market_with(*(Shift("exit", DAY, brand) for brand in range(10))).events)
    assert [alert for alert in rig.structural() if alert.kind == "exit"] == []
    assert "exit" in [alert.evidence["found"] for alert in notices(rig)]


def test_a_live_run_with_a_restart_raises_what_the_backfill_did(converging):
    market, backfilled = converging
    rig, cut = Rig(), len(market.events) * 71 // 100
    state = unpack(pack(rig.feed(market.events[:cut], 613).monitor.state()))
    rig.monitor = Monitor(rig.catalogue, rig.options)
    rig.monitor.restore(state)
    rig.monitor.refresh()
    assert rig.feed(market.events[cut:], 613).structural() == backfilled


def test_a_shift_is_still_found_when_its_brands_events_come_two_days_late(converging):
    market, (on_time,) = converging
    delay = pl.duration(days=2 * (pl.col("brand") == market.brand(4)).cast(pl.Int32))
    (late,) = Rig().feed(market.events.sort(pl.col("time") + delay), 500).structural()
    assert (late.kind, late.brands) == (on_time.kind, on_time.brands)
    assert late.time <= on_time.time + timedelta(days=4)


def test_a_market_of_six_brands_is_watched_too():
    market = market_with(Shift("convergence", DAY, 3, 1), brands=6, submarkets=3, events=40_000)
    (alert,) = Rig().feed(market.events).structural()
    assert (alert.kind, alert.brands[0]) == ("convergence", market.brand(3))


def test_a_notice_from_outside_is_raised_once_a_day():
    monitor = Rig().monitor
    for hour in (1, 2):
        monitor.notice(int(THEN.timestamp()) + hour * 3_600, "accuracy", "It fell.", {"now": 0.1})
    (alert,) = monitor.view.alerts()
    assert (alert.kind, alert.evidence) == ("data", {"cause": "accuracy", "now": 0.1})


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("users", "brands", "events"), [(1, 1, 300), (1, 9, 3_000), (300, 1, 4_000), (300, 2, 6_000)]
)
def test_a_tiny_market_that_gives_way_to_guests_of_other_brands_breaks_nothing(
    users, brands, events
):
    first = market_with(users=users, brands=brands, events=events, days=50).events
    guests = market_with(events=600, days=130, start=START + timedelta(days=50)).events
    guests = guests.with_columns(user=pl.format("guest{}", pl.int_range(pl.len())), item=None)
    guests = guests.with_columns(pl.col("item").cast(pl.String), pl.col("brand") + " II")
    rig = Rig()
    for part in (first, guests):
        rig.feed(part).monitor.refresh()
        view, brand = rig.monitor.view, first["brand"][0]
        answers = [view.brand(brand), view.compare(brand, THEN), view.map(THEN), view.movers()]
        assert msgspec.json.decode(msgspec.json.encode(answers))[0]["customers"] > 0
    assert {alert.kind for alert in rig.structural()} <= {"entrant", "exit"}
