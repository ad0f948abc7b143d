"""The market report."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from tradewind.cli import output
from tradewind.cli.client import connect
from tradewind.cli.flags import Data, Json

TABLES = ("brands", "submarkets", "movers", "alerts", "segments")


def report(
    out: Annotated[Path, Option(metavar="FILE.html")] = Path("market-report.html"),
    title: Annotated[str | None, Option(help="[default: Market report]")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Leave out earlier alerts.")] = None,
    csv: Annotated[Path | None, Option(metavar="DIR", help="Also write the tables here.")] = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Write the market report, as one HTML file."""
    with connect(data) as client, output.progress("Drawing the map"):
        files = {out: client.call("GET /v1/report", {"title": title, "since": since})}
        if csv:
            for table in TABLES:
                params = {"table": table, "since": since}
                files[csv / f"{table}.csv"] = client.call("GET /v1/export", params)
    output.save(files)
    names = list(map(str, files))
    output.show({"files": names}, as_json, f"Wrote {', '.join(names)}")
