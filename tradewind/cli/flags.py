"""Flags that several commands share."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Data = Annotated[
    Path | None, Option("--data", metavar="DIR", help="The data folder.  [default: tradewind-data]")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Host = Annotated[str | None, Option(help="The address to listen on.  [default: 127.0.0.1]")]
Port = Annotated[int | None, Option(help="0 picks a free one.  [default: 8000]")]
Origins = Annotated[
    list[str] | None,
    Option("--allow-origin", metavar="URL", help="A shop that may use the widget; repeatable."),
]
Files = Annotated[
    list[Path],
    Argument(exists=True, dir_okay=False, help="CSV, Excel, JSON or Parquet; gzipped or not."),
]
Count = Annotated[int, Option("-k", "--k", help="How many to show.")]
Flags = dict[str, Any]
Command = Callable[..., None]


def flag_group(group: Callable[..., None]) -> Callable[[Command], Command]:
    """Makes a decorator that gives a command the function's parameters as flags.

    Their values arrive as one dict, in the command's parameter that is named after the function.
    """
    flags = inspect.signature(group, eval_str=True).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            command(**{group.__name__: {name: given.pop(name) for name in flags}}, **given)

        own = inspect.signature(command, eval_str=True).parameters
        merged = [p for p in (*own.values(), *flags.values()) if p.name != group.__name__]
        run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in merged])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in merged}
        return run

    return decorate


@flag_group
def reading(
    mapping: Annotated[Path | None, Option(help="A file that says which column is which.")] = None,
    date_order: Annotated[str | None, Option(metavar="dmy|mdy", help="For 03/04/2026.")] = None,
    timezone: Annotated[str | None, Option(help="Of times that name none.  [default: UTC]")] = None,
    sheet: Annotated[str | None, Option(help="Of a workbook: a name, or a number from 1.")] = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")] = None,
    encoding: Annotated[str | None, Option(help="Such as cp1252.")] = None,
) -> None:
    """The fields of ReadOptions."""


@flag_group
def rules(
    k: Count = 10,
    exclude: Annotated[list[str] | None, Option(help="Leave this id out; repeatable.")] = None,
    category: Annotated[list[str] | None, Option(help="Only this category; repeatable.")] = None,
    brand: Annotated[list[str] | None, Option(help="Only this brand; repeatable.")] = None,
    min_price: Annotated[float | None, Option(help="The lowest price.")] = None,
    max_price: Annotated[float | None, Option(help="The highest price.")] = None,
    per_brand: Annotated[int | None, Option(help="The most from one brand.")] = None,
    offset: Annotated[int, Option(help="Skip this many.")] = 0,
) -> None:
    """What every list takes."""
