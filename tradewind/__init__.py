"""Tradewind: a streaming recommender and market monitor."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tradewind.errors import InputError, StoreError, TradewindError

if TYPE_CHECKING:
    from tradewind.engine import Engine

__all__ = ["Engine", "InputError", "StoreError", "TradewindError"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `tradewind --help` does not wait for numba and polars.
    if name == "Engine":
        return import_module("tradewind.engine").Engine
    raise AttributeError(f"module 'tradewind' has no attribute {name!r}")
