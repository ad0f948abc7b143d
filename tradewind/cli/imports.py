"""Importing files of events and catalogues."""

from __future__ import annotations

import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from tradewind.cli import flags, output
from tradewind.cli.client import Local, connect, settings_for
from tradewind.cli.flags import Data, Files, Flags, Json
from tradewind.cli.import_reports import Report, as_report, print_reports
from tradewind.errors import InputError

DryRun = Annotated[bool, Option("--dry-run", help="Show how it is understood; store nothing.")]

ROWS_PREVIEWED = 5


@flags.reading
def ingest(
    files: Files, reading: Flags, dry_run: DryRun = False, data: Data = None, as_json: Json = False
) -> None:
    """Import events from files."""
    _import("events", files, reading, dry_run, data, as_json)


@flags.reading
def catalogue(
    kind: Literal["items", "brands", "users"],
    files: Files,
    reading: Flags,
    dry_run: DryRun = False,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Import or update items, brands or users."""
    _import(kind, files, reading, dry_run, data, as_json)


def _import(
    kind: str, files: list[Path], reading: Flags, dry_run: bool, data: Path | None, as_json: bool
) -> None:
    print_reports((_preview if dry_run else _store)(kind, files, reading, data), as_json)


def _store(kind: str, files: list[Path], reading: Flags, data: Path | None) -> Iterator[Report]:
    params = reading | {"kind": kind, "mapping": _mapping_text(reading["mapping"])}
    with connect(data, create=True) as client:
        for file in files:
            with client.progress(f"Importing {file.name}"):
                report = client.call("POST /v1/imports", params | {"name": file.name}, file)
            yield {"file": str(file)} | report
        if isinstance(client, Local):
            _deliver_alerts(client)


def _deliver_alerts(client: Local) -> None:
    """With no server to do it. What fails now is tried again by the next import or server."""
    from tradewind.market import delivery

    for courier in delivery.couriers(client.api.settings, client.api.folder):
        while courier.step(client.api.service.alerts()):
            time.sleep(delivery.PACE)


def _mapping_text(mapping: Path | None) -> str | None:
    try:
        return mapping.read_text("utf-8-sig") if mapping else None
    except (OSError, UnicodeError) as error:
        raise InputError(f"The mapping cannot be used: {error}.") from None


def _preview(kind: str, files: list[Path], reading: Flags, data: Path | None) -> Iterator[Report]:
    import polars as pl

    from tradewind.graph.batch import WEIGHTS
    from tradewind.streams.intake import Intake
    from tradewind.streams.options import ReadOptions

    settings, options = settings_for(data, create=True), ReadOptions(**reading)
    usual = ReadOptions(mapping=settings.mapping)
    intake = Intake({*WEIGHTS, *settings.weights}, secrets.token_bytes(), usual)
    for file in files:
        with output.progress(f"Reading {file.name}"):
            if kind == "events":
                found = intake.events(file, options)
                report, understood = found.report, found.understood
                rows, report.accepted = next(iter(found.chunks()), pl.DataFrame()), found.total
            else:
                rows, report = intake.table(file, kind.removesuffix("s"), options)  # type: ignore[arg-type]
                understood, report.accepted = {}, len(rows)
        report.notes.append("This was a dry run: nothing was stored, or compared with what is.")
        first = rows.head(ROWS_PREVIEWED).drop("fingerprint", strict=False).to_dicts()
        yield as_report(file, report, understood=understood, rows=first)
