"""A time-ordered backtest on the user's own log."""

from tradewind.evaluate.backtest import backtest
from tradewind.evaluate.results import Backtest

__all__ = ["Backtest", "backtest"]
