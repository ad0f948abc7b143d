from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
import polars as pl
import pytest

from benchmarks.market_rig import Rig
from tradewind.errors import InputError
from tradewind.market import audience
from tradewind.market.options import MarketOptions
from tradewind.market.view import MarketView
from tradewind.simulate import simulate
from tradewind.simulate.market import START
from tradewind.store.state import pack, unpack

MOVE = START + timedelta(days=133)


def read(events, options=None, items=None):
    rig = Rig(options)
    rig.catalogue.put_items([] if items is None else items.iter_rows(named=True))
    rig.feed(events).monitor.refresh()
    return rig


def likes(*pairs, time=datetime(2024, 3, 1, tzinfo=UTC)):
    return pl.DataFrame(pairs, ["user", "brand"], orient="row").with_columns(
        type=pl.lit("like"), time=time
    )


def places(view, date=None):
    return {point.brand: np.array([point.x, point.y]) for point in view.map(date).points}


def test_nearest_brands_are_the_submarkets_rivals_with_true_counts(told):
    market, rig = told
    nearest = rig.monitor.view.nearest_brands(market.brand(1), 7)
    assert {near.brand for near in nearest} == {market.brand(b) for b in range(9, 64, 8)}
    assert {near.relation for near in nearest} == {"rival"}
    ours, theirs = (
        set(market.events.filter(brand=brand)["user"])
        for brand in (market.brand(1), nearest[0].brand)
    )
    assert nearest[0].shared_customers == len(ours & theirs)
    assert nearest[0].share_of_ours == pytest.approx(len(ours & theirs) / len(ours), abs=1e-4)
    assert nearest[0].share_of_theirs == pytest.approx(len(ours & theirs) / len(theirs), abs=1e-4)


def test_a_profile_shows_status_leads_and_the_course_of_a_move(told):
    market, rig = told
    profile = rig.monitor.view.brand(market.brand(12))
    assert (profile.status, len(profile.embedding)) == ("watched", 300)
    assert 0.03 < profile.smallest_shift < 0.3
    assert all(lead.category != "Fashion" for lead in profile.partnership_leads)
    changes = [trend.similarities[-1] - trend.similarities[4] for trend in profile.trends]
    assert max(changes) > 0.5
    assert min(changes) < -0.5
    assert rig.monitor.view.movers()[0].brand == market.brand(12)


def test_an_alerts_trends_rise_toward_the_new_neighbour_and_fall_from_the_old(told):
    _, rig = told
    view = rig.monitor.view
    (alert,) = [alert for alert in view.alerts() if alert.kind == "repositioning"]
    found = view.alert_trends(alert)
    new, old = found.trends
    assert (new.brand, len(new.similarities)) == (alert.brands[1], len(found.dates))
    assert new.similarities[-1] > new.similarities[4]
    assert old.similarities[-1] < old.similarities[4]


def test_a_comparison_shows_the_neighbours_on_each_side_of_a_date(told):
    market, rig = told
    comparison = rig.monitor.view.compare(market.brand(12), MOVE.date())
    tier = dict(market.brands.select("brand", "tier").iter_rows())
    assert comparison.before.end <= MOVE <= comparison.after.start
    assert {tier[near.brand] for near in comparison.before.neighbours[:5]} == {"Premium"}
    assert {tier[near.brand] for near in comparison.after.neighbours[:5]} == {"Value"}
    assert rig.monitor.view.compare(market.brand(12), START).before is None


def test_the_maps_frames_show_a_move_and_leave_other_brands_still(told):
    market, rig = told
    before, after = (places(rig.monitor.view, MOVE + timedelta(days=d)) for d in (0, 42))
    old, new, mover = market.brand(4), market.brand(5), market.brand(12)
    for frame, near, far in ((before, old, new), (after, new, old)):
        assert np.linalg.norm(frame[mover] - frame[near]) < np.linalg.norm(
            frame[mover] - frame[far]
        )
    assert sum((before[brand] != after[brand]).any() for brand in before) <= 3


def test_a_view_answers_the_same_after_crossing_to_another_process(told):
    market, rig = told
    view, brand = rig.monitor.view, market.brand(3)
    view.map()
    copy = MarketView.from_state(unpack(pack(view.state())), rig.catalogue)
    ours, theirs = (
        msgspec.json.encode(
            [v.brand(brand), v.map(), v.alerts(), v.movers(), v.compare(brand, MOVE)]
        )
        for v in (view, copy)
    )
    assert ours == theirs


def test_submarkets_and_the_map_hold_still_while_training_goes_on():
    market = simulate(brands=48, submarkets=6, events=60_000, days=30)
    rig = read(market.events[:20_000])
    first = rig.monitor.view
    planted = {frozenset(map(market.brand, range(start, 48, 6))) for start in range(6)}
    assert {frozenset(submarket.brands) for submarket in first.submarkets()} == planted
    drawn = places(first)
    embeddings = {tuple(first.brand(market.brand(0)).embedding)}
    for part in market.events[20_000:].iter_slices(10_000):
        rig.feed(part).monitor.refresh()
        embeddings.add(tuple(rig.monitor.view.brand(market.brand(0)).embedding))
    last = rig.monitor.view
    assert len(embeddings) > 3
    labels = [{(s.id, s.name, frozenset(s.brands)) for s in v.submarkets()} for v in (first, last)]
    assert labels[0] == labels[1]
    assert all((place == drawn[brand]).all() for brand, place in places(last).items())


def test_a_tiny_shop_within_one_open_day_has_neighbours_but_claims_no_relation():
    pairs = [(f"u{n}", brand) for n in range(6) for brand in ("AB" if n % 2 else "CD")]
    view = read(likes(*pairs)).monitor.view
    assert [view.nearest_brands(brand, 1)[0].brand for brand in "ABCD"] == list("BADC")
    assert view.nearest_brands("A", 9)[0].relation == "shared audience"
    assert len(view.nearest_brands("A", 200)) == len(view.map().points) - 1 == 3
    assert view.brand("A").status == "warming up"


@pytest.mark.parametrize("pairs", [[], [("ann", "A")], [("ann", "A"), ("bob", "B")]])
def test_a_market_with_next_to_nothing_in_it_still_answers(pairs):
    view = (read(likes(*pairs)) if pairs else Rig()).monitor.view
    assert len(view.map(START).points) == len(pairs)
    assert view.movers() == view.nearest_brands("nobody", 5) == []
    assert view.brand("nobody") is view.compare("nobody", START) is None


def test_a_new_brand_lands_among_its_peers_at_once_with_no_training():
    market = simulate(brands=48, submarkets=6, events=30_000, days=50)
    rig = read(market.events)
    before, peers = (
        rig.monitor.view.brand(market.brand(2)),
        {market.brand(b) for b in range(2, 48, 6)},
    )
    loyal = market.events.group_by("user").agg(
        share=pl.col("brand").is_in(peers).mean(), n=pl.len()
    )
    fans = loyal.filter(pl.col("n") > 10).sort("share", "user")["user"][-3:]
    rig.feed(likes(*((fan, "Newcomer") for fan in fans), time=market.events["time"][-1]))
    rig.monitor.refresh()
    view = rig.monitor.view
    assert view.brand(market.brand(2)).embedding == before.embedding
    assert {near.brand for near in view.nearest_brands("Newcomer", 3)} <= peers
    assert view.brand("Newcomer").status == "too small"


def test_when_slots_run_out_the_largest_brands_hold_them_and_the_rest_are_still_placed(monkeypatch):
    monkeypatch.setattr(audience, "MAX_SLOTS", 16)
    market, rig = simulate(brands=24, submarkets=4, events=20_000, days=20), Rig()
    rig.feed(likes(*((f"early{n}", f"Tiny {n}") for n in range(16)), time=START)).monitor.refresh()
    rig.feed(market.events).monitor.refresh()
    view = rig.monitor.view
    mapped = {brand for submarket in view.submarkets() for brand in submarket.brands}
    assert len(mapped) == 16
    assert not any(brand.startswith("Tiny") for brand in mapped)
    for left_out in (brand for brand in range(24) if market.brand(brand) not in mapped):
        peers = map(market.brand, range(left_out % 4, 24, 4))
        assert view.nearest_brands(market.brand(left_out), 1)[0].brand in peers


@pytest.mark.parametrize(("level", "asked"), [("category", "Grocery"), ("item", "sku-0")])
def test_a_shop_can_map_categories_or_items(level, asked):
    market = simulate(users=300, brands=12, events=6_000, days=10, items_per_brand=2)
    events = market.events.drop_nulls("item")
    view = read(events, MarketOptions(level=level, dimensions=16), market.items).monitor.view
    assert (
        view.nearest_brands(asked, 1)[0].brand
        == {"category": "Electronics", "item": "sku-1"}[level]
    )
    assert len(view.brand(asked).embedding) == 16


@pytest.mark.parametrize(
    "wrong", [{"false_alerts_a_month": 0}, {"dimensions": 1}, {"level": "shelf"}]
)
def test_an_impossible_option_is_refused_by_name(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        MarketOptions(**wrong)
