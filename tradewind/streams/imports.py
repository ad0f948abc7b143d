"""A file or a table of events, read through its layout a batch at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from tradewind.streams import cells, layouts, refunds
from tradewind.streams.checks import Checks
from tradewind.streams.fields import NUMBER_FIELDS, pick
from tradewind.streams.files import notes_on
from tradewind.streams.item_details import ItemDetails
from tradewind.streams.layouts import Layout
from tradewind.streams.options import ReadOptions
from tradewind.streams.ordering import TimeSorter, content_hashes, number_repeats
from tradewind.streams.recognition import understand, unused_columns
from tradewind.streams.rows import Rows, fold
from tradewind.streams.schema import EVENT_SCHEMA, IngestReport
from tradewind.streams.spelling import Spelling
from tradewind.streams.translation import Translator, whole_orders
from tradewind.streams.verdicts import count_problems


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
        mapping = self._mapping_for(first)
        layout, sources = understand(first, mapping, self.checks.types, report.notes)

        def picked() -> Iterator[pl.DataFrame]:
            for rows in chain([first], batches):
                count_problems(report, rows.problems)
                yield pick(rows, layout).frame

        survey = partial(_survey, source, layout)
        spelling = Spelling(self.options, facts, survey, layout.dotted_ids)
        translator = Translator(layout, self.checks, spelling, sees_orders=True)
        order_refunds = []
        for frame in whole_orders(picked()) if layout.fill_orders else picked():
            event, verdicts = translator.translate(frame)
            timed = event["time"].is_not_null() if "time" in event else None
            if timed is not None and not layout.exact:
                verdicts.reject(~timed, "time is missing")
            checked = self.checks.apply(event, verdicts, self.now, self.options.timezone)
            count_problems(report, verdicts.report(event["position"]))
            items.add(event | checked, verdicts)
            events = pl.DataFrame({name: checked[name] for name in EVENT_SCHEMA})
            events = verdicts.sound(events.with_columns(event["refunded"], timed=timed))
            events = refunds.with_returns(events)
            timed = events.drop_in_place("timed").cast(pl.Boolean)
            if fingerprints:
                events = events.with_columns(content_hashes(events, timed))
            if layout.each and (whole := events["item"].eq_missing(refunds.WHOLE_ORDER)).any():
                order_refunds.append(events.filter(whole))
                events = events.filter(~whole)
            sorter.add(events)
        if order_refunds:
            sorter.add(refunds.resolved(pl.concat(order_refunds), sorter, report))

        report.notes += notes_on(facts)
        understood = facts | {
            "layout": layout.name,
            "columns": {name: ", ".join(found) for name, found in sources.items()},
            "values": layout.values,
            "unused": unused_columns(first.names, sources, layout),
            "timezone": self.options.timezone or "UTC",
        }
        chunks = (lambda: number_repeats(sorter)) if fingerprints else sorter.__iter__
        return Import(sorter.rows, report, chunks, items.table(), understood)

    def _mapping_for(self, rows: Rows) -> Layout | None:
        if self.is_standing and self.mapping:
            names = set(map(fold, rows.names))
            return self.mapping if layouts.applies(self.mapping, names) else None
        return self.mapping


def _survey(source: Iterable[Rows], layout: Layout, kind: str) -> Iterator[pl.Series]:
    for rows in source:
        frame = pick(rows, layout).frame
        names = NUMBER_FIELDS if kind == "numbers" else [kind]
        found = [cells.texts(frame[name]) for name in names if name in frame]
        yield pl.concat(found or [pl.Series(dtype=pl.String)])
