"""Alerts, and what people decide about them."""

from __future__ import annotations

from typing import Annotated

import msgspec
from msgspec import Meta

from tradewind.market.desk import Mute, ReviewedAlert, check_kind
from tradewind.market.results import AlertTrends
from tradewind.web.api import Api
from tradewind.web.route import Id, Name, Params, RefusalError, route
from tradewind.web.routes.market import Date, parse_date


class AlertFilter(Params):
    kind: list[Name] = msgspec.field(default_factory=list)
    brand: list[Name] = msgspec.field(default_factory=list)
    since: Date | None = None
    watch: Annotated[Name | None, Meta(description="Only the brands on this list")] = None
    open: Annotated[bool, Meta(description="Only those neither acknowledged nor muted")] = False


class AlertParams(Params):
    id: Name


class AcknowledgeParams(AlertParams):
    note: Annotated[str, Meta(max_length=2_000)] | None = None


class UnmuteParams(Params):
    brand: Id | None = None
    kind: Name | None = None

    def subject(self) -> tuple[str | None, str | None]:
        return None if self.brand is None else str(self.brand), self.kind


class MuteParams(UnmuteParams):
    days: Annotated[float, Meta(gt=0, le=3_650)] | None = None


class WatchParams(Params):
    brand: Annotated[list[Id], Meta(min_length=1, max_length=10_000)]
    name: Annotated[Name, Meta(description="Of the watch list")] = "default"


class Alerts(msgspec.Struct):
    alerts: list[ReviewedAlert]


class Mutes(msgspec.Struct):
    mutes: list[Mute]


class WatchLists(msgspec.Struct):
    lists: dict[str, list[str]]


@route("GET", "/v1/alerts")
def alerts(api: Api, params: AlertFilter) -> Alerts:
    """Alerts, oldest first."""
    for kind in params.kind:
        check_kind(kind)
    since = parse_date("since", params.since) if params.since else None
    return Alerts(
        [
            alert
            for alert in api.desk.review(api.service.alerts())
            if (not params.kind or alert.kind in params.kind)
            and (not params.brand or set(params.brand) & set(alert.brands))
            and (not since or alert.time >= since)
            and (not params.watch or params.watch in alert.watch_lists)
            and not (params.open and (alert.acknowledged or alert.muted))
        ]
    )


@route("GET", "/v1/alerts/trends")
def trends(api: Api, params: AlertParams) -> AlertTrends:
    """Week by week, how close an alert's brand has been to its partner and its former neighbour."""
    return api.service.market.alert_trends(_reviewed(api, params.id))


@route("POST", "/v1/alerts/acknowledge")
def acknowledge(api: Api, params: AcknowledgeParams) -> ReviewedAlert:
    """Mark an alert as dealt with."""
    api.desk.acknowledge(_reviewed(api, params.id).id, params.note)
    return _reviewed(api, params.id)


@route("DELETE", "/v1/alerts/acknowledge")
def reopen(api: Api, params: AlertParams) -> ReviewedAlert:
    """Take an acknowledgement back."""
    api.desk.reopen(params.id)
    return _reviewed(api, params.id)


@route("GET", "/v1/mutes")
def mutes(api: Api) -> Mutes:
    """The mutes in force."""
    return Mutes(api.desk.mutes())


@route("POST", "/v1/mutes")
def mute(api: Api, params: MuteParams) -> Mutes:
    """Stop sending alerts about a brand, of a kind, or both: for some days or until lifted."""
    api.desk.mute(*params.subject(), params.days)
    return mutes(api)


@route("DELETE", "/v1/mutes")
def unmute(api: Api, params: UnmuteParams) -> Mutes:
    """Lift a mute."""
    api.desk.unmute(*params.subject())
    return mutes(api)


@route("GET", "/v1/watch")
def watch_lists(api: Api) -> WatchLists:
    """Every watch list."""
    return WatchLists(api.desk.watch_lists())


@route("POST", "/v1/watch")
def watch(api: Api, params: WatchParams) -> WatchLists:
    """Add brands to a watch list."""
    api.desk.watch(params.name, map(str, params.brand))
    return watch_lists(api)


@route("DELETE", "/v1/watch")
def unwatch(api: Api, params: WatchParams) -> WatchLists:
    """Take brands off a watch list."""
    api.desk.unwatch(params.name, map(str, params.brand))
    return watch_lists(api)


def _reviewed(api: Api, id_: str) -> ReviewedAlert:
    for alert in api.desk.review(each for each in api.service.alerts() if each.id == id_):
        return alert
    raise RefusalError(404, f"There is no alert with the id {id_!r}.")
