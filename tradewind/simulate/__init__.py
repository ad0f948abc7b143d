"""Simulated markets of invented brands, at any size, with shifts whose truth is known.

>>> market = simulate(users=200, brands=12, days=30, events=5_000)
>>> market.events.columns[:5]
['user', 'type', 'item', 'brand', 'time']
"""

from tradewind.simulate.market import SimulatedMarket, simulate, story
from tradewind.simulate.shifts import Shift

__all__ = ["Shift", "SimulatedMarket", "simulate", "story"]
