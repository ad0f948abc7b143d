"""What commands print. Users' text passes through here, and stays text."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tradewind.errors import InputError

if TYPE_CHECKING:
    from rich.console import Console

# Control characters, and those that reorder what follows them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPED_WIDTH = 200


def plain(value: object) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def say(text: str = "", style: str | None = None) -> None:
    _console().print(plain(text), style=style, soft_wrap=True)


def complain(text: str) -> None:
    _console(stderr=True).print(plain(text), style="red", soft_wrap=True)


def heading(text: str) -> None:
    say()
    say(text, "bold")


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


def show(result: Any, as_json: bool, for_people: Callable[[Any], None] | str) -> None:
    if as_json:
        print_json(result)
    elif isinstance(for_people, str):
        say(for_people)
    else:
        for_people(result)


def save(files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise InputError(f"Cannot write to {path}: {error.strerror}.") from None


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A column whose name ends in > is aligned right. One that is empty throughout is left out."""
    from rich import box
    from rich.table import Table

    cells = [["" if cell is None else plain(cell) for cell in row] for row in rows]
    kept = [at for at in range(len(columns)) if any(row[at] for row in cells)]
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in (columns[at] for at in kept):
        right = name.endswith(">")
        grid.add_column(name.rstrip(">"), justify="right" if right else "left", overflow="fold")
    for row in cells:
        grid.add_row(*(row[at] for at in kept))
    _console().print(grid)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on the terminal, moved by calls with how much is done of a total; 0 is unknown."""
    from rich import progress as bars

    console = _console(stderr=True)
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn()
    figures = bars.TaskProgressColumn(), bars.TimeElapsedColumn()
    with bars.Progress(
        *columns, *figures, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(plain(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


@cache
def _console(stderr: bool = False) -> Console:
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    return console
