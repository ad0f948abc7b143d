"""The market's tables, each as a header and then rows, for export."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tradewind.market.results import Alert
from tradewind.pages.spreadsheet import Rows

if TYPE_CHECKING:
    from tradewind.market.segments import Segmentation
    from tradewind.market.view import MarketView

MOST_RANKED = 100  # movers, or neighbours


def brands(market: MarketView) -> Rows:
    """Those on the map."""
    drawn = market.map()
    names = {submarket.id: submarket.name for submarket in drawn.submarkets}
    yield "brand", "name", "category", "submarket", "customers", "x", "y"
    for at in drawn.points:
        yield at.brand, at.name, at.category, names[at.submarket], at.customers, at.x, at.y


def submarkets(market: MarketView) -> Rows:
    yield "submarket_id", "submarket", "brand"
    for submarket in market.submarkets():
        yield from ((submarket.id, submarket.name, brand) for brand in submarket.brands)


def movers(market: MarketView) -> Rows:
    yield "brand", "name", "distance", "since", "toward", "away_from"
    for mover in market.movers(MOST_RANKED):
        sides = mover.toward.name, mover.away_from.name
        yield mover.brand, mover.name, mover.distance, mover.since.date(), *sides


def neighbours(market: MarketView, brand: str) -> Rows:
    columns = ["brand", "name", "category", "similarity", "relation", "shared_customers"]
    columns += ["share_of_ours", "share_of_theirs"]
    yield columns
    for near in market.nearest_brands(brand, MOST_RANKED):
        yield [getattr(near, column) for column in columns]


def alerts(raised: Iterable[Alert]) -> Rows:
    yield "id", "date", "kind", "brand", "partner", "summary", "since", "p_value"
    for alert in raised:
        brand, partner, *_ = *alert.brands, None, None
        facts = alert.evidence.get("since", "")[:10], alert.evidence.get("p_value")
        yield alert.id, alert.time.date(), alert.kind, brand, partner, alert.summary, *facts


def segments(found: Segmentation) -> Rows:
    names = {segment.label: segment.name for segment in found.segments}
    yield "market", "label", "segment"
    for market, label in zip(found.markets, found.labels, strict=True):
        yield market, label, names[label]
