"""Does everything once before a server is ready, so that no request waits for a compiler."""

from __future__ import annotations

from tempfile import TemporaryDirectory

from tradewind.engine import Engine
from tradewind.graph.batch import WEIGHTS
from tradewind.recommend.rules import Rules
from tradewind.runtime.node import Node
from tradewind.runtime.shard import Keyed
from tradewind.settings import Settings
from tradewind.simulate import simulate
from tradewind.streams.intake import Intake


def warm_up(settings: Settings, engine: Engine | None = None) -> None:
    """Work a scratch engine, then query the real one, whose restored arrays may be typed apart."""
    market = simulate(users=150, brands=16, days=45, events=3_000)
    scratch_settings = Settings.model_construct(
        market_level=settings.market_level, brand_dimensions=16, holdout=0.01
    )
    with (
        TemporaryDirectory(prefix="tradewind-") as folder,
        Engine(folder, scratch_settings) as scratch,
    ):
        scratch.put_items(market.items)
        scratch.put_users(market.users)
        scratch.ingest(market.events)
        last = market.events["time"][-1].isoformat().encode()
        event = b'{"id":"e","user":"v","type":"view","item":"sku-1","list":"l","time":"%b"}' % last
        scratch.ingest_together([event, event])
        scratch.merge_users("v", into="u1")
        _query(scratch)
        scratch.market.map()
        scratch.segments()
        scratch.forget("u1")
    if engine:
        _query(engine)


def warm_up_worker(settings: Settings) -> None:
    """A worker trains nothing, so it starts sooner and stays smaller without torch."""
    node, events = Node(settings), simulate(users=150, brands=16, days=45, events=1_000).events
    for frame in Intake(WEIGHTS, b"").events(events).chunks():
        node.apply_events(Keyed.of(frame), arrived=0)
    node.shard.expire(node.replica.graph.clock)
    lists, customer, cart = node.replica.lists, node.shard.customer(0), ["sku-1"]
    lists.for_customer(customer, cart, True, Rules(10, max_price=1e9))
    lists.brands_for_customer(customer, [], False, Rules(10))
    lists.rerank(customer, cart, [], Rules(10))
    lists.similar(cart[0], Rules(10))
    lists.together(cart[0], Rules(10))


def _query(engine: Engine) -> None:
    items = [entry.item for entry in engine.trending(2)]
    for user in (None, *engine.recent_users(2)):
        engine.recommend(user)
        engine.recommend(user, cart=items, new_only=True, max_price=1e9)
        engine.recommend(user, kind="brand")
        engine.rerank(user, items)
    for item in items:
        engine.similar_items(item)
        engine.bought_together(item)
    engine.outcomes()
