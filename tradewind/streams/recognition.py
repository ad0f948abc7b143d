"""Works out which column of a table holds which field, or says what the user must tell."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import chain

import polars as pl
from msgspec.structs import replace

from tradewind.errors import InputError
from tradewind.streams import cells, layouts
from tradewind.streams.fields import Picked, pick
from tradewind.streams.layouts import Layout
from tradewind.streams.rows import Rows, fold
from tradewind.streams.schema import FORGET

_DATE = (
    r"^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|\p{L}{3,9})[-/. ](?:19|20)?\d\d)(?:$|[ T])"
)
_EPOCH = r"^1\d{9}(?:\d{3}){0,3}$"
_NOT_THE_EVENTS_TIME = (
    "birth|dob|signup|join|regist|since|expir|release|updated|modified|zone|lifetime"
)
_MAPPING_ADVICE = "Name it in a --mapping file, under [columns]"


def understand(
    rows: Rows, mapping: Layout | None, types: Collection[str], notes: list[str]
) -> tuple[Layout, dict[str, list[str]]]:
    """The layout of a table that starts with these rows, and the columns that hold each field."""
    names = set(map(fold, rows.names))
    layout = layouts.for_table(names, mapping)
    picked = pick(rows, layout)
    sources = picked.sources
    shown = _shown(rows.names)
    for name, wanted in mapping.columns.items() if mapping else ():
        if (
            wanted
            and isinstance(rows.content, pl.DataFrame)
            and not any(layouts.has(names, one) for one in wanted)
        ):
            raise InputError(
                f"The mapping takes {name} from {wanted[0]!r}, which is not there. {shown}"
            )
    if _is_product_type(picked, layout, types):
        layout = replace(layout, columns=layout.columns | {"type": []})
        del sources["type"]
    # Any batch of messages may lack a field that the next one has.
    given = {*sources, *layout.values, *(layout.columns if layout.each else ())}
    erases = "type" in sources and (picked.frame["type"] == FORGET).any()
    if not (erases or given & {"item", "brand", "into"}):
        raise InputError(f'No column holds the item. {_MAPPING_ADVICE}: item = "...". {shown}')
    if not given & {"user", "visitor", "person", "order"}:
        raise InputError(f'No column holds the user. {_MAPPING_ADVICE}: user = "...". {shown}')
    if "type" not in given:
        if {"user", "item"} <= names and not given & {"order", "quantity", "price"}:
            raise InputError(
                "No column holds the type. Add one, or give every row the same in a "
                f'--mapping file, under [values]: type = "purchase". {shown}'
            )
        layout = replace(layout, values=layout.values | {"type": "purchase"})
        notes.append("There is no type column, so rows are purchases, or returns if negative.")
    if "time" not in given:
        is_off = mapping is not None and "time" in mapping.columns
        unused = unused_columns(rows.names, sources, layout)
        if not is_off and (dated := _time_column(rows, unused)):
            layout = replace(layout, columns=layout.columns | {"time": [dated]})
            sources["time"] = [dated]
            notes.append(f"The time is taken from {dated}, the only column of dates.")
        else:
            notes.append("There is no time column, so every event is dated now.")
    if not given & {"user", "visitor", "person"}:
        notes.append("There is no customer column, so every order is a guest's.")
    return layout, sources


def _is_product_type(picked: Picked, layout: Layout, types: Collection[str]) -> bool:
    """In a sheet of order lines, a column named Type may say what kind of thing was sold."""
    named = [fold(name) for name in picked.sources.get("type", [])]
    if named != ["type"] or layout.exact or not {"order", "quantity"} <= picked.sources.keys():
        return False
    meant = set(map(fold, [*types, *layout.types]))
    return not meant.intersection(map(fold, picked.frame["type"].drop_nulls().unique()))


def _time_column(rows: Rows, unused: list[str]) -> str | None:
    """The one column of dates under a name that is not a usual one. In doubt, the user is asked."""
    sample = Rows(rows.content[:200], rows.positions[:200]).frame()
    names = [n for n in unused if n in sample and not re.search(_NOT_THE_EVENTS_TIME, fold(n))]
    named = [name for name in names if re.search("date|time|^day$|_at$", name.lower())]
    dated = []
    for name in names:
        text = cells.texts(sample[name]).drop_nulls()
        shape = f"{_DATE}|{_EPOCH}" if name in named else _DATE
        dated += [name] * (text.str.contains(shape).sum() > 0.8 * len(text))
    if len(dated) == 1:
        return dated[0]
    if dated or named:
        raise InputError(
            f"No column is known to hold the time. {_MAPPING_ADVICE}: "
            f'time = "{(dated or named)[0]}", or time = [] to date every event now.'
        )
    return None


def _shown(names: list[str]) -> str:
    """The columns, for a message. A file with no header has values here, which may be personal."""
    plain = [name for name in names[:40] if re.fullmatch(r"[^@]{1,40}", name)]
    return f"The columns are: {', '.join(plain)}."


def unused_columns(names: list[str], sources: dict[str, list[str]], layout: Layout) -> list[str]:
    paths = [*chain(*sources.values()), *layout.skip, *layout.refunded, layout.each or ""]
    used = {fold(part) for path in paths for part in (path, path.split(".")[0])}
    return [name for name in names if not used & {fold(name), fold(name).rstrip("0123456789")}]
