"""The one door for data: files, frames and messages become checked events and catalogues."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import polars as pl

from tradewind.streams import layouts, messages
from tradewind.streams.catalogues import read_catalogue
from tradewind.streams.checks import Checks
from tradewind.streams.files import File
from tradewind.streams.identity import conceal
from tradewind.streams.imports import Import, Importer
from tradewind.streams.options import ReadOptions
from tradewind.streams.records import RecordReader
from tradewind.streams.rows import fold
from tradewind.streams.schema import EVENT_SCHEMA, IngestReport
from tradewind.streams.tables import in_memory
from tradewind.streams.verdicts import Verdicts

__all__ = ["Import", "Intake"]

_DEFAULTS = ReadOptions()


class Intake:
    """It keeps nothing between calls, so any number of threads may share one."""

    def __init__(
        self, types: Collection[str], secret: bytes, options: ReadOptions = _DEFAULTS
    ) -> None:
        self._checks = Checks(frozenset(types), secret)
        self._options = options
        self._mapping = layouts.load_mapping(options.mapping)

    def conceal(self, user: object) -> str:
        """The stored form of a user id."""
        return conceal(user, self._checks.secret)

    def keeping_addresses(self) -> Intake:
        """One that leaves e-mail ids as they came, for a caller that must echo them."""
        other = copy(self)
        other._checks = replace(self._checks, conceals=False)
        return other

    def events(self, source: Any, options: ReadOptions | None = None) -> Import:
        """Check the events of a path, a frame, a dict, dicts or JSON bytes."""
        given = layouts.load_mapping(options.mapping) if options else None
        options, mapping = options or self._options, given or self._mapping
        now = time.time_ns() // 1000
        importer = Importer(self._checks, options, mapping, now, is_standing=given is None)
        if isinstance(source, str | PathLike):
            file = File(Path(source), options, layouts.known_names(mapping))
            return importer.read(file, file.facts, fingerprints=True)
        if isinstance(source, Iterator):
            return RecordReader(self._checks, options, mapping).stream(source, now)
        rows = in_memory(source)
        if isinstance(rows.content, pl.DataFrame) and len(rows.positions):
            spelt = mapping or options.date_order or options.decimal
            if spelt or not _is_own(rows.names):
                return importer.read([rows], {}, fingerprints=False)
        return RecordReader(self._checks, options, mapping).whole(rows, now)

    def records(
        self, values: Sequence[bytes | None], timestamps: Sequence[int | None] | None = None
    ) -> tuple[pl.DataFrame, IngestReport]:
        """Check one Kafka fetch, keeping its order. Every problem is listed, by its value's index.

        `timestamps` are the broker's, in milliseconds. They stand in for the wall clock, so that
        a replay decides the same.
        """
        now: int | pl.Series = time.time_ns() // 1000
        if timestamps is not None:
            stamps = pl.Series(values=timestamps, dtype=pl.Int64) * 1000
            now = pl.select(pl.when(stamps > 0).then(stamps).otherwise(now)).to_series()
        reader = RecordReader(self._checks, self._options, self._mapping, is_fetch=True)
        parts, others = [], range(len(values))
        if self._mapping is None:
            columns, positions, others = messages.split_fetch(values)  # type: ignore[assignment]
            parts.append(reader.checked(columns, positions, Verdicts(len(positions)), now))
        if others:
            parts += reader.parts(messages.from_texts((at, values[at]) for at in others), now)
        return reader.joined(parts), reader.report

    def own_events(self, values: Sequence[bytes]) -> tuple[pl.DataFrame, IngestReport]:
        """`records`, less the values that are not wholly in Tradewind's own layout."""
        reader = RecordReader(self._checks, self._options, None, is_fetch=True)
        columns, positions, _ = messages.split_fetch(values)
        now = time.time_ns() // 1000
        return reader.checked(columns, positions, Verdicts(len(positions)), now), reader.report

    def table(
        self, source: Any, key: Literal["item", "brand", "user"], options: ReadOptions | None = None
    ) -> tuple[pl.DataFrame, IngestReport]:
        """A catalogue with one row a key, and only the columns that the source had."""
        mapping = layouts.load_mapping(options.mapping) if options else None
        return read_catalogue(source, key, options or self._options, mapping, self._checks)


def _is_own(names: list[str]) -> bool:
    """Whether a frame is meant to be in Tradewind's own layout, even if it lacks a column."""
    given = set(names)
    if {"user", "type", "time"} <= given and given & {"item", "brand"}:
        return True
    sheet = layouts.built_in("sheet").columns
    others = {fold(name) for name in given - set(EVENT_SCHEMA)}
    fields = [name for name in ("user", "type", "item", "time") if name not in given]
    stands_in = any(others.intersection(map(fold, sheet[name])) for name in fields)
    return bool(given & {"user", "type", "item"}) and not stands_in
