"""CSV files and workbooks: grids of cells, with the header somewhere near the top."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from tradewind import limits
from tradewind.errors import InputError
from tradewind.streams.files.margins import is_figure
from tradewind.streams.rows import Rows, fold
from tradewind.streams.schema import Problem

SAMPLE_CHARACTERS = 200_000
_SAMPLE_ROWS = 60
_BATCH_CELLS = 400_000
_PADDING = " \t\r\n\x00\xa0\u200b\u202f\u3000\ufeff"

Grid = Sequence[Sequence[str | None]]


def delimited(
    text: IO[str], start: str, known: Collection[str], facts: dict[str, Any]
) -> Iterator[Rows]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_BODY_BYTES))
    samples = {
        separator: list(islice(_reader(io.StringIO(start), separator), _SAMPLE_ROWS))
        for separator in ",;\t|"
    }
    separator = max(samples, key=lambda separator: _fitness(samples[separator], known))
    top = find_header(samples[separator], known)
    header = samples[separator][top]
    facts.update(format="CSV", separator=separator, header_row=top + 1)

    lines = iter(partial(text.readline, limits.MAX_BODY_BYTES + 1), "")
    for _ in islice(_reader(lines, separator), top + 1):
        pass
    reader, first = _reader(lines, separator, strict=True), top + 2
    size = _BATCH_CELLS // len(header) + 1
    while True:
        grid, problems = _take(reader, size, first)
        problems += _misshapen(grid, len(header), first, is_last=len(grid) < size)
        columns = [pl.Series(values=cells, dtype=pl.String) for cells in zip_longest(*grid)]
        rows = _under(header, columns, first)
        rows.problems = problems
        yield rows
        if len(grid) < size:
            return
        first += size


def _reader(lines: Any, separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _take(reader: Any, size: int, first: int) -> tuple[list[list[str]], list[Problem]]:
    grid: list[list[str]] = []
    problems = []
    while len(grid) < size:
        line = reader.line_num
        try:
            for row in islice(reader, size - len(grid)):
                grid.append(row)
                line = reader.line_num
            break
        except csv.Error:
            position = first + len(grid)
            if reader.line_num > line + 1:
                raise InputError(
                    f"Row {position} opens a quotation mark that is not closed properly, "
                    "so the rows after it cannot be told apart. Close it or remove it."
                ) from None
            problems.append(Problem(position, "a quotation mark is out of place"))
            grid.append([])
    return grid, problems


def _misshapen(grid: list[list[str]], width: int, first: int, is_last: bool) -> list[Problem]:
    """Empty the rows whose cells cannot be matched with the header's."""
    widths = np.fromiter(map(len, grid), np.int64, len(grid))
    faults = {
        at: "the row has more cells than the header: put quotes around values with a separator"
        for at in np.flatnonzero(widths > width).tolist()
        if "".join(grid[at][width:]).strip()
    }
    # Some programs leave out empty cells at the end of a row, but not in a single row.
    short = np.flatnonzero((widths > 1) & (widths < width)).tolist()
    if is_last and len(grid) > 2 and short == [len(grid) - 1]:
        faults[short[0]] = "the last row is cut short"
    for at in np.flatnonzero(widths > width).tolist():
        del grid[at][width:]
    for at in faults:
        grid[at] = []
    return [Problem(first + at, reason) for at, reason in faults.items()]


def workbook(
    path: Path, sheet: str | None, known: Collection[str], facts: dict[str, Any]
) -> Iterator[Rows]:
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())

        def load(name: str, rows: int | None = None) -> pl.DataFrame:
            options: dict[str, Any] = {"header_row": None, "skip_rows": 0, "dtypes": "string"}
            return book.load_sheet(name, n_rows=rows, **options).to_polars()

        names = book.sheet_names if sheet is None else [_named(book.sheet_names, str(sheet))]
        samples = {name: load(name, _SAMPLE_ROWS).rows() for name in names}
        chosen = _only_table(samples, known)
        cells = load(chosen)
    except fastexcel.FastExcelError:
        raise InputError(
            f"{path.name} is not a readable workbook. It may be damaged, locked with a password, "
            "or a zip archive that needs unpacking."
        ) from None
    top = find_header(samples[chosen], known)
    facts.update(format="Excel", sheet=chosen, header_row=top + 1)
    size = _BATCH_CELLS // cells.width + 1
    for start in range(top + 1, max(len(cells), top + 2), size):
        yield _under(samples[chosen][top], cells.slice(start, size).get_columns(), start + 1)


def _named(names: list[str], sheet: str) -> str:
    choices = {str(number): name for number, name in enumerate(names, 1)}
    choices |= {name.casefold(): name for name in names}
    if sheet.casefold() not in choices:
        raise InputError(f"There is no sheet {sheet!r}. The sheets are: {', '.join(names)}.")
    return choices[sheet.casefold()]


def _only_table(samples: dict[str, Any], known: Collection[str]) -> str:
    """The sheet that holds the data, among covers, notes and empty sheets."""
    filled = {name: grid for name, grid in samples.items() if any(map(_filled, grid))}
    if not filled:
        raise InputError("The workbook is empty.")
    scores = {
        name: max(_recognised(row, known) if known else len(_filled(row)) - 1 for row in grid)
        for name, grid in filled.items()
    }
    tables = [name for name, score in scores.items() if score >= 0.7 * max(scores.values())]
    if len(tables) > 1:
        raise InputError(f"Several sheets hold a table: {', '.join(tables)}. Pick with --sheet.")
    return tables[0]


def _filled(row: Sequence[str | None]) -> list[str]:
    return [cell.strip(_PADDING) for cell in row if cell and cell.strip(_PADDING)]


def _recognised(row: Sequence[str | None], known: Collection[str]) -> int:
    return len({name for name in map(fold, _filled(row)) if name in known})


def _fitness(grid: Grid, known: Collection[str]) -> tuple[int, int, int]:
    """How much a sample looks like a table when it is split by one separator."""
    names = max(_recognised(row, known) for row in grid)
    widths = Counter(len(row) for row in grid if len(row) > 1)
    width, rows = widths.most_common(1)[0] if widths else (0, 0)
    if names == 1 and _recognised(grid[0], known) == len(grid[0]):
        return 2, 0, 0  # a single column, whatever its values hold
    return names if names > 1 else 0, rows, width


def find_header(grid: Grid, known: Collection[str]) -> int:
    """The row with the most known names, or else the first that is as wide as the table."""
    names = [_recognised(row, known) for row in grid]
    widths = [len(set(_filled(row))) for row in grid]
    top = next(
        at for at, width in enumerate(widths) if width > 0.6 * max(widths) or not any(widths)
    )
    if max(names) > names[top] and (max(names) > 1 or max(widths) == 1):
        return names.index(max(names))
    below = next((at for at in range(top + 1, len(grid)) if widths[at]), top)
    is_title = widths[below] > widths[top] and not any(map(is_figure, _filled(grid[below])))
    return below if is_title and not names[top] else top


def _under(header: Sequence[str | None], columns: list[pl.Series], first: int) -> Rows:
    """Trimmed cells under unique names, without empty rows or repeats of the header."""
    if len(header) > limits.MAX_COLUMNS:
        raise InputError(f"The table is over the limit of {limits.MAX_COLUMNS:,} columns.")
    height = len(columns[0]) if columns else 0
    named: dict[str, pl.Series] = {}
    for number, (cell, column) in enumerate(zip_longest(header, columns), 1):
        # polars takes a name that starts with one of these for a pattern.
        name = (cell or "").strip(_PADDING).lstrip("^*") or f"column {number}"
        while name in named:
            name += f" {number}"
        named[name] = pl.Series([None] * height, dtype=pl.String) if column is None else column
    trimmed = pl.all().cast(pl.String).str.strip_chars(_PADDING)
    frame = pl.DataFrame(named).select(pl.when(trimmed != "").then(trimmed).name.keep())
    heading = [pl.nth(at).eq_missing(name) for at, name in enumerate(list(named)[:4])]
    is_data = pl.any_horizontal(pl.all().is_not_null()) & ~pl.all_horizontal(heading)
    keep = frame.select(is_data).to_series()
    positions = pl.Series(np.arange(first, first + height, dtype=np.int64))
    return Rows(frame.filter(keep), positions.filter(keep), typed_by_hand=True)
