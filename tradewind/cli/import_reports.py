"""What became of each file that was imported, previewed or sent to Kafka."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Exit

from tradewind.cli import output

if TYPE_CHECKING:
    from tradewind.streams.schema import IngestReport

Report = dict[str, Any]

COUNTS = ("accepted", "duplicates", "skipped", "rejected", "late")
ROWS_NAMED = 8


def as_report(file: Path, report: IngestReport, **more: Any) -> Report:
    """As plain data, like a report that came from a server."""
    import msgspec

    return msgspec.json.decode(msgspec.json.encode({"file": str(file), **vars(report), **more}))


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
