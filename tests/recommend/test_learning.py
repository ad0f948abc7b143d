from datetime import timedelta
from statistics import fmean

import numpy as np
import polars as pl
import pytest

from tests.shops import event, names, orders
from tradewind import Engine, InputError
from tradewind.evaluate import backtest
from tradewind.simulate import simulate

MARKET = simulate(users=3_000, brands=32, days=60, events=40_000)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("trained")) as engine:
        engine.put_items(MARKET.items)
        engine.put_users(MARKET.users)
        engine.ingest(MARKET.events)
        yield engine


def test_a_backtest_finds_the_lead_and_profiles_help_first_visits():
    result = backtest(MARKET.events, MARKET.items, MARKET.users, visits=400)
    assert not result.too_thin
    assert "ahead of" in result.verdict
    assert all(result.tasks[task].lead.low > 0 for task in ("next", "discover", "cart"))
    ours, best_sellers, _ = result.tasks["next"].methods.values()
    assert ours.coverage > 3 * best_sellers.coverage


def test_a_backtest_says_when_the_data_is_too_thin():
    result = backtest(orders())
    assert result.too_thin
    assert "too thin" in result.verdict
    with pytest.raises(InputError, match="no usable event"):
        backtest([{"user": "a"}])


def test_a_new_customer_is_served_by_their_profile(trained):
    lists = {}
    for income in ("lower", "higher"):
        trained.put_users([{"user": income, "income": income}])
        lists[income] = names(trained.recommend(income, k=20))
    tier = dict(MARKET.items.join(MARKET.brands, on="brand").select("item", "tier").iter_rows())
    premium = {income: fmean(tier[item] == "Premium" for item in lists[income]) for income in lists}
    assert premium["higher"] > premium["lower"] + 0.3


def test_a_product_with_no_events_reaches_its_brands_customers(trained):
    model = MARKET.items.row(0, named=True)
    trained.put_items([model | {"item": "brand-new"}])
    counts = MARKET.events.group_by("user").agg(
        own=(pl.col("brand") == model["brand"]).mean(), n=pl.len()
    )
    counts = counts.filter(pl.col("n") > 8).sort("own", "user")

    def reach(users):
        return fmean("brand-new" in names(trained.recommend(u, 30, new_only=True)) for u in users)

    assert reach(counts["user"][-40:]) > max(0.5, 3 * reach(counts["user"][:40]))


def test_serving_embeds_a_customer_as_training_does(trained):
    import torch

    from tradewind.models import network, subgraphs, tables

    embeddings = trained.replica.scorer.model.embeddings
    saved = embeddings.state()
    customer, cart = trained._customer(MARKET.events["user"][0]), np.array([5, 9], np.int32)
    edges = subgraphs.serving_edges(customer.history, cart)
    count = len(edges)
    vectors = network.embed_customers(
        network.EdgeAttention(),
        {name: torch.tensor(value) for name, value in saved["weights"].items()},
        torch.tensor(saved["vectors"]),
        torch.tensor(tables.sum_traits(saved["user_traits"], customer.traits[None])),
        torch.tensor(np.stack([edges["item"], np.zeros(count, int)])),
        torch.tensor(subgraphs.describe_edges(edges)),
        torch.ones(1, count, dtype=torch.bool),
    )
    served = embeddings.taste(customer.history, cart, customer.traits)[:-1]
    assert np.abs(served).max() > 0.1
    assert served == pytest.approx(vectors[0].numpy(), abs=1e-4)


def test_falling_accuracy_raises_one_notice(engine):
    steady = [event(f"c{n % 50}", f"i{n % 50}", n / 50) for n in range(1_500)]
    erratic = [event(f"c{n % 50}", f"new{n}", 30 + n / 50) for n in range(1_000)]
    for start in range(0, len(steady), 100):
        engine.ingest(steady[start : start + 100])
    assert engine.status().accuracy > 0.8
    assert engine.alerts() == []
    for start in range(0, len(erratic), 100):
        engine.ingest(erratic[start : start + 100])
    (notice,) = engine.alerts()
    assert notice.kind == "data"
    assert "accuracy" in notice.summary
    assert notice.time - erratic[0]["time"] < timedelta(days=7)


def test_a_stranger_gets_what_is_trending(trained):
    assert names(trained.recommend("stranger", k=5)) == names(trained.trending(5))
