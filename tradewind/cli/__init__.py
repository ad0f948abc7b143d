"""The command line. Commands import what they need when they run, so that --help is instant."""

from __future__ import annotations

import logging
import sys
import warnings

import typer

from tradewind.cli import (
    alerts,
    demo,
    evaluate,
    imports,
    kafka,
    queries,
    report,
    segment,
    serving,
    upkeep,
)
from tradewind.errors import TradewindError

app = typer.Typer(
    help="A streaming recommender and market monitor. Start with `tradewind demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # loading Rich would double the time that --help takes
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    imports.ingest,
    imports.catalogue,
    serving.serve,
    serving.dashboard,
    serving.key,
    kafka.send,
    kafka.check,
    kafka.broker,
    queries.recommend,
    queries.similar,
    queries.together,
    queries.trending,
    queries.brands,
    queries.status,
    alerts.alerts,
    alerts.acknowledge,
    alerts.mute,
    alerts.watch,
    evaluate.evaluate,
    report.report,
    segment.segment,
    upkeep.merge,
    upkeep.forget,
    upkeep.rebuild,
    upkeep.backup,
):
    app.command()(command)


def main() -> None:
    # Not the root logger: libraries' messages can quote a webhook's URL.
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.getLogger("tradewind").addHandler(handler)
    warnings.simplefilter("ignore", FutureWarning, append=True)  # meant for libraries' authors
    try:
        app(prog_name="tradewind")
    except TradewindError as error:
        from tradewind.cli.output import complain

        complain(f"Error: {error}")
        sys.exit(1)
