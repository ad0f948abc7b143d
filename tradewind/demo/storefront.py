"""Simulated shoppers at a storefront, so that the proof of value has something to show."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random
from typing import Any

from tradewind.demo.scene import Scene
from tradewind.engine import Engine

SHOPPERS, SHOWN = 3_000, 4
# Invented, and kind to personal lists: the chance of a click on each item shown.
CLICK_IF_BRAND_KNOWN, CLICK_OTHERWISE = 0.1, 0.03
CART_AFTER_CLICK, PURCHASE_AFTER_CART = 0.5, 0.6


def storefront_events(engine: Engine, scene: Scene) -> Iterator[dict[str, Any]]:
    """Each shopper is shown the engine's real list, at the scene's last moment."""
    random, time = Random(0), scene.events["time"][-1]
    tastes = scene.events.group_by("user", maintain_order=True).agg("brand").head(SHOPPERS)
    for user, brands in tastes.iter_rows():
        shown = [entry.item for entry in engine.recommend(user, SHOWN)]
        common = {"user": user, "time": time, "list": f"simulated-{user}"}
        yield common | {"type": "impression", "item": shown[0]}
        for item in shown:
            row = engine.item(item)
            click = CLICK_IF_BRAND_KNOWN if row["brand"] in brands else CLICK_OTHERWISE
            steps = {"view": click, "cart": CART_AFTER_CLICK, "purchase": PURCHASE_AFTER_CART}
            for step, chance in steps.items():
                if random.random() >= chance:
                    break
                yield common | {"type": step, "item": item, "price": row["price"]}
