"""How close the brands of an alert have been, before it and since."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from tradewind.market.history import moment
from tradewind.market.results import Alert, Trend
from tradewind.market.view import MarketView


@dataclass(frozen=True)
class AlertTrends:
    dates: list[datetime]
    trends: list[Trend]


def alert_trends(market: MarketView, alert: Alert) -> AlertTrends:
    """The brand's similarity to its partner, and to its nearest brand before the alert."""
    subjects, frames = market.chart.subjects, market.frames
    nearest = alert.evidence.get("neighbours_before") or alert.evidence.get("neighbours_after", [])
    named = dict.fromkeys([*alert.brands, *(near["brand"] for near in nearest[:1])])
    numbers = [subjects.vocabulary.find(brand) for brand in named]
    trends = []
    for other in numbers[1:]:
        similarities = [frame.similarity(numbers[0], other) for frame in frames]
        if any(value is not None for value in similarities):
            trends.append(Trend(subjects.id(other), subjects.name(other), similarities))
    return AlertTrends([moment(frame.end) for frame in frames], trends)
