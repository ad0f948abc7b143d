"""A file or a table of events, read through its layout a batch at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import polars as pl
from msgspec.structs import replace

from tradewind.errors import InputError
from tradewind.streams import cells, layouts
from tradewind.streams.checks import Checks
from tradewind.streams.fields import NUMBER_FIELDS, Picked, pick
from tradewind.streams.layouts import ITEM_DETAILS, Layout
from tradewind.streams.options import ReadOptions
from tradewind.streams.ordering import TimeSorter, content_hashes, number_repeats
from tradewind.streams.rows import Rows, fold
from tradewind.streams.schema import EVENT_SCHEMA, FORGET, IngestReport
from tradewind.streams.spelling import Spelling
from tradewind.streams.translation import Translator, whole_orders
from tradewind.streams.verdicts import Verdicts, count_problems

_DATE = (
    r"^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|\p{L}{3,9})[-/. ](?:19|20)?\d\d)(?:$|[ T])"
)
_EPOCH = r"^1\d{9}(?:\d{3}){0,3}$"
_NOT_THE_EVENTS_TIME = (
    "birth|dob|signup|join|regist|since|expir|release|updated|modified|zone|lifetime"
)
_MAPPING_ADVICE = "Name it in a --mapping file, under [columns]"


@dataclass
class Import:
    total: int  # usable events
    report: IngestReport  # accepted and duplicates are left to the engine
    chunks: Callable[[], Iterator[pl.DataFrame]]  # in time order; can be called again
    items: pl.DataFrame | None = None  # catalogue rows found among the events
    understood: dict[str, Any] = field(default_factory=dict)


@dataclass
class Importer:
    checks: Checks
    options: ReadOptions
    mapping: Layout | None
    now: int
    is_standing: bool  # the mapping is a setting, and may be meant for other sources

    def read(self, source: Iterable[Rows], facts: dict[str, Any], fingerprints: bool) -> Import:
        """`source` is read again if a date or a number needs the rest of it to be understood."""
        report, sorter, items = IngestReport(), TimeSorter(), ItemDetails()
        batches = iter(source)
        first = next(batches)
        if not len(first.positions) and not first.names:  # nothing in it could be decoded
            for rows in chain([first], batches):
                count_problems(report, rows.problems)
            return Import(0, report, lambda: iter(()), None, facts)
        layout, sources = self._understand(first, report.notes)

        def picked() -> Iterator[pl.DataFrame]:
            for rows in chain([first], batches):
                count_problems(report, rows.problems)
                yield pick(rows, layout).frame

        def survey(kind: str) -> Iterator[pl.Series]:
            names = ["time"] if kind == "dates" else NUMBER_FIELDS
            for rows in source:
                frame = pick(rows, layout).frame
                yield pl.concat(
                    [cells.texts(frame[n]) for n in names if n in frame]
                    or [pl.Series(dtype=pl.String)]
                )

        spelling = Spelling(self.options, facts, survey)
        translator = Translator(layout, self.checks.types, self.checks.secret, spelling)
        for frame in whole_orders(picked()) if layout.fill_orders else picked():
            event, verdicts = translator.translate(frame)
            timed = event["time"].is_not_null() if "time" in event else None
            if timed is not None and not layout.exact:
                verdicts.reject(~timed, "time is missing")
            checked = self.checks.apply(event, verdicts, self.now, self.options.timezone)
            events = pl.DataFrame({name: checked[name] for name in EVENT_SCHEMA})
            if fingerprints:
                events = events.with_columns(content_hashes(events, timed))
            count_problems(report, verdicts.report(event["position"]))
            items.add(event | checked, verdicts)
            sorter.add(verdicts.sound(events))

        if facts.get("encoding") == "windows-1252":
            report.notes.append(
                "The file was read as Windows-1252. If its text looks wrong, add --encoding."
            )
        understood = facts | {
            "layout": layout.name,
            "columns": {name: ", ".join(found) for name, found in sources.items()},
            "values": layout.values,
            "unused": _unused(first.names, sources, layout),
            "timezone": self.options.timezone or "UTC",
        }
        chunks = (lambda: number_repeats(sorter)) if fingerprints else sorter.__iter__
        return Import(sorter.rows, report, chunks, items.table(), understood)

    def _understand(self, rows: Rows, notes: list[str]) -> tuple[Layout, dict[str, list[str]]]:
        names = set(map(fold, rows.names))
        if self.is_standing and self.mapping and not layouts.applies(self.mapping, names):
            self.mapping = None
        layout = layouts.for_table(names, self.mapping)
        picked = pick(rows, layout)
        sources = picked.sources
        shown = _shown(rows.names)
        for name, wanted in self.mapping.columns.items() if self.mapping else ():
            if (
                wanted
                and isinstance(rows.content, pl.DataFrame)
                and not any(layouts.has(names, one) for one in wanted)
            ):
                raise InputError(
                    f"The mapping takes {name} from {wanted[0]!r}, which is not there. {shown}"
                )
        if self._is_product_type(picked, layout):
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
            is_off = self.mapping is not None and "time" in self.mapping.columns
            if not is_off and (dated := _time_column(rows, _unused(rows.names, sources, layout))):
                layout = replace(layout, columns=layout.columns | {"time": [dated]})
                sources["time"] = [dated]
                notes.append(f"The time is taken from {dated}, the only column of dates.")
            else:
                notes.append("There is no time column, so every event is dated now.")
        if not given & {"user", "visitor", "person"}:
            notes.append("There is no customer column, so every order is a guest's.")
        return layout, sources

    def _is_product_type(self, picked: Picked, layout: Layout) -> bool:
        """In a sheet of order lines, a column named Type may say what kind of thing was sold."""
        named = [fold(name) for name in picked.sources.get("type", [])]
        if named != ["type"] or layout.exact or not {"order", "quantity"} <= picked.sources.keys():
            return False
        meant = set(map(fold, [*self.checks.types, *layout.types]))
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


def _unused(names: list[str], sources: dict[str, list[str]], layout: Layout) -> list[str]:
    paths = [*chain.from_iterable(sources.values()), *layout.skip, layout.each or ""]
    used = {fold(part) for path in paths for part in (path, path.split(".")[0])}
    return [name for name in names if not used & {fold(name), fold(name).rstrip("0123456789")}]


class ItemDetails:
    """The latest title, category and product that events give for each item."""

    def __init__(self) -> None:
        self._found: list[pl.DataFrame] = []

    def add(self, event: dict[str, pl.Series], verdicts: Verdicts) -> None:
        details = [name for name in ITEM_DETAILS if name in event and event[name].count()]
        if not details:
            return
        frame = pl.DataFrame(
            {name: event[name] for name in ("item", "time", "type", "brand", *details)}
        )
        # Write-offs carry remarks such as "damaged" in place of a title.
        frame = verdicts.sound(frame).filter(
            pl.col("item").is_not_null(), pl.col("type") != "return"
        )
        usable = [
            pl.when(pl.col(n) != cells.UNUSABLE).then(cells.shortened(pl.col(n))) for n in details
        ]
        self._found.append(_latest(frame.drop("type").with_columns(usable)))
        if len(self._found) > 50:
            self._found = [_latest(pl.concat(self._found, how="diagonal"))]

    def table(self) -> pl.DataFrame | None:
        if not self._found:
            return None
        table = _latest(pl.concat(self._found, how="diagonal")).drop("time").sort("item")
        return table.select(c.name for c in table if c.count()) if len(table) else None


def _latest(frame: pl.DataFrame) -> pl.DataFrame:
    ordered = frame.sort("time", maintain_order=True)
    return ordered.group_by("item").agg(pl.all().last(ignore_nulls=True))
