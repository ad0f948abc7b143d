"""What people take away: the report, and tables as CSV."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta

from tradewind.errors import InputError
from tradewind.pages import tables
from tradewind.pages.report import write_report
from tradewind.pages.spreadsheet import as_csv
from tradewind.web.api import Api
from tradewind.web.route import Document, Id, Params, route
from tradewind.web.routes.alerts import AlertFilter, alerts
from tradewind.web.routes.market import Date, parse_date
from tradewind.web.routes.pages import HTML

Since = Annotated[Date | None, Meta(description="Leave out earlier alerts")]


class ReportParams(Params):
    title: Annotated[str, Meta(max_length=200)] = "Market report"
    since: Since = None


class ExportParams(Params):
    table: Literal["brands", "submarkets", "movers", "alerts", "segments", "neighbours"]
    brand: Annotated[Id | None, Meta(description="Whose neighbours")] = None
    since: Since = None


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
