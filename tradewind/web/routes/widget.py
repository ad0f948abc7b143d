"""What a shop's pages may do with the publishable key, which anyone can read there."""

from __future__ import annotations

import re
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from tradewind.errors import InputError
from tradewind.pages import FILES
from tradewind.web.api import Api
from tradewind.web.route import Access, Document, Id, Name, Params, RefusalError, Runs, route
from tradewind.web.routes import lists

MOST_SHOWN, MOST_IDS, MOST_EVENTS = 24, 100, 20
# Too long to guess, and of a form that no customer's id can be passed off in.
VISITOR = re.compile(r"visitor-[0-9a-f]{32}")
Ids = Annotated[list[Id], Meta(max_length=MOST_IDS)]


class ShopperParams(Params, kw_only=True):
    key: Annotated[str, Meta(description="The publishable key, in the query string")] = ""
    user: Annotated[Name | None, Meta(description="A visitor's id, or a customer's")] = None
    token: Annotated[Name | None, Meta(description="For a customer: signed by the shop")] = None


class WidgetListParams(ShopperParams, kw_only=True):
    kind: Literal["recommended", "similar", "together", "trending"] = "recommended"
    item: Id | None = None
    k: Annotated[int, Meta(ge=1, le=MOST_SHOWN)] = 4
    cart: Ids = msgspec.field(default_factory=list)
    exclude: Ids = msgspec.field(default_factory=list)
    category: Ids = msgspec.field(default_factory=list)
    brand: Ids = msgspec.field(default_factory=list)
    per_brand: int | None = None
    new_only: bool = False


class PageEvent(msgspec.Struct, forbid_unknown_fields=True):
    """With no id, time, brand, price or region: a stranger could do harm with each."""

    type: Literal["impression", "view", "cart"]
    item: Name
    list: Annotated[str, Meta(pattern="^[0-9a-f]{16}$")] | None = None


class WidgetEventParams(ShopperParams, kw_only=True):
    user: Name
    events: Annotated[list[PageEvent], Meta(max_length=MOST_EVENTS)]


class Card(msgspec.Struct, omit_defaults=True):
    """With no score, from which sales could be told."""

    item: str
    reason: str
    title: str | None = None
    url: str | None = None
    image: str | None = None
    price: float | None = None
    brand: str | None = None


class WidgetList(msgspec.Struct):
    id: str | None
    items: list[Card]
    retired: Annotated[bool, Meta(description="The visitor was merged: use a new id")] = False


class Receipt(msgspec.Struct):
    accepted: int
    retired: bool = False


@route("GET", "/widget.js", access=Access.OPEN, runs=Runs.LOOP)
def script(api: Api) -> Document:
    """The widget."""
    headers = {"Cache-Control": "max-age=3600", "Cross-Origin-Resource-Policy": "cross-origin"}
    return Document((FILES / "widget.js").read_bytes(), "text/javascript; charset=utf-8", headers)


@route("POST", "/v1/widget/list", access=Access.PUBLISHABLE, runs=Runs.LOOP, per_user=True)
def widget_list(api: Api, params: WidgetListParams) -> WidgetList:
    """A list for a shop's page. A shopper in the hold-out group gets best sellers of any kind."""
    if not _may_act(api, params):
        return WidgetList(None, [], retired=True)
    found = _ask(api, params)
    cards = msgspec.convert(found.items, list[Card], from_attributes=True)
    catalogue = api.service.replica.catalogue
    for card in cards:
        if (brand := catalogue.brands.find(card.brand)) >= 0:
            card.brand = catalogue.brand_name(brand)
    return WidgetList(found.id, cards)


@route("POST", "/v1/widget/events", access=Access.PUBLISHABLE)
async def widget_events(api: Api, params: WidgetEventParams) -> Receipt:
    """What a shopper saw, viewed and put in the cart. Unknown items are left out."""
    if not _may_act(api, params):
        return Receipt(0, retired=True)
    who = {"user": params.user, "anonymous": params.token is None}
    find = api.service.replica.catalogue.items.find
    events = [msgspec.structs.asdict(each) | who for each in params.events if find(each.item) >= 0]
    if not events:
        return Receipt(0)
    report = await api.commits.ingest(msgspec.json.encode(events))
    return Receipt(api.metrics.count(report).accepted)


def _may_act(api: Api, params: ShopperParams) -> bool:
    """False for a visitor's id that has come to stand for a customer."""
    if params.user is None:
        return True
    if params.token is not None:
        if api.keys.is_customer(params.token, params.user):
            return True
        raise RefusalError(403, "The token must be this user's, and expire in the next 31 days.")
    if not VISITOR.fullmatch(params.user):
        raise RefusalError(403, "A customer needs a token, signed by the shop's server.")
    return not api.service.is_merged(params.user)


def _ask(api: Api, params: WidgetListParams) -> lists.ItemList:
    rules = {name: getattr(params, name) for name in ("k", "category", "brand", "per_brand")}
    shown_already = [*params.exclude, *params.cart]
    if params.kind == "trending":
        return lists.trending(api, lists.ListParams(exclude=shown_already, **rules))
    rules["user"] = params.user
    if params.kind == "recommended":
        rules |= {"cart": params.cart, "exclude": params.exclude, "new_only": params.new_only}
        return lists.recommendations(api, lists.RecommendParams(**rules))
    if params.item is None:
        raise InputError(f"A list of the kind {params.kind} needs an item.")
    related = lists.similar if params.kind == "similar" else lists.together
    return related(api, lists.RelatedParams(item=params.item, exclude=shown_already, **rules))
