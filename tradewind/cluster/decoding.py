"""Reads fetches of the input topics. Whatever a record does to a decoder, it costs only itself."""

from __future__ import annotations

import time
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from tradewind.errors import InputError
from tradewind.streams import messages
from tradewind.streams.intake import Intake
from tradewind.streams.kafka.fetching import Record
from tradewind.streams.kafka.send import FILLS_GAPS
from tradewind.streams.schema import Problem

_FAILURES = (Exception, pl.exceptions.PanicException)


class Changes(NamedTuple):
    rows: pl.DataFrame
    hints: pl.DataFrame  # rows that only fill gaps
    deleted: list[str]
    problems: list[tuple[int, str]]  # an offset, and why it was rejected


def read_events(records: Sequence[Record], intake: Intake) -> tuple[pl.DataFrame, list[Problem]]:
    """The column `record`, and a problem's position, are places in `records`."""
    stamps = np.fromiter(map(attrgetter("timestamp"), records), np.int64, len(records))
    # A producer chooses its timestamps, so one in the future proves nothing.
    stamps = np.minimum(stamps, time.time_ns() // 1_000_000)
    try:
        values = list(map(attrgetter("value"), records))
        events, report = intake.records(values, stamps)  # type: ignore[arg-type]
    except _FAILURES as error:
        if len(records) == 1:
            return intake.records([])[0], [Problem(0, _reason_for(error))]
        half = len(records) // 2
        first, faults = read_events(records[:half], intake)
        second, later = read_events(records[half:], intake)
        faults += [Problem(fault.position + half, fault.reason) for fault in later]
        return pl.concat([first, second.with_columns(pl.col("record") + half)]), faults
    return events, report.problems


def read_changes(
    records: Sequence[Record], key: Literal["item", "user"], intake: Intake
) -> Changes:
    """Each id's last record counts. A row with no id of its own takes the record's key."""
    latest: dict[tuple[bool, str], tuple[int, dict[str, Any] | None]] = {}
    problems = []
    for record in records:
        name = record.key.decode(errors="replace") if record.key else None
        if record.value is None:
            if name:
                latest[False, name] = record.offset, None
            continue
        try:
            for row in messages.decode(record.value):
                if not isinstance(row, dict):
                    raise InputError("the record is not a JSON object")
                if row.get(key) is None:
                    row[key] = name
                is_hint = bool(row.pop(FILLS_GAPS, False))
                if key == "item" and not is_hint and row.get("available") is None:
                    row["available"] = True  # or a row could not undo a tombstone
                latest[is_hint, str(row[key])] = record.offset, row
        except InputError as error:
            problems.append((record.offset, str(error)))

    def table(hints: bool) -> pl.DataFrame:
        given = [(at, row) for (hint, _), (at, row) in latest.items() if row and hint == hints]
        return _checked(given, key, intake, problems)

    deleted = [name for (_, name), (_, row) in latest.items() if row is None]
    return Changes(table(False), table(True), deleted, problems)


def _reason_for(error: BaseException) -> str:
    """A library's own message might quote the record."""
    if isinstance(error, InputError):
        return str(error)
    return f"the record cannot be read ({type(error).__name__})"


def _checked(
    given: list[tuple[int, dict[str, Any]]],
    key: Literal["item", "user"],
    intake: Intake,
    problems: list[tuple[int, str]],
) -> pl.DataFrame:
    """Halves a table that cannot be read as a whole, down to the rows at fault."""
    nothing = pl.DataFrame(schema={key: pl.String})
    if not given:
        return nothing
    try:
        table, report = intake.table([row for _, row in given], key)
    except _FAILURES as error:
        if len(given) == 1:
            problems.append((given[0][0], _reason_for(error)))
            return nothing
    else:
        if report.rejected == len(report.problems):  # or it has listed only the first of them
            problems += [(given[fault.position][0], fault.reason) for fault in report.problems]
            return table
    halves = given[: len(given) // 2], given[len(given) // 2 :]
    return pl.concat([_checked(h, key, intake, problems) for h in halves], how="diagonal_relaxed")
