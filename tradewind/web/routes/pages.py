"""The dashboard's page, signing in to it, and what people take away: the report and CSV."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from tradewind.errors import InputError
from tradewind.pages import FILES, tables
from tradewind.pages.report import write_report
from tradewind.pages.spreadsheet import as_csv
from tradewind.web.api import Api
from tradewind.web.route import Access, Document, Id, Name, Params, RefusalError, Runs, route
from tradewind.web.routes.alerts import AlertFilter, alerts
from tradewind.web.routes.market import Date, parse_date

Since = Annotated[Date | None, Meta(description="Leave out earlier alerts")]
HTML = "text/html; charset=utf-8"
_GUARDS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
}


class SignInParams(Params):
    secret: Annotated[Name, Meta(description="The secret key, or the code of a sign-in link")]


class ReportParams(Params):
    title: Annotated[str, Meta(max_length=200)] = "Market report"
    since: Since = None


class ExportParams(Params):
    table: Literal["brands", "submarkets", "movers", "alerts", "segments", "neighbours"]
    brand: Annotated[Id | None, Meta(description="Whose neighbours")] = None
    since: Since = None


class Session(msgspec.Struct):
    token: str


class Link(msgspec.Struct):
    path: str


class About(msgspec.Struct):
    source: Annotated[str | None, Meta(description="Where a demo's data is from")]
    simulated: bool
    publishable_key: str
    allowed_origins: list[str]


@route("GET", "/", access=Access.OPEN, runs=Runs.LOOP)
def dashboard(api: Api) -> Document:
    """The dashboard's page, which holds no data."""
    return Document((FILES / "dashboard.html").read_bytes(), HTML, _GUARDS)


@route("POST", "/v1/sessions", access=Access.OPEN, runs=Runs.LOOP)
def sign_in(api: Api, params: SignInParams) -> Session:
    """A bearer token for twelve hours, so that a browser need not keep the key."""
    if token := api.keys.open_session(params.secret):
        return Session(token)
    raise RefusalError(401, "That is not the key, or the link is used up.")


@route("POST", "/v1/sessions/link", access=Access.KEY_ONLY, runs=Runs.LOOP)
def sign_in_link(api: Api) -> Link:
    """A link that signs one browser in, within an hour."""
    # A browser sends a fragment to no server, and puts it in no referrer.
    return Link(f"/#signin={api.keys.new_code()}")


@route("GET", "/v1/about")
def about(api: Api) -> About:
    """What the dashboard says of this deployment."""
    demo, origins = api.demo, api.settings.allowed_origins
    return About(demo.get("source"), demo.get("name") == "simulated", api.keys.publishable, origins)


@route("GET", "/v1/report")
def report(api: Api, params: ReportParams) -> Document:
    """The market report, as one HTML file."""
    since = parse_date("since", params.since) if params.since else None
    content = write_report(api.service, params.title, api.demo.get("source"), since)
    return _download(content, HTML, "market-report.html")


@route("GET", "/v1/export")
def export(api: Api, params: ExportParams) -> Document:
    """A table as CSV."""
    market = api.service.market
    if params.table == "alerts":
        rows = tables.alerts(alerts(api, AlertFilter(since=params.since)).alerts)
    elif params.table == "segments":
        rows = tables.segments(api.service.segments())
    elif params.table != "neighbours":
        rows = getattr(tables, params.table)(market)
    elif params.brand is None:
        raise InputError("Name the brand whose neighbours you want.")
    else:
        rows = tables.neighbours(market, str(params.brand))
    return _download(as_csv(rows), "text/csv; charset=utf-8", f"{params.table}.csv")


def _download(content: bytes, kind: str, name: str) -> Document:
    return Document(content, kind, {"Content-Disposition": f'attachment; filename="{name}"'})
