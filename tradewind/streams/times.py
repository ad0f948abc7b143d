"""Times as programs write them: typed, ISO 8601, or seconds to nanoseconds since 1970."""

from __future__ import annotations

import re
from functools import partial

import polars as pl

from tradewind.streams.cells import blank, texts

UTC_TIME = pl.Datetime("us", "UTC")
_ISO = (
    r"^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)? ?([Zz]|UTC|[+-]\d\d(?::?\d\d)?)?$"
)
_FIXED = {
    clock.translate(str.maketrans("%HMS", "0000")): clock
    for clock in ("T%H:%M:%SZ", "T%H:%M:%S", " %H:%M:%S", " %H:%M:%S UTC")
}
# A smaller number is a year, a row number or a stub more often than a time before March 1973.
_FIRST_EPOCH = 1e8


def microseconds(column: pl.Series, timezone: str | None) -> pl.Series:
    """Microseconds since 1970, null where a cell is not a time."""
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or not timezone):
        return (column if dtype.time_unit == "us" else column.dt.cast_time_unit("us")).to_physical()
    if dtype in (pl.Datetime, pl.Date):
        return localised(column.cast(pl.Datetime("us")), timezone)
    if dtype.is_numeric():
        return _from_epoch(column)
    text = texts(column)
    times = _like_the_first(text, timezone)
    for read in (_from_epoch, partial(_from_iso, timezone=timezone)):
        if times.null_count() == text.null_count():
            break
        times = times.zip_with(times.is_not_null(), read(blank(text, times.is_not_null())))
    return times


def _like_the_first(text: pl.Series, timezone: str | None) -> pl.Series:
    """A fixed pattern is read five times as fast as a loose one, and most columns have one."""
    shape = re.sub(r"\d", "0", (text[0] or "")[:40]) if len(text) else ""
    if shape.startswith("0000-00-00") and (pattern := _FIXED.get(shape[10:])):
        naive = _parse(text, "%Y-%m-%d" + pattern)
        return localised(naive, None if pattern[-1] in "ZC" else timezone)
    if shape.startswith("0000-00-00T"):
        return _parse(text, "%+").to_physical()
    return _from_epoch(text)


def localised(naive: pl.Series, timezone: str | None) -> pl.Series:
    """Wall-clock times of a zone, as microseconds since 1970."""
    if timezone is None:
        return naive.to_physical()

    def at(times: pl.Series) -> pl.Series:
        return times.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")

    # A clock that was not put forward shows an hour that does not exist.
    later = at(naive.dt.offset_by("1h")).to_physical()
    return at(naive).to_physical().fill_null(later)


def _parse(text: pl.Series, pattern: str) -> pl.Series:
    return text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)


def _from_epoch(column: pl.Series) -> pl.Series:
    size = pl.col("size")
    scale = pl.when(size < 1e11).then(1e6).when(size < 1e14).then(1e3).otherwise(1.0)
    scaled = pl.when(size < 1e17).then((size * scale).round()).otherwise(pl.col("whole") // 1000)
    parts = {
        "size": column.cast(pl.Float64, strict=False),
        "whole": column.cast(pl.Int64, strict=False),
    }
    times = pl.when(size >= _FIRST_EPOCH).then(scaled.cast(pl.Int64, strict=False))
    return pl.DataFrame(parts).select(times).to_series()


def _from_iso(text: pl.Series, timezone: str | None) -> pl.Series:
    day, minute, second, zone = text.str.strip_chars().str.extract_groups(_ISO).struct.unnest()
    clock = day + " " + minute.fill_null("00:00") + second.fill_null(":00")
    return with_offsets(_parse(clock, "%Y-%m-%d %H:%M:%S%.f"), zone, timezone)


def with_offsets(naive: pl.Series, zones: pl.Series, timezone: str | None) -> pl.Series:
    """Times that may each carry an offset such as +05:30 or Z, as microseconds since 1970."""
    times = localised(naive, timezone)
    if zones.null_count() == len(zones):
        return times
    offsets = {zone: _offset(zone) for zone in zones.drop_nulls().unique()}
    shift = zones.replace_strict(offsets, default=None, return_dtype=pl.Int64)
    return times.zip_with(zones.is_null(), naive.to_physical() - shift)


def _offset(zone: str) -> int | None:
    if zone[0] not in "+-":
        return 0
    digits = zone[1:].replace(":", "")
    hours, minutes = (int(digits), 0) if len(digits) < 3 else divmod(int(digits), 100)
    if hours > 14 or minutes > 59:
        return None
    return (hours * 60 + minutes) * 60_000_000 * (-1 if zone[0] == "-" else 1)
