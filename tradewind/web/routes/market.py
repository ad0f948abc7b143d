"""The market: brands, the map, submarkets, movers and region segments."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Annotated, TypeVar

import msgspec

from tradewind.errors import InputError
from tradewind.market.results import (
    BrandProfile,
    Comparison,
    MarketMap,
    Mover,
    Neighbour,
    Submarket,
)
from tradewind.market.segments import Segmentation
from tradewind.web.api import Api
from tradewind.web.route import Count, Id, Params, RefusalError, route

Date = Annotated[str, msgspec.Meta(description="Such as 2026-03-01 or 2026-03-01T12:00:00Z")]
Found = TypeVar("Found")


class BrandParams(Params):
    brand: Id


class NearestParams(BrandParams):
    k: Count = 10


class CompareParams(BrandParams):
    date: Date


class MapParams(Params):
    date: Date | None = None


class MoverParams(Params):
    k: Count = 10


class Neighbours(msgspec.Struct):
    brands: list[Neighbour]


class Submarkets(msgspec.Struct):
    submarkets: list[Submarket]


class Movers(msgspec.Struct):
    movers: list[Mover]


@route("GET", "/v1/brands/nearest")
def nearest(api: Api, params: NearestParams) -> Neighbours:
    """The brands whose customers are most alike; none for an unknown brand."""
    return Neighbours(api.service.nearest_brands(params.brand, params.k))


@route("GET", "/v1/brands/profile")
def profile(api: Api, params: BrandParams) -> BrandProfile:
    """A brand's audience, neighbours, partnership leads and closeness over time."""
    return _known(api.service.market.brand(str(params.brand)))


@route("GET", "/v1/brands/compare")
def compare(api: Api, params: CompareParams) -> Comparison:
    """A brand's neighbours before and after a date."""
    return _known(api.service.market.compare(str(params.brand), parse_date("date", params.date)))


@route("GET", "/v1/map")
def market_map(api: Api, params: MapParams) -> MarketMap:
    """The map of brands, now or as of a date."""
    return api.service.market.map(parse_date("date", params.date) if params.date else None)


@route("GET", "/v1/submarkets")
def submarkets(api: Api) -> Submarkets:
    """Groups of brands that share customers."""
    return Submarkets(api.service.market.submarkets())


@route("GET", "/v1/movers")
def movers(api: Api, params: MoverParams) -> Movers:
    """The brands whose neighbours have changed most."""
    return Movers(api.service.market.movers(params.k))


@route("GET", "/v1/segments")
def segments(api: Api) -> Segmentation:
    """The stream's regions, grouped by their brand mix."""
    return api.service.segments()


def parse_date(name: str, text: str) -> datetime:
    try:
        # An unescaped + in a query string arrives as a space.
        moment = datetime.fromisoformat(text.replace(" ", "+") if "T" in text else text)
    except ValueError:
        raise InputError(f"{name} must be a date such as 2026-03-01.") from None
    if not 1970 <= moment.year < 9999:
        raise InputError(f"{name} must be between the years 1970 and 9998.")
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _known(found: Found | None) -> Found:
    if found is None:
        raise RefusalError(404, "There is no such brand.")
    return found
