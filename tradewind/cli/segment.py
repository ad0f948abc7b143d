"""Segmenting a table of markets."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tradewind.cli import flags, output
from tradewind.cli.flags import Flags, Json

if TYPE_CHECKING:
    from tradewind.market.segments import Segmentation


@flags.reading
def segment(
    table: Annotated[Path, Argument(exists=True, dir_okay=False, help="One market a row.")],
    reading: Flags,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Roll rows up to the market named here.")
    ] = None,
    k: Annotated[int | None, Option("-k", "--k", help="By default, the elbow's.")] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="For the files.  [default: TABLE-segments; none with --json]"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Cluster a table of markets."""
    with output.progress(f"Segmenting {table.name}"):
        from tradewind.market import segments
        from tradewind.streams.options import ReadOptions

        result = segments.segment(table, by=by, k=k, options=ReadOptions(**reading))
    if out or not as_json:
        out = out or Path(f"{table.name.partition('.')[0]}-segments")
        _write(result, out)
    if as_json:
        return output.print_json(asdict(result))
    output.say(f"{result.k} segments, from {', '.join(result.columns)}", "bold")
    output.table(["Label>", "Profile"], ([each.label, each.profile] for each in result.segments))
    if result.left_out:
        output.say("Left out: " + ", ".join(f"{c} ({why})" for c, why in result.left_out.items()))
    for note in result.notes:
        output.say(note)
    return output.say(f"Wrote labels.csv, profiles.csv and elbow.svg to {out}")


def _write(result: Segmentation, folder: Path) -> None:
    from tradewind.market.segments import elbow_svg
    from tradewind.pages import tables
    from tradewind.pages.spreadsheet import as_csv

    profiles = [[each.label, each.name, each.size, each.profile] for each in result.segments]
    files = {
        "labels.csv": as_csv(tables.segments(result)),
        "profiles.csv": as_csv([["label", "segment", "markets", "profile"], *profiles]),
        "elbow.svg": elbow_svg(result).encode(),
    }
    output.save({folder / name: content for name, content in files.items()})
