"""Rows that frame a table and are not part of it: units under the header, totals, footnotes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from tradewind.streams.rows import Rows

_EDGE_ROWS = 30
_SUBTOTAL = r"(?i)^sub-?total\b"
is_figure = re.compile(r"[-+(]?\s*[$€£]?-?[\d.,'\s]+[%$€£]?\)?").fullmatch
_starts_as_figure = re.compile(r"\W*\d").match
_is_total = re.compile(r"(?i)(?:(?:grand )?total[se]?|sum|summe|gesamt\w*):?").fullmatch
_is_filler = re.compile(r"(?i)\W+|all\b.*|n/?a|text|string|name|id").fullmatch
_is_unit = re.compile(
    r"(?i)[(\[].*[)\]]|[%$€£¥#°].{0,20}|(?:in|per) .{1,20}|\w+/\w\w+|[ymd]{2,4}\W[ymd]{2}.*|"
    r"(?:unit|piece|pc|year|yr|day|hour|person|home|household|dollar|euro|lb|mile|degree|"
    r"thousand|million)s?|each|ea|count|number|people|percent|usd|eur|gbp|chf|cad|aud|jpy|"
    r"utc|[kcm]?[gml][23²³]?|oz"
).fullmatch

Row = Sequence[str | None]


def without_margins(batches: Iterator[Rows], facts: dict[str, Any]) -> Iterator[Rows]:
    """The rows that are left out are listed in `facts`."""
    held, is_first = next(batches), True
    for rows in batches:
        # The bottom margin must be seen whole, and under the rows that it frames.
        if min(len(held.positions), len(rows.positions)) < _EDGE_ROWS:
            held.content = pl.concat([held.frame(), rows.frame()])
            held.positions = pl.concat([held.positions, rows.positions])
            held.problems += rows.problems
            continue
        yield _trimmed(held, facts, is_first, is_last=False)
        held, is_first = rows, False
    yield _trimmed(held, facts, is_first, is_last=True)


def _trimmed(rows: Rows, facts: dict[str, Any], is_first: bool, is_last: bool) -> Rows:
    frame = rows.frame()
    labelled = frame.select(pl.coalesce(pl.all()).str.contains(_SUBTOTAL)).to_series().arg_true()
    margins = [at for at in labelled if _are_sums(_filled(frame.row(at))[1:])]
    if is_first and _opens_with_units(frame.head(_EDGE_ROWS).rows()):
        margins.append(0)
    if is_last:
        margins += range(len(frame) - _closing_rows(frame.tail(_EDGE_ROWS).rows()), len(frame))
    if margins:
        found = rows.positions.gather(margins)
        facts["margin_rows"] = sorted({*facts.get("margin_rows", []), *found})
        kept = ~rows.positions.is_in(found.implode())
        rows.content, rows.positions = frame.filter(kept), rows.positions.filter(kept)
    return rows


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def _opens_with_units(grid: Sequence[Row]) -> bool:
    """Whether the first row holds units or dashes over the columns of figures, and no data."""
    over_figures: list[str] = []
    for cell, *below in zip(*grid, strict=True):
        filled = _filled(below)
        if cell and sum(map(bool, map(_starts_as_figure, filled))) > len(filled) / 2:
            over_figures.append(cell)
    if not over_figures or any(map(_starts_as_figure, over_figures)):
        return False
    units = sum(map(bool, map(_is_unit, over_figures)))
    words = [cell for cell in _filled(grid[0]) if not (_is_unit(cell) or _is_filler(cell))]
    # Any other word may be an id, unless units clearly outnumber such words.
    return not words or units > len(words)


def _closing_rows(grid: Sequence[Row]) -> int:
    """How many of the last rows are totals or footnotes."""
    filled = list(map(_filled, grid))
    body = len(filled)
    while body > 1 and _closes(filled[body - 1], filled[: body - 1]):
        body -= 1
    return len(filled) - body


def _closes(cells: list[str], above: list[list[str]]) -> bool:
    label, *others = cells
    if others:
        is_brand = any(label in row for row in above)  # Total is one
        return bool(_is_total(label)) and _are_sums(others) and not is_brand
    # Where rows often hold just a name, so may the last.
    is_dense = len(above[0]) > 2 and min(map(len, above[:-5] or above[:1])) > 1
    is_prose = " " in label and not re.match(r"\d+[-/.]\d", label)
    return (is_prose and is_dense) or not any(map(str.isalnum, label))


def _are_sums(cells: list[str]) -> bool:
    return any(map(is_figure, cells)) and all(is_figure(c) or _is_filler(c) for c in cells)
