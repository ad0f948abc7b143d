"""Status, health, metrics, the schema and upkeep."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from tradewind.engine import Engine
from tradewind.errors import InputError, UnavailableError
from tradewind.recommend.outcomes import Outcomes
from tradewind.service import Status
from tradewind.web.api import Api
from tradewind.web.metrics import Sample
from tradewind.web.openapi import build_schema
from tradewind.web.route import Access, Document, Params, Runs, route
from tradewind.web.routes.data import Done


class Health(msgspec.Struct):
    mode: Literal["embedded", "kafka"]
    unready: str | None
    uptime_seconds: int
    status: Status
    rejected: int
    reasons: dict[str, int]
    samples: list[Sample]


class Progress(msgspec.Struct):
    done: int
    total: int


class BackupParams(Params):
    destination: Annotated[str, msgspec.Meta(description="A new folder on the server's machine")]


class Backup(msgspec.Struct):
    path: str


@route("GET", "/healthz", access=Access.OPEN, runs=Runs.LOOP)
def alive(api: Api) -> Done:
    """Whether the process answers."""
    return Done()


@route("GET", "/readyz", access=Access.OPEN, runs=Runs.LOOP)
def ready(api: Api) -> Done:
    """Whether answers can be trusted; 503 with the reason if not."""
    if reason := api.service.why_unready():
        raise UnavailableError(reason)
    return Done()


@route("GET", "/v1/status")
def status(api: Api) -> Status:
    """How much is held, the event-time clock and live accuracy."""
    return api.service.status()


@route("GET", "/v1/health")
def health(api: Api) -> Health:
    """Rates, lag, latency and accuracy of the last ten minutes, and rejects since the start."""
    service, metrics = api.service, api.metrics
    return Health(
        "embedded" if isinstance(service, Engine) else "kafka",
        service.why_unready(),
        int(time.time() - metrics.started),
        service.status(),
        metrics.rejected,
        dict(metrics.reasons),
        list(metrics.samples),
    )


@route("GET", "/v1/outcomes")
def outcomes(api: Api) -> Outcomes:
    """Clicks, conversion and revenue after lists were shown, beside the hold-out group."""
    return api.service.outcomes()


@route("GET", "/metrics")
def metrics(api: Api) -> Document:
    """Prometheus metrics."""
    return Document(api.metrics.exposition(api.service), CONTENT_TYPE_PLAIN_0_0_4)


@route("GET", "/openapi.json")
def schema(api: Api) -> dict[str, Any]:
    """This schema."""
    return build_schema()


@route("POST", "/v1/rebuild", runs=Runs.WRITER)
def rebuild(api: Api) -> Status:
    """Replay the log in time order. Queries go on meanwhile; writes wait."""
    api.note_progress(0, 0)
    api.engine.rebuild(api.note_progress)
    return api.service.status()


@route("GET", "/v1/progress", runs=Runs.LOOP)
def progress(api: Api) -> Progress:
    """How many events the latest import or rebuild has done."""
    return Progress(*api.progress)


@route("POST", "/v1/backup", runs=Runs.WRITER)
def backup(api: Api, params: BackupParams) -> Backup:
    """Copy the data folder, keys included. Queries go on meanwhile; writes wait."""
    if not (params.destination.isprintable() and Path(params.destination).is_absolute()):
        raise InputError("destination must be an absolute path.")
    return Backup(str(api.engine.backup(params.destination)))
