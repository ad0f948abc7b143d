"""A backtest on the user's own log."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tradewind.cli import flags, output
from tradewind.cli.flags import Flags, Json

if TYPE_CHECKING:
    from tradewind.evaluate import Backtest
    from tradewind.recommend.outcomes import Estimate

_TASKS = {
    "next": "What will the next visit hold?",
    "discover": "What will it hold that the user has never touched?",
    "cart": "Given half of a visit, what is the rest?",
    "first visit": "What will a new customer's first visit hold?",
}


@flags.reading
def evaluate(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="Events, as for ingest.")],
    reading: Flags,
    items: Annotated[Path | None, Option(exists=True, help="A catalogue of items.")] = None,
    users: Annotated[Path | None, Option(exists=True, help="A table of users.")] = None,
    visits: Annotated[int, Option(min=1, help="The most visits to test.")] = 2_000,
    as_json: Json = False,
) -> None:
    """Backtest on your own log. No data folder is touched."""
    with output.progress(f"Replaying {file.name}") as progress:
        from tradewind.evaluate import backtest
        from tradewind.streams.options import ReadOptions

        options = ReadOptions(**reading)
        result = backtest(file, items, users, visits=visits, options=options, progress=progress)
    output.show(asdict(result), as_json, lambda _: _describe(result))


def _describe(result: Backtest) -> None:
    output.say(f"Tested {result.visits:,} visits from the last fifth of {result.events:,} events.")
    for task, score in result.tasks.items():
        output.heading(f"{_TASKS[task]} ({score.questions:,} lists of ten)")
        output.table(
            ["Method", "NDCG@10 (95% interval)>", "Lists with a hit>", "Catalogue shown>"],
            (
                [method, _range(s.ndcg, ".3f"), _range(s.hit_rate, ".0%"), f"{s.coverage:.1%}"]
                for method, s in score.methods.items()
            ),
        )
    if result.quantity_errors:
        output.heading("How many of each? (mean absolute log error; lower is better)")
        output.table(
            ["Method", "Error>"], ([m, f"{e:.3f}"] for m, e in result.quantity_errors.items())
        )
    output.heading(result.verdict)


def _range(estimate: Estimate, style: str) -> str:
    return f"{estimate.value:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"
