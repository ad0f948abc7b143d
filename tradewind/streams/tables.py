"""A whole table from any source, for catalogues and tables of markets."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from tradewind.errors import InputError
from tradewind.streams import cells, messages
from tradewind.streams.files import File
from tradewind.streams.options import ReadOptions
from tradewind.streams.rows import Rows, as_frame
from tradewind.streams.schema import Problem
from tradewind.streams.spelling import Spelling


@dataclass
class Table:
    frame: pl.DataFrame
    positions: pl.Series
    problems: list[Problem]
    typed_by_hand: bool
    spelling: Spelling

    def as_numbers(self, name: str, share: float) -> pl.Series | None:
        """A column as numbers, if at least `share` of its filled cells are numbers."""
        column = self.frame[name]
        if column.dtype.is_numeric():
            return column.cast(pl.Float64).fill_nan(None)
        if column.dtype != pl.String or not _is_numeric(column):
            return None
        text = self.spelling.numbers(column, self.positions)
        numbers = text.cast(pl.Float64, strict=False)
        return numbers.alias(name) if numbers.count() >= max(1, share * text.count()) else None


def _is_numeric(column: pl.Series) -> bool:
    """Mostly figures, and not codes such as 00123."""
    figures = column.str.contains(r"^\W*(?:[A-Z]{1,3}[\s\p{Sc}]+)?\d").sum()
    return figures > 0 and not column.str.contains(r"^0\d+$").any()


def in_memory(source: Any) -> Rows:
    """The rows of a frame, a dict, dicts or JSON bytes."""
    if (frame := as_frame(source)) is not None:
        return Rows.numbered(frame)
    if isinstance(source, bytes | bytearray | memoryview):
        return messages.from_body(bytes(source))
    if not isinstance(source, Iterable):
        raise InputError("Pass a path, a polars or pandas frame, dicts or JSON bytes.")
    return Rows.numbered([source] if isinstance(source, Mapping) else list(source))


def read_table(source: Any, options: ReadOptions, known: Collection[str] = ()) -> Table:
    facts: dict[str, Any] = {}
    if isinstance(source, str | PathLike):
        file = File(Path(source), options, known)
        batches, facts = list(file), file.facts
    else:
        batches = [in_memory(source)]
    frame = pl.concat([rows.frame() for rows in batches], how="diagonal_relaxed")
    frame = frame.with_columns(cells.texts(c).alias(c.name) for c in frame if c.dtype == pl.Object)

    def survey(_: str) -> list[pl.Series]:
        texts = [column for column in frame if column.dtype == pl.String and _is_numeric(column)]
        return [pl.concat(texts)] if texts else []

    return Table(
        frame,
        pl.concat([rows.positions for rows in batches]),
        [problem for rows in batches for problem in rows.problems],
        batches[0].typed_by_hand,
        Spelling(options, facts, survey),
    )
