"""Events, catalogues, whole files and identities."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from tradewind.engine import Engine
from tradewind.streams import messages
from tradewind.streams.options import ReadOptions
from tradewind.streams.schema import IngestReport
from tradewind.web.api import Api
from tradewind.web.route import Count, Id, Params, Runs, route


class ImportParams(Params):
    kind: Literal["events", "items", "brands", "users"] = "events"
    name: Annotated[str, Meta(description="What to call the file in messages")] = ""
    mapping: Annotated[str | None, Meta(description="The text of a mapping file")] = None
    date_order: Literal["dmy", "mdy"] | None = None
    timezone: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None

    @contextmanager
    def options(self) -> Iterator[ReadOptions]:
        with TemporaryDirectory(prefix="tradewind-") as folder:
            mapping = None
            if self.mapping:
                (mapping := Path(folder, "mapping")).write_text(self.mapping, "utf-8")
            yield ReadOptions(
                mapping, self.date_order, self.timezone, self.sheet, self.decimal, self.encoding
            )


class MergeParams(Params):
    user: Annotated[Id, Meta(description="The visitor")]
    into: Annotated[Id, Meta(description="The user they logged in as")]


class UserParams(Params):
    user: Id


class RecentParams(Params):
    k: Count = 20


class Users(msgspec.Struct):
    users: list[str]


class Done(msgspec.Struct):
    ok: bool = True


@route("POST", "/v1/events")
async def events(api: Api, body: bytes) -> IngestReport:
    """Take one event, an array or JSON lines. The report is sent once they are durable."""
    return _unless_garbled(body, api.metrics.count(await api.commits.ingest(body)))


@route("POST", "/v1/items", runs=Runs.WRITER)
def items(api: Api, body: bytes) -> IngestReport:
    """Add or update items. A field that a row leaves out keeps its value."""
    return _unless_garbled(body, api.service.put_items(body))


@route("POST", "/v1/brands", runs=Runs.WRITER)
def brands(api: Api, body: bytes) -> IngestReport:
    """Add or update brands."""
    return _unless_garbled(body, api.service.put_brands(body))


@route("POST", "/v1/users", runs=Runs.WRITER)
def users(api: Api, body: bytes) -> IngestReport:
    """Add or update users' profiles."""
    return _unless_garbled(body, api.service.put_users(body))


@route("POST", "/v1/imports", runs=Runs.WRITER)
def import_file(api: Api, params: ImportParams, body: Path) -> IngestReport:
    """Import a file of any size and supported format. Rows imported before are duplicates."""
    service = api.service
    api.note_progress(0, 0)
    with params.options() as options:
        if params.kind != "events":
            return getattr(service, f"put_{params.kind}")(body, options)
        if isinstance(service, Engine):
            return api.metrics.count(service.ingest(body, options, api.note_progress))
        return api.metrics.count(service.ingest(body, options))


@route("POST", "/v1/users/merge", runs=Runs.WRITER)
def merge(api: Api, params: MergeParams) -> Done:
    """Give a visitor's history, and their later events, to the user they logged in as."""
    api.service.merge_users(params.user, params.into)
    return Done()


@route("DELETE", "/v1/users", runs=Runs.WRITER)
def forget(api: Api, params: UserParams) -> Done:
    """Erase a person, and block their earlier events from being imported again."""
    api.service.forget(params.user)
    return Done()


@route("GET", "/v1/users/recent", runs=Runs.WRITER)  # it reads the log, between writes
def recent_users(api: Api, params: RecentParams) -> Users:
    """Some users who were lately active, as stored."""
    return Users(api.service.recent_users(params.k))


def _unless_garbled(body: bytes, report: IngestReport) -> IngestReport:
    """A body that is not JSON at all is an error, not a batch of one bad record."""
    if report.rejected == 1 and not (report.accepted or report.duplicates or report.skipped):
        messages.decode(body)
    return report
