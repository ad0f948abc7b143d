"""Picks a layout's fields out of rows: flat columns, nested paths and packed order lines."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tradewind.errors import InputError
from tradewind.streams import cells, messages
from tradewind.streams.checks import ID_FIELDS
from tradewind.streams.layouts import EACH, Layout
from tradewind.streams.rows import Rows, fold
from tradewind.streams.saved_ids import as_id

NUMBER_FIELDS = ("quantity", "price", "discount", "total", "total_discount")
IDS = tuple(name for name in (*ID_FIELDS, "visitor", "product") if name != "type")
_CLOCK_ALONE = r"(?i)^(?:1899-12-3\d )?(\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)$"


@dataclass
class Picked:
    """A row per order line: the layout's fields, `position`, `line`, `skip` and `refunded`."""

    frame: pl.DataFrame
    sources: dict[str, list[str]]  # the columns in which each field was found


def pick(rows: Rows, layout: Layout) -> Picked:
    finder = _Finder(rows, layout)
    fields: dict[str, pl.Series] = {}
    sources = {}
    for field, names in layout.columns.items():
        looked_up = (finder.find(name, flags=field == "anonymous") for name in names)
        found = [column for column in looked_up if column is not None]
        # A table's second price column is another price; a message's is another spelling.
        is_table = isinstance(rows.content, pl.DataFrame) and not layout.each
        if field != "time" and (layout.exact or (is_table and field not in (*IDS, "type"))):
            found = found[:1]
        if not found:
            continue
        sources[field] = [column.name for column in found]
        if field == "time":
            fields[field] = _moment(found)
        elif field in NUMBER_FIELDS and len(found) == 1:
            fields[field] = found[0]
        else:
            tidy = [_text(column, field, layout, rows.typed_by_hand) for column in found]
            fields[field] = _first_filled(tidy)
    extra = {
        "position": finder.positions,
        "line": finder.lines,
        "skip": _marked(finder, layout.skip),
        "refunded": _marked(finder, layout.refunded),
    }
    return Picked(pl.DataFrame(fields | extra), sources)


def _first_filled(columns: list[pl.Series]) -> pl.Series:
    first = columns[0]
    for column in columns[1:]:
        first = first.zip_with(first.is_not_null(), column)
    return first


def _marked(finder: _Finder, marks: dict[str, list[str]]) -> pl.Series:
    """The first of the marks that each row has, in words."""
    found = [pl.Series([None], dtype=pl.String).new_from_index(0, len(finder.lines))]
    for name, values in marks.items():
        if (column := finder.find(name, flags=True)) is not None:
            found.append(_in_words(cells.texts(column), name, values))
    return _first_filled(found)


def _in_words(column: pl.Series, name: str, marks: list[str]) -> pl.Series:
    if "*" in marks:
        return pl.select(pl.when(column != "").then(pl.lit(f"{name} is set"))).to_series()
    reasons = {mark.lower(): f"{name} is {mark}" for mark in marks}
    return column.str.to_lowercase().replace_strict(reasons, default=None, return_dtype=pl.String)


def _text(column: pl.Series, field: str, layout: Layout, typed_by_hand: bool) -> pl.Series:
    text = cells.texts(column)
    if typed_by_hand and field in IDS:
        text = as_id(text, layout.exact)
    if typed_by_hand and not layout.exact:
        text = text.str.normalize("NFC")
    words = ["", *layout.missing.get("all", []), *layout.missing.get(field, [])]
    words += layout.missing.get("user", []) if field == "person" else []
    spellings = {
        form for w in words for form in (w, w.lower(), w.upper(), w.title(), w.capitalize())
    }
    absent = text.is_in([*spellings, "NaN"] if "nan" in words else list(spellings))
    return cells.blank(text, absent)


def _moment(found: list[pl.Series]) -> pl.Series:
    """The first column with a date, joined with a time of day from a column of its own."""
    if len(found) == 1 or found[0].dtype == pl.Datetime:
        return found[0]
    texts = [cells.texts(column) for column in found]
    clocks = [text.str.extract(_CLOCK_ALONE) for text in texts]
    date = _first_filled(
        [cells.blank(text, clock.is_not_null()) for text, clock in zip(texts, clocks, strict=True)]
    )
    day = date.str.replace(r"[ T]00:00(:00)?$", "")
    joined = day + " " + _first_filled(clocks)
    return joined.zip_with((joined.is_not_null() & ~day.str.contains(":")).fill_null(False), date)


class _Finder:
    """Finds a source by its name, whatever its case and punctuation."""

    def __init__(self, rows: Rows, layout: Layout) -> None:
        content = rows.content
        is_nested = any("." in name for names in layout.columns.values() for name in names)
        if isinstance(content, pl.DataFrame) and (layout.each or is_nested):
            content = content.to_dicts()  # type: ignore[assignment]
        self.positions = rows.positions
        self.lines = pl.Series([None], dtype=pl.Int64).new_from_index(0, len(rows.positions))
        self._parents: np.ndarray | None = None
        self._rows = _Level(content)
        self._each = _Level([])
        if layout.each:
            groups = self._order_lines(layout.each)
            sizes = np.array([len(group) or 1 for group in groups], np.int64)
            self._parents = np.arange(len(groups)).repeat(sizes)
            self._each = _Level([line for group in groups for line in group or [None]])
            self.positions = rows.positions.gather(self._parents)
            numbers = [n for group in groups for n in range(len(group)) or [None]]
            self.lines = pl.Series(numbers, dtype=pl.Int64)

    def _order_lines(self, each: str) -> list[list[Any]]:
        if each.endswith("*"):
            numbered = re.compile(re.escape(fold(each)) + r"(\d+)").fullmatch
            names = sorted((int(m[1]), name) for name in self._rows.keys if (m := numbered(name)))
            packs = zip(*(self._rows.values(name) or [] for _, name in names), strict=True)
            groups = [[_unpacked(pack) for pack in row if pack] for row in packs]
        else:
            groups = list(map(_listed, self._rows.values(each) or []))
        return groups or [[] for _ in self.positions]

    def find(self, name: str, flags: bool) -> pl.Series | None:
        if name.startswith(EACH):
            column = self._each.column(name.removeprefix(EACH), flags)
            return None if column is None else column.alias(name)
        column = self._rows.column(name, flags)
        return column if column is None or self._parents is None else column.gather(self._parents)


class _Level:
    """A frame, or objects at one depth."""

    def __init__(self, content: pl.DataFrame | Sequence[Any]) -> None:
        self._frame = content if isinstance(content, pl.DataFrame) else None
        self._objects: list[Mapping[str, Any]] = []
        if not isinstance(content, pl.DataFrame):
            self._objects = [
                value if isinstance(value, dict | Mapping) else {} for value in content
            ]
        names = (
            sorted(set().union(*self._objects), key=str)
            if self._frame is None
            else self._frame.columns
        )
        self.keys: dict[str, list[str]] = {}
        for name in names:
            self.keys.setdefault(fold(name), []).append(name)
        self._below: dict[str, _Level] = {}

    def column(self, path: str, flags: bool) -> pl.Series | None:
        spellings = self.keys.get(fold(path), [path])
        name = path if path in spellings else spellings[0]
        if self._frame is not None:
            return self._frame.get_column(name, default=None)
        values = self.values(path)
        return None if values is None else cells.text_column(values, flags=flags).alias(name)

    def values(self, path: str) -> list[Any] | None:
        if spellings := self.keys.get(fold(path)):
            first, *others = sorted(spellings, key=lambda name: name != path)
            values = [row.get(first) for row in self._objects]
            for other in others:
                pairs = zip(values, self._objects, strict=True)
                values = [row.get(other) if value is None else value for value, row in pairs]
            return values
        parent, _, rest = path.partition(".")
        if not rest or (children := self.values(parent)) is None:
            return None
        if parent not in self._below:
            self._below[parent] = _Level([(_listed(child) or [None])[0] for child in children])
        return self._below[parent].values(rest)


def _listed(value: Any) -> list[Any]:
    """A list, or JSON in a cell, as a list."""
    if isinstance(value, str):
        with suppress(InputError):
            return messages.decode(value.encode(errors="replace"))
    if isinstance(value, list | tuple | np.ndarray):
        return list(value)
    return [value] if isinstance(value, Mapping) else []


def _unpacked(pack: Any) -> dict[str, str]:
    """The pairs of "name:Red Hat|quantity:1"; a bar that starts no pair belongs to the value."""
    pairs = (part.partition(":") for part in re.split(r"\|(?=[\w-]+:)", str(pack)))
    return {key.strip(): value.strip() for key, _, value in reversed(list(pairs))}
