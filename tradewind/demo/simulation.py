"""The simulated demo."""

from __future__ import annotations

from datetime import timedelta

from tradewind.demo.scene import Scene
from tradewind.simulate import story


def simulated() -> Scene:
    market = story()
    takeover, down_market = market.shifts
    bought, moved = (
        f"{market.events['time'][0] + timedelta(days=shift.day):%Y-%m-%d}"
        for shift in market.shifts
    )
    buyer = market.brand(takeover.brand)
    return Scene(
        "simulated",
        "A simulated market",
        "Every brand, shopper, click and purchase here is invented.",
        market.events,
        market.items,
        market.brands,
        market.users,
        brand=buyer,
        planted=[
            f"{bought}  {buyer} buys {market.brand(takeover.partner)}.",
            f"{moved}  {market.brand(down_market.brand)} moves down-market.",
        ],
        holdout=0.2,
    )
