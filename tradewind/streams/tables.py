"""A whole table from any source, for catalogues and tables of markets."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from tradewind.errors import InputError
from tradewind.streams import cells, messages
from tradewind.streams.files import File, notes_on
from tradewind.streams.options import ReadOptions
from tradewind.streams.rows import Rows, as_frame
from tradewind.streams.saved_ids import as_id
from tradewind.streams.spelling import Spelling

_SPREADSHEET_ERROR = r"^#[A-Z/0]+[!?]$"


class Table:
    def __init__(
        self,
        source: Any,
        options: ReadOptions,
        known: Collection[str] = (),
        dotted_ids: str | None = None,
    ) -> None:
        """`known` holds folded column names, by which a header is told from a title."""
        self._facts: dict[str, Any] = {}
        if isinstance(source, str | PathLike):
            file = File(Path(source), options, known)
            batches, self._facts = list(file), file.facts
        else:
            batches = [in_memory(source)]
        frame = pl.concat([rows.frame() for rows in batches], how="diagonal_relaxed")
        objects = (cells.texts(c).alias(c.name) for c in frame if c.dtype == pl.Object)
        self.frame = self._as_read = frame.with_columns(objects)
        self.positions = pl.concat([rows.positions for rows in batches])
        self.problems = [problem for rows in batches for problem in rows.problems]
        self.typed_by_hand = batches[0].typed_by_hand
        self.spelling = Spelling(options, self._facts, self._survey, dotted_ids)
        self._ids: dict[str, pl.Series] = {}

    @property
    def notes(self) -> list[str]:
        return notes_on(self._facts)

    def _survey(self, kind: str) -> list[pl.Series]:
        if kind in self._ids:
            return [self._ids[kind]]
        texts = [c for c in self._as_read if c.dtype == pl.String and _is_numeric(c)]
        return [pl.concat(texts)] if texts else []

    def as_ids(self, column: pl.Series) -> pl.Series:
        if not self.typed_by_hand:
            return column
        ids = self._ids[column.name] = as_id(column, exact=False)
        return self.spelling.ids({column.name: ids}, self.positions).get(column.name, ids)

    def as_labels(self, name: str) -> pl.Series:
        """A column as text, in which GROCERY and Grocery. take the commonest spelling of both."""
        text = cells.texts(self.frame[name]).str.normalize("NFC").alias("text")
        key = pl.col("text").str.normalize("NFKC").str.to_lowercase().str.strip_chars(" .")
        spellings = text.drop_nulls().value_counts().sort("count", "text", descending=True)
        usual = spellings.select(pl.col("text").first().over(key)).to_series()
        return text.replace(spellings["text"], usual).alias(name)

    def as_numbers(self, name: str, share: float) -> pl.Series | None:
        """A column as numbers, if at least `share` of its filled cells are numbers."""
        column = self.frame[name]
        if column.dtype.is_numeric():
            return column.cast(pl.Float64).fill_nan(None)
        if column.dtype != pl.String or not _is_numeric(column):
            return None
        text = self.spelling.numbers(column, self.positions)
        numbers = text.cast(pl.Float64, strict=False)
        filled = len(text.filter(~text.str.contains(_SPREADSHEET_ERROR)))
        return numbers.alias(name) if numbers.count() >= max(1, share * filled) else None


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
