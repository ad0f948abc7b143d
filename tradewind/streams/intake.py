"""The one door for data: files, frames and messages become checked events and catalogues."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from tradewind.errors import InputError
from tradewind.streams import cells, messages
from tradewind.streams.checks import Checks, ids
from tradewind.streams.identity import conceal, conceal_column
from tradewind.streams.options import ReadOptions
from tradewind.streams.ordering import CHUNK_ROWS, TimeSorter, content_hashes, number_repeats
from tradewind.streams.rows import Rows
from tradewind.streams.schema import EVENT_SCHEMA, MAX_PROBLEMS, IngestReport
from tradewind.streams.verdicts import Verdicts


@dataclass
class Import:
    total: int
    report: IngestReport
    chunks: Callable[[], Iterator[pl.DataFrame]]
    items: pl.DataFrame | None = None
    understood: dict[str, Any] = field(default_factory=dict)


class Intake:
    def __init__(
        self,
        types: Collection[str],
        secret: bytes,
        options: ReadOptions = ReadOptions(),  # noqa: B008
    ) -> None:
        self._checks = Checks(frozenset(types), secret)
        self._options = options

    def conceal(self, user: object) -> str:
        return conceal(user, self._checks.secret)

    def events(self, source: Any, options: ReadOptions | None = None) -> Import:
        options = options or self._options
        now = time.time_ns() // 1000
        columns, positions, report = _load(source)
        verdicts = Verdicts(len(positions))
        event = self._checks.apply(columns, verdicts, now, options.timezone)
        frame = pl.DataFrame({name: event[name] for name in EVENT_SCHEMA})
        report.add(verdicts.report(positions))
        frame = verdicts.sound(frame)
        if isinstance(source, str | PathLike):
            sorter = TimeSorter()
            timed = frame["time"].to_physical() != now
            sorter.add(frame.with_columns(content_hashes(frame, timed)))
            return Import(len(frame), report, lambda: number_repeats(sorter))
        if not frame["time"].is_sorted():
            frame = frame.sort("time", maintain_order=True)
        return Import(len(frame), report, lambda: frame.iter_slices(CHUNK_ROWS))

    def records(
        self, values: Sequence[bytes | None], timestamps: Sequence[int] | None = None
    ) -> tuple[pl.DataFrame, IngestReport]:
        decoded = messages.from_texts(enumerate(values))
        positions = pl.Series(decoded.positions, dtype=pl.Int64)
        now: int | pl.Series = time.time_ns() // 1000
        if timestamps is not None:
            now = pl.Series(timestamps, dtype=pl.Int64).gather(positions) * 1000
        verdicts = Verdicts(len(positions))
        columns = messages.event_columns(decoded.content)
        event = self._checks.apply(columns, verdicts, now, self._options.timezone)
        report = verdicts.report(positions, None)
        report.rejected += len(decoded.problems)
        report.reasons.update(problem.reason for problem in decoded.problems)
        report.problems = sorted(report.problems + decoded.problems, key=lambda p: p.position)
        return verdicts.sound(pl.DataFrame(event | {"record": positions})), report

    def table(
        self, source: Any, key: Literal["item", "brand", "user"], options: ReadOptions | None = None
    ) -> tuple[pl.DataFrame, IngestReport]:
        columns, positions, report = _load(source, whole=True)
        if key not in columns:
            raise InputError(f"The table has no column {key!r}.")
        verdicts = Verdicts(len(positions))
        for name, column in columns.items():
            if name == "available":
                columns[name] = cells.flags(column, name, verdicts)
            elif name == "price" or (column.dtype.is_numeric() and name not in (key, "brand")):
                columns[name] = cells.numbers(column, name, 1e300, verdicts)
            else:
                columns[name] = cells.texts(column)
        columns |= ids({key: columns[key]}, verdicts)
        verdicts.reject(columns[key].is_null(), f"{key} is missing")
        if key == "user":
            columns[key] = conceal_column(columns[key], self._checks.secret)
        report.add(verdicts.report(positions))
        table = verdicts.sound(pl.DataFrame(columns))
        return table.unique(key, keep="last", maintain_order=True), report


def _load(source: Any, whole: bool = False) -> tuple[dict[str, pl.Series], pl.Series, IngestReport]:
    if isinstance(source, str | PathLike):
        path = Path(source)
        source = (
            pl.read_parquet(path)
            if path.suffix == ".parquet"
            else pl.read_csv(path, infer_schema=False)
        )
    if type(source).__module__.startswith("pandas"):
        source = pl.from_pandas(source)
    if isinstance(source, pl.DataFrame):
        return source.to_dict(), pl.Series(np.arange(len(source))), IngestReport()
    if isinstance(source, bytes):
        decoded = messages.from_body(source)
    elif isinstance(source, Iterable):
        decoded = Rows.numbered([source] if isinstance(source, Mapping) else list(source))
    else:
        raise InputError("Pass a path, a frame, dicts or JSON bytes.")
    report = IngestReport(rejected=len(decoded.problems), problems=decoded.problems[:MAX_PROBLEMS])
    report.reasons.update(problem.reason for problem in decoded.problems)
    columns = messages.event_columns(decoded.content)
    if whole:
        names = dict.fromkeys(name for row in decoded.content for name in row)
        columns = {n: cells.text_column([row.get(n) for row in decoded.content]) for n in names}
    return columns, pl.Series(decoded.positions, dtype=pl.Int64), report
