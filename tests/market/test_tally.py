from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.market_rig import Rig
from tradewind.market.audience import SHARED
from tradewind.market.options import MarketOptions
from tradewind.market.shifts import visits as day_visits
from tradewind.market.tally import DATE, recount, tally
from tradewind.market.trips import Trips
from tradewind.simulate import simulate
from tradewind.store.state import pack, unpack

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)


def frame(*rows):
    return pl.DataFrame(
        [(user, brand, NOON + timedelta(days=day), kind) for user, brand, day, kind in rows],
        ["user", "brand", "time", "type"],
        orient="row",
    )


def trips_of(events, size):
    rig, tallies = Rig(), []
    for batch in rig.batches(events, size):
        tallies.append(unpack(pack(tally(rig.histories, batch, rig.catalogue, rig.options))))
        rig.write(batch)
    return Trips.join(tallies), rig.catalogue.brands.names


def visits_of(events, size=50_000):
    """Each visit as (date, brand, earlier visits, context)."""
    (trips, names), found = trips_of(events, size), Counter()
    for date in np.unique(trips.table[:, DATE]):
        day = day_visits.Visits.of(trips, np.flatnonzero(trips.table[:, DATE] == date))
        contexts = np.split(day.context, np.cumsum(day.size)[:-1])
        for trip, brand, repeats in zip(day.trip, day.brand, day.repeats, strict=True):
            context = frozenset(names[other] for other in contexts[trip])
            found[date - int(NOON.timestamp()) // 86_400, names[brand], repeats, context] += 1
    return found


def test_a_visit_counts_once_a_day_with_the_brands_of_earlier_days_as_its_context():
    events = frame(
        ("ann", "A", 0, "like"),
        ("ann", "A", 0, "purchase"),
        ("ann", "B", 1, "view"),
        ("ann", "C", 1, "return"),
        ("ann", "A", 2, "purchase"),
    )
    assert visits_of(events) == {
        (0, "A", -1, frozenset()): 1,
        (1, "B", -1, frozenset("A")): 1,
        (2, "A", 1, frozenset("AB")): 1,
    }


def test_a_context_reaches_90_days_back_from_the_previous_trip_however_long_ago_that_was():
    events = frame(("ann", "A", 0, "like"), ("ann", "B", 100, "like"), ("ann", "A", 900, "like"))
    assert (900, "A", 0, frozenset("B")) in visits_of(events)


def test_a_late_event_has_the_context_of_its_own_day_and_makes_no_second_new_customer():
    events = frame(("ann", "A", 0, "like"), ("ann", "B", 3, "like"), ("ann", "B", 1, "like"))
    assert (1, "B", 0, frozenset("A")) in visits_of(events, size=1)


@pytest.mark.parametrize("size", [13, 997])
def test_visits_do_not_depend_on_the_cuts_even_for_users_whose_histories_overflow(size):
    events = simulate(users=3, brands=60, days=150, events=9_000).events
    assert events["user"].value_counts()["count"].max() > 2_048
    assert visits_of(events, size) == visits_of(events)


def test_shared_customers_are_exact_however_the_stream_was_cut_and_after_a_recount():
    events = simulate(users=150, brands=12, days=20, events=2_000).events
    whole, cut, recounted = Rig().feed(events), Rig().feed(events, 37), Rig().feed(events)
    counted = recount(recounted.histories, recounted.catalogue, recounted.options)
    recounted.monitor.replace_audience([counted])
    names = whole.catalogue.brands.names
    customers = [set(events.filter(brand=name)["user"]) for name in names]
    expected = np.array([[len(a & b) * (a is not b) for a in customers] for b in customers])
    sums = []
    for rig in (whole, cut, recounted):
        state = rig.monitor.state()["audiences"]
        slots = state["slot_of"][: len(names)]
        sums.append(state["pairs"][np.ix_(slots, slots)])
        assert (sums[-1][:, :, SHARED] == expected).all()
    np.testing.assert_allclose(sums[1], sums[0], rtol=1e-4)
    np.testing.assert_allclose(sums[2], sums[0], rtol=1e-4)


def test_a_catalogue_that_comes_after_the_events_gives_neighbours_once_recounted():
    market, rig = simulate(users=300, brands=12, days=10, events=4_000), Rig()
    rig.feed(market.events.drop_nulls("item").drop("brand")).monitor.refresh()
    rig.catalogue.put_items(market.items.iter_rows(named=True))
    assert rig.monitor.view.nearest_brands(market.brand(0), 2) == []
    rig.monitor.replace_audience([recount(rig.histories, rig.catalogue, MarketOptions())])
    rig.monitor.refresh()
    nearest = {near.brand for near in rig.monitor.view.nearest_brands(market.brand(0), 2)}
    assert nearest == {market.brand(4), market.brand(8)}


def test_a_day_over_the_budget_keeps_the_same_sample_however_it_was_cut(monkeypatch):
    monkeypatch.setattr(day_visits, "BUDGET", 1_500)
    trips, _ = trips_of(simulate(users=800, days=4, events=12_000).events, 500)
    rows = np.flatnonzero(trips.table[:, DATE] == trips.table[:, DATE].max())
    whole = day_visits.condense([day_visits.Visits.of(trips, rows)])
    halves = [day_visits.condense([day_visits.Visits.of(trips, rows[n::2])]) for n in (0, 1)]
    assert whole.cost <= 1_500
    assert len(whole.brand) / whole.sampled == pytest.approx(len(trips.new_visits(rows)[0]), 0.3)
    for ours, theirs in zip(whole, day_visits.condense(halves), strict=True):
        assert np.array_equal(ours, theirs)
