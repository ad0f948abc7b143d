"""Events that arrive as messages, dicts or a frame in Tradewind's own layout."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import polars as pl

from tradewind.streams import cells, layouts, messages, refunds
from tradewind.streams.checks import Checks, Columns
from tradewind.streams.fields import pick
from tradewind.streams.imports import Import
from tradewind.streams.item_details import ItemDetails
from tradewind.streams.layouts import Layout
from tradewind.streams.options import ReadOptions
from tradewind.streams.ordering import CHUNK_ROWS, TimeSorter
from tradewind.streams.rows import Rows
from tradewind.streams.schema import EVENT_SCHEMA, MAX_PROBLEMS, IngestReport
from tradewind.streams.spelling import Spelling
from tradewind.streams.translation import Translator
from tradewind.streams.verdicts import Verdicts, count_problems

_FIELDS = list(EVENT_SCHEMA)


class RecordReader:
    """Checks records that each speak for themselves, so that one batch may mix layouts."""

    def __init__(
        self,
        checks: Checks,
        options: ReadOptions,
        mapping: Layout | None,
        is_fetch: bool = False,
    ) -> None:
        self._checks, self._options, self._mapping = checks, options, mapping
        self._is_fetch = is_fetch
        self._limit = None if is_fetch else MAX_PROBLEMS
        self.report = IngestReport()
        self._items = ItemDetails()

    def whole(self, rows: Rows, now: int) -> Import:
        events = self.joined(self.parts(rows, now))
        events.drop_in_place("record")
        if len(events) > 1 and not events["time"].is_sorted():
            events = events.sort("time", maintain_order=True)
        return Import(
            len(events), self.report, lambda: events.iter_slices(CHUNK_ROWS), self._items.table()
        )

    def stream(self, records: Iterator[Any], now: int) -> Import:
        """Dicts from a generator, which may be more than memory holds."""
        sorter, first = TimeSorter(keep_ties=True), 0
        while batch := list(islice(records, CHUNK_ROWS)):
            sorter.add(self.joined(self.parts(Rows.numbered(batch, first), now)).select(_FIELDS))
            first += len(batch)
        return Import(sorter.rows, self.report, sorter.__iter__, self._items.table())

    def parts(self, rows: Rows, now: int | pl.Series) -> list[pl.DataFrame]:
        count_problems(self.report, rows.problems, self._limit)
        if isinstance(rows.content, pl.DataFrame):
            given = {column.name: column for column in rows.content.get_columns()}
            return [self.checked(given, rows.positions, Verdicts(len(rows.positions)), now)]
        if self._mapping is None and all("user" in message for message in rows.content):
            event = messages.event_columns(rows.content)
            return [self.checked(event, rows.positions, Verdicts(len(rows.positions)), now)]
        parts = []
        for layout, places in self._by_layout(rows.content):
            objects = [rows.content[at] for at in places]
            if layout is None:
                event = messages.event_columns(objects) | {"position": places}
                verdicts = Verdicts(len(places))
            else:
                spelling = Spelling(self._options, {})
                translator = Translator(layout, self._checks, spelling)
                event, verdicts = translator.translate(pick(Rows(objects, places), layout).frame)
            positions = rows.positions.gather(event["position"])
            part = self.checked(event, positions, verdicts, now, layout is not None)
            marks = pl.select(place=event["position"], refunded=event.get("refunded"))
            parts.append(refunds.with_returns(part.hstack(verdicts.sound(marks))))
        return [pl.concat(parts).sort("place", maintain_order=True).drop("place")] if parts else []

    def _by_layout(self, objects: list[Mapping[str, Any]]) -> list[tuple[Layout | None, pl.Series]]:
        found: list[Layout | None] = []
        places: dict[tuple[str, ...], int] = {}
        for keys in dict.fromkeys(shapes := list(map(tuple, objects))):
            layout = layouts.for_message(keys, self._mapping)
            found += [layout] * (layout not in found)
            places[keys] = found.index(layout)
        members: list[list[int]] = [[] for _ in found]
        for at, keys in enumerate(shapes):
            members[places[keys]].append(at)
        return list(zip(found, map(pl.Series, members), strict=True))

    def checked(
        self,
        event: Columns,
        positions: pl.Series,
        verdicts: Verdicts,
        now: int | pl.Series,
        has_details: bool = False,
    ) -> pl.DataFrame:
        now = now.gather(positions) if isinstance(now, pl.Series) else now
        columns = self._checks.apply(event, verdicts, now, self._options.timezone)
        count_problems(self.report, verdicts.report(positions, self._limit), self._limit)
        if has_details and not self._is_fetch:
            self._items.add(event | columns, verdicts)
        return verdicts.sound(cells.frame(columns | {"record": positions}))

    def joined(self, parts: list[pl.DataFrame]) -> pl.DataFrame:
        if not parts:
            return self.checked({}, pl.Series(dtype=pl.Int64), Verdicts(0), 0)
        return parts[0] if len(parts) == 1 else pl.concat(parts).sort("record", maintain_order=True)
