"""Lists of items, with the shop's rules and paging."""

from __future__ import annotations

import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from functools import partial
from random import getrandbits
from typing import Annotated, Any, Literal
from zlib import crc32

import msgspec
from msgspec import Meta

from tradewind.errors import InputError
from tradewind.limits import MAX_K
from tradewind.recommend.lists import Recommendation
from tradewind.web.api import Api
from tradewind.web.route import Count, Id, Params, Runs, route


class ListParams(Params, kw_only=True):
    k: Count = 10
    exclude: list[Id] = msgspec.field(default_factory=list)
    category: list[Id] = msgspec.field(default_factory=list)
    brand: list[Id] = msgspec.field(default_factory=list)
    min_price: float | None = None
    max_price: float | None = None
    per_brand: Annotated[int | None, Meta(description="The most from one brand")] = None
    offset: int = 0
    cursor: Annotated[str, Meta(description="The `next` of the page before")] = ""


class CustomerParams(ListParams, kw_only=True):
    user: Id | None = None
    cart: list[Id] = msgspec.field(default_factory=list)


class RecommendParams(CustomerParams, kw_only=True):
    new_only: Annotated[bool, Meta(description="Leave out all that the user has touched")] = False
    kind: Literal["item", "brand"] = "item"


class RerankParams(CustomerParams, kw_only=True):
    items: list[Id]
    k: Count = MAX_K


class RelatedParams(ListParams, kw_only=True):
    item: Id
    user: Annotated[Id | None, Meta(description="Gets best sellers, if held out")] = None


class Entry(msgspec.Struct, omit_defaults=True, gc=False):
    item: str
    score: float
    quantity: float
    reason: str
    title: str | None = None
    url: str | None = None
    image: str | None = None
    price: float | None = None
    brand: str | None = None


class ItemList(msgspec.Struct, omit_defaults=True):
    id: Annotated[str, Meta(description="For events to cite in their `list` field")]
    items: list[Entry]
    next: Annotated[str | None, Meta(description="The cursor of the next page, if any")]
    holdout: Annotated[bool, Meta(description="Best sellers, as the user is held out")] = False


@route("GET POST", "/v1/recommendations", runs=Runs.LOOP, per_user=True)
def recommendations(api: Api, params: RecommendParams) -> ItemList:
    """The next items or brands for a user, a cart, or both."""
    ask = partial(
        api.service.recommend,
        params.user,
        cart=params.cart,
        new_only=params.new_only,
        kind=params.kind,
    )
    page = _page(api, ask, params, of_brands=params.kind == "brand")
    page.holdout = params.kind == "item" and _is_held_out(api, params.user)
    return page


@route("GET POST", "/v1/rerank", runs=Runs.LOOP, per_user=True)
def rerank(api: Api, params: RerankParams) -> ItemList:
    """The caller's own list, such as search results, in the best order for the user."""
    ask = partial(api.service.rerank, params.user, params.items, cart=params.cart)
    return _page(api, ask, params)


@route("GET POST", "/v1/items/similar", runs=Runs.LOOP)
def similar(api: Api, params: RelatedParams) -> ItemList:
    """Items like this one."""
    return _related(api, api.service.similar_items, params)


@route("GET POST", "/v1/items/together", runs=Runs.LOOP)
def together(api: Api, params: RelatedParams) -> ItemList:
    """Items bought with this one."""
    return _related(api, api.service.bought_together, params)


@route("GET POST", "/v1/items/trending", runs=Runs.LOOP)
def trending(api: Api, params: ListParams) -> ItemList:
    """The best sellers of the last days."""
    return _page(api, api.service.trending, params)


def _related(api: Api, ask: Callable[..., list[Recommendation]], params: RelatedParams) -> ItemList:
    if not _is_held_out(api, params.user):
        return _page(api, partial(ask, params.item), params)
    params.exclude.append(params.item)
    return msgspec.structs.replace(trending(api, params), holdout=True)


def _is_held_out(api: Api, user: Id | None) -> bool:
    return user is not None and api.service.in_holdout(user)


def _page(
    api: Api, ask: Callable[..., list[Recommendation]], params: ListParams, of_brands: bool = False
) -> ItemList:
    """A cursor holds a checksum of each item shown, so any process can leave them out."""
    shown = _read_cursor(params.cursor) if params.cursor else []
    found = ask(
        k=min(params.k + len(shown), MAX_K),
        exclude=params.exclude,
        category=params.category,
        brand=params.brand,
        min_price=params.min_price,
        max_price=params.max_price,
        per_brand=params.per_brand,
        offset=params.offset,
    )
    if seen := set(shown):
        found = [each for each in found if crc32(each.item.encode()) not in seen][: params.k]
    shown += [crc32(each.item.encode()) for each in found]
    cursor = None
    if len(found) == params.k and len(shown) < MAX_K:
        cursor = urlsafe_b64encode(struct.pack(f"<{len(shown)}I", *shown)).decode().rstrip("=")
    describe = partial(_brand, api) if of_brands else api.service.item
    entries = [_entry(each, describe(each.item).get) for each in found]
    return ItemList(f"{getrandbits(64):016x}", entries, cursor)


def _entry(found: Recommendation, get: Callable[[str], Any]) -> Entry:
    shown = get("title"), get("url"), get("image"), get("price"), get("brand")
    return Entry(found.item, found.score, found.quantity, found.reason, *shown)


def _brand(api: Api, brand: str) -> dict[str, Any]:
    catalogue = api.service.replica.catalogue
    details = catalogue.brand_details(catalogue.brands.find(brand))
    return {"title": details.get("name"), "url": details.get("url"), "image": details.get("image")}


def _read_cursor(cursor: str) -> list[int]:
    try:
        packed = urlsafe_b64decode(cursor + "==")
        return list(struct.unpack(f"<{min(len(packed) // 4, MAX_K)}I", packed))
    except (ValueError, struct.error):
        raise InputError("cursor must be the `next` of an earlier page.") from None
