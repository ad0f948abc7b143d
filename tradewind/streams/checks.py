"""The checks that every event passes, whatever brought it.

Each check first asks a cheap question of the whole column, so a sound batch builds no masks.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from tradewind import limits
from tradewind.streams import cells
from tradewind.streams.identity import conceal_column
from tradewind.streams.schema import EVENT_SCHEMA, FORGET, MERGE
from tradewind.streams.times import UTC_TIME, microseconds
from tradewind.streams.verdicts import Verdicts

ID_FIELDS = [name for name, dtype in EVENT_SCHEMA.items() if dtype == pl.String]
NUMBER_LIMITS = {
    "quantity": limits.MAX_QUANTITY,
    "price": limits.MAX_PRICE,
    "discount": limits.MAX_PRICE,
}
_NULLS = {name: pl.Series(name, [None], dtype) for name, dtype in EVENT_SCHEMA.items()}
# A type is named in a report only if it could not be an address or a number.
quotable = re.compile(r"[A-Za-z][A-Za-z0-9_ .:-]{0,39}").fullmatch
_MOST_TYPES_NAMED = 20

Columns = dict[str, pl.Series]


@dataclass(frozen=True)
class Checks:
    types: Collection[str]
    secret: bytes
    conceals: bool = True

    def apply(
        self,
        source: Mapping[str, pl.Series],
        verdicts: Verdicts,
        now: int | pl.Series,
        timezone: str | None,
    ) -> Columns:
        """The columns of EVENT_SCHEMA, for every row; `now` is in microseconds."""
        rows = verdicts.rows
        given = {name: column for name, column in source.items() if column.null_count() < rows}
        event = {name: column.new_from_index(0, rows) for name, column in _NULLS.items()}
        event |= ids({name: given[name] for name in ID_FIELDS if name in given}, verdicts)
        self._check_required(event, verdicts)
        event["time"] = _times(given.get("time"), now, timezone, verdicts)
        for name, most in NUMBER_LIMITS.items():
            if name in given:
                event[name] = cells.numbers(given[name], name, most, verdicts)
        _check_signs(event, verdicts)
        if "anonymous" in given:
            event["anonymous"] = cells.flags(given["anonymous"], "anonymous", verdicts)

        if self.conceals:
            event["user"] = conceal_column(event["user"], self.secret)
            event["into"] = conceal_column(event["into"], self.secret)
        return event

    def _check_required(self, event: Columns, verdicts: Verdicts) -> None:
        for name in ("user", "type"):
            if event[name].has_nulls():
                verdicts.reject(event[name].is_null(), f"{name} is missing")
        found = set(event["type"].unique().to_list())
        if strange := found.difference(self.types, (MERGE, FORGET, None)):
            self._settle_types(event, strange, verdicts)
            found = set(event["type"].unique().to_list())
        if event["item"].has_nulls() and event["brand"].has_nulls():
            empty = event["item"].is_null() & event["brand"].is_null()
            personal = (event["type"] == MERGE) | (event["type"] == FORGET)
            verdicts.reject(empty & ~personal, "item and brand are both missing")
        if MERGE in found:
            verdicts.reject((event["type"] == MERGE) & event["into"].is_null(), "into is missing")

    def _settle_types(self, event: Columns, strange: set[str], verdicts: Verdicts) -> None:
        known = {name.lower(): name for name in self.types}
        respelt = {name: known.get(name.strip().lower()) for name in strange}
        unknown = sorted(name for name, spelling in respelt.items() if spelling is None)
        advice = "add it to the event types, or give it one under [types] in a --mapping file"
        for name in list(filter(quotable, unknown))[:_MOST_TYPES_NAMED]:
            verdicts.reject(event["type"] == name, f"type {name!r} is unknown: {advice}")
        verdicts.reject(event["type"].is_in(unknown), f"type is unknown: {advice}")
        event["type"] = event["type"].replace({k: v or k for k, v in respelt.items()})


def ids(source: Mapping[str, pl.Series], verdicts: Verdicts) -> Columns:
    """Columns as text ids, in which an empty one is absent."""
    columns = {name: cells.texts(column) for name, column in source.items()}
    together = pl.Series(dtype=pl.String)
    for name, column in columns.items():
        if source[name].dtype == pl.Boolean:
            verdicts.reject(column.is_not_null(), _not_an_id(name))
        together.append(column)
    lengths = together.str.len_bytes()
    too_long = cells.largest(lengths) > limits.MAX_ID_BYTES
    shortest = cells.least(lengths, 2)
    has_empty = shortest == 0
    if too_long or has_empty or (shortest == 1 and (together == cells.UNUSABLE).any()):
        for name, column in columns.items():
            verdicts.reject(column == cells.UNUSABLE, _not_an_id(name))
            if too_long:
                reason = f"{name} is over the limit of {limits.MAX_ID_BYTES} bytes"
                verdicts.reject(column.str.len_bytes() > limits.MAX_ID_BYTES, reason)
            if has_empty:
                columns[name] = cells.blank(column, column == "")
    return columns


def _not_an_id(name: str) -> str:
    return f"{name} is neither text nor an exact number"


def _times(
    column: pl.Series | None, now: int | pl.Series, timezone: str | None, verdicts: Verdicts
) -> pl.Series:
    arrival = now if isinstance(now, pl.Series) else pl.Series([now], dtype=pl.Int64)
    if column is None:
        times = (
            arrival if len(arrival) == verdicts.rows else arrival.new_from_index(0, verdicts.rows)
        )
        return times.cast(UTC_TIME)
    times = microseconds(column, timezone)
    if times.has_nulls():
        verdicts.reject(
            times.is_null() & (cells.texts(column) != ""),
            "time is not a full date: write it as 2026-03-01T12:00:00Z, or as seconds since 1970",
        )
        times = times.zip_with(times.is_not_null(), arrival)
    if cells.least(times) < 0:
        verdicts.reject(times < 0, "time is before 1970")
    allowance = limits.MAX_HOURS_AHEAD * 3_600_000_000
    if cells.largest(times) > cells.least(arrival) + allowance:
        reason = f"time is over {limits.MAX_HOURS_AHEAD} hours ahead"
        verdicts.reject(times > now + allowance, reason)
    return times.cast(UTC_TIME)


def _check_signs(event: Columns, verdicts: Verdicts) -> None:
    if cells.least(event["quantity"], 1) <= 0:
        quantity, kind = event["quantity"], event["type"]
        negative = (quantity < 0).fill_null(False)
        verdicts.reject(negative & ~kind.is_in(["purchase", "return"]), "quantity is negative")
        event["type"] = kind.set(negative, "return")
        event["quantity"] = cells.blank(quantity.abs(), quantity == 0)
    if cells.least(event["price"]) < 0:
        verdicts.reject((event["price"] < 0) & (event["type"] != "return"), "price is negative")
        event["price"] = event["price"].abs()
    if cells.least(event["discount"]) < 0:  # tills write a discount with either sign
        event["discount"] = event["discount"].abs()
