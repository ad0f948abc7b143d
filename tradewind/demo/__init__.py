"""The markets that `tradewind demo` replays."""

from tradewind.demo.journey import complete_journey
from tradewind.demo.scene import Scene
from tradewind.demo.simulation import simulated

__all__ = ["Scene", "complete_journey", "simulated"]
