import random

import pytest

from tests.shops import event, names, orders
from tradewind import Engine


def test_the_holdout_is_stable_and_sees_best_sellers(tmp_path):
    with Engine(tmp_path, holdout=0.2) as engine:
        engine.ingest(orders(300))
        held = [user for n in range(300) if engine.in_holdout(user := f"c{n}")]
        assert 40 < len(held) < 80
        assert {tuple(names(engine.recommend(user))) for user in held} == {
            tuple(names(engine.trending()))
        }
    with Engine(tmp_path / "another", holdout=0.2) as engine:
        assert all(map(engine.in_holdout, held))


def test_outcomes_recover_a_planted_lift(tmp_path):
    draw = random.Random(0)
    with Engine(tmp_path, holdout=0.3) as engine:
        events = [event("never shown", "pen", price=100.0)]
        for user in map(str, range(4_000)):
            events.append(event(user, "pen", 0, "impression", list="l1"))
            if draw.random() < (0.1 if engine.in_holdout(user) else 0.2):
                events.append(event(user, "pen", 0.001, "view", list="l1"))
                events.append(
                    event(user, "pen", 0.002, list="l1", quantity=2, price=6.0, discount=1.0)
                )
        engine.ingest(events)
        outcomes = engine.outcomes()
        assert "pen" in names(engine.recommend(events[1]["user"], new_only=True))
    ours, theirs = outcomes.recommended, outcomes.holdout
    assert ours.shoppers + theirs.shoppers == ours.impressions + theirs.impressions == 4_000
    assert ours.revenue == ours.cited_revenue == 10 * ours.purchases
    assert ours.conversion.low < 0.2 < ours.conversion.high
    assert theirs.click_rate.low < 0.1 < theirs.click_rate.high
    assert outcomes.differences["conversion"].low > 0
    assert outcomes.differences["revenue_per_shopper"].value == pytest.approx(1, abs=0.3)
