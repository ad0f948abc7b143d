"""Importing files of events and catalogues."""

from __future__ import annotations

import secrets
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from tradewind.cli import flags, output
from tradewind.cli.client import Local, connect, settings_for
from tradewind.cli.flags import Data, Flags, Json
from tradewind.errors import InputError

Files = Annotated[
    list[Path],
    Argument(exists=True, dir_okay=False, help="CSV, Excel, JSON or Parquet; gzipped or not."),
]
DryRun = Annotated[bool, Option("--dry-run", help="Show how it is understood; store nothing.")]
Report = dict[str, Any]

COUNTS = ("accepted", "duplicates", "skipped", "rejected", "late")
ROWS_NAMED, ROWS_PREVIEWED = 8, 5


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


def print_reports(coming: Iterator[Report], as_json: bool) -> None:
    """Exits with an error if a file had nothing usable."""
    reports = []
    for report in coming:
        reports.append(report)
        if not as_json:
            _print_report(report)
    if as_json:
        output.print_json(_total(reports))
    unusable = [r["file"] for r in reports if not r["accepted"] and not r["duplicates"]]
    if unusable:
        output.complain(f"Error: nothing was usable in {', '.join(unusable)}.")
        raise Exit(1)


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
    import msgspec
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
        found_out = {"file": str(file), **vars(report), "understood": understood, "rows": first}
        yield msgspec.json.decode(msgspec.json.encode(found_out))


def _total(reports: list[Report]) -> Report:
    if len(reports) == 1:
        return reports[0]
    return {name: sum(report[name] for report in reports) for name in COUNTS} | {
        "problems": [p | {"file": r["file"]} for r in reports for p in r["problems"]],
        "reasons": sum((Counter(report["reasons"]) for report in reports), Counter()),
        "notes": list(dict.fromkeys(note for report in reports for note in report["notes"])),
        "files": reports,
    }


def _print_report(report: Report) -> None:
    counts = ", ".join(f"{report[name]:,} {name}" for name in COUNTS[:4])
    output.say(f"{report['file']}: {counts}", "bold")
    for name, value in report.get("understood", {}).items():
        if isinstance(value, dict):
            value = [f"{field} = {source}" for field, source in value.items()]
        if value:
            shown = "; ".join(map(str, value)) if isinstance(value, list) else value
            output.say(f"  {name.replace('_', ' ')}: {shown}")
    if rows := report.get("rows"):
        output.table(list(rows[0]), (list(row.values()) for row in rows))
    if reasons := Counter[str](report["reasons"]).most_common():
        rows = ([f"{n:,}", reason, _rows_with(reason, n, report)] for reason, n in reasons)
        output.table(["Left out>", "Reason", "Rows"], rows)
    for note in report["notes"]:
        output.say(note)


def _rows_with(reason: str, count: int, report: Report) -> str:
    rows = [str(p["position"]) for p in report["problems"] if p["reason"] == reason][:ROWS_NAMED]
    return ", ".join(dict.fromkeys(rows)) + (", …" if 0 < len(rows) < count else "")
