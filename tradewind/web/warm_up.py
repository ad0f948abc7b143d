"""Does everything once before a server is ready, so that no request waits for a compiler."""

from __future__ import annotations

from tempfile import TemporaryDirectory

from tradewind.engine import Engine
from tradewind.settings import Settings
from tradewind.simulate import simulate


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
