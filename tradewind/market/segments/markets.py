"""A table as one row per market, with only the columns that describe markets."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

import polars as pl

from tradewind.errors import InputError
from tradewind.streams import cells
from tradewind.streams.rows import fold
from tradewind.streams.spelling import BLANKS
from tradewind.streams.tables import Table

_ID = re.compile(
    r"(?:^| )(?:id|code|cd|key|fips|geoid|zip|zipcode|postcode|no|nr|number|rank)$"
    r"|^(?:dma|cbsa|msa|zcta|index|row|unnamed.*|(?:dma|market|store|region|geo)(?:id|code))$"
)
_NAME = re.compile(r"name|market|dma|city|town|store|area|metro|county|region|state|country")
_RATE = re.compile(
    r"%|\b(?:pct|percent\w*|rate|ratio|share|avg|average|mean|median|per|index|cp[mca]|ctr|price|age)\b"
)
_NUMERIC_SHARE = 0.8
_MOST_CATEGORIES = 100


@dataclass
class Markets:
    names: list[str]
    features: pl.DataFrame  # Float64 numbers and String categories, a row per market
    of_row: list[int]  # the market of each input row
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def describe(table: Table, by: str | None) -> Markets:
    if table.problems:
        raise InputError(f"Row {table.problems[0].position}: {table.problems[0].reason}.")
    notes = table.notes
    if table.frame.is_empty():
        raise InputError("The table has no rows.")
    frame = pl.DataFrame([_typed(table, name, notes) for name in table.frame.columns])
    markets = Markets([], frame, list(range(len(frame))), notes=notes)
    if by is not None:
        _roll_up(markets, table, by)
    for column in markets.features:
        if reason := _unfit(column):
            markets.left_out[column.name] = reason
    if by is None:
        _name(markets, table)
    markets.features = markets.features.drop(markets.left_out, strict=False)
    if not markets.features.width and len(markets.names) > 1:
        reasons = "; ".join(f"{name} ({why})" for name, why in markets.left_out.items())
        raise InputError(f"No column tells the markets apart. Left out: {reasons}.")
    return markets


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("#", " no"))
    return re.sub(r"[^\w%]+|_", " ", spaced).lower().strip()


def _typed(table: Table, name: str, notes: list[str]) -> pl.Series:
    column = table.frame[name]
    numbers = None if _ID.search(_words(name)) else table.as_numbers(name, _NUMERIC_SHARE)
    if numbers is None:
        text = table.as_labels(name).str.strip_chars()
        # NA is a region as often as a blank.
        blank = text.str.to_lowercase().is_in([cells.UNUSABLE, *BLANKS]) & (text != "NA")
        return cells.blank(text, blank)
    numbers = cells.blank(numbers, numbers.abs() > 1e150)
    written = ~cells.texts(column).str.to_lowercase().is_in(BLANKS)
    if rows := table.positions.filter(numbers.is_null() & written).head(5).to_list():
        notes.append(f"{name} is no number in row {', '.join(map(str, rows))}: counted as empty.")
    return numbers


def _unfit(column: pl.Series) -> str | None:
    filled = column.drop_nulls()
    distinct = filled.n_unique()
    if _ID.search(_words(column.name)):
        return "an id"
    if len(filled) <= 0.3 * len(column):
        return "mostly empty"
    if column.dtype == pl.String:
        if filled.str.contains(r"^\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b").all():
            return "a date"
        if distinct == len(filled) or distinct > max(0.5 * len(filled), 5):
            return "a name"
        if distinct > _MOST_CATEGORIES:
            return f"over {_MOST_CATEGORIES} categories"
    elif _words(column.name) in ("market", "store", "geo"):
        return "an id"
    elif len(filled) > 5 and (filled.sort().diff() == 1).all():
        return "a row number"
    return "the same throughout" if distinct == 1 else None


def _name(markets: Markets, table: Table) -> None:
    """Name each row by the column that is most like a name."""
    frame = markets.features
    options = [column for column in frame if column.dtype == pl.String and column.count()]

    def likeness(column: pl.Series) -> tuple[bool, bool, bool, int]:
        reason = markets.left_out.get(column.name)
        named = bool(_NAME.search(column.name.lower()))
        return reason == "a name", named, reason == "an id", column.n_unique()

    best = max(options, key=likeness, default=None)
    rows = "row " + table.positions.cast(pl.String)
    if best is None or not any(likeness(best)[:3]):
        markets.names = rows.to_list()
        return
    markets.names = best.fill_null(rows).to_list()
    if best.n_unique() <= 0.5 * len(best):
        markets.notes.append(f"Rows repeat a {best.name}. To roll them up, add --by {best.name!r}.")


def _roll_up(markets: Markets, table: Table, by: str) -> None:
    """Add up amounts and average rates; a category that varies becomes each value's share."""
    frame = markets.features
    key = next(
        (name for name in [by, *frame.columns] if fold(name) == fold(by) and name in frame), None
    )
    if key is None:
        raise InputError(f"There is no column {by!r}. The columns are: {', '.join(frame.columns)}.")
    frame = frame.with_columns(cells.texts(frame[key]).alias(key))
    if frame[key].has_nulls():
        raise InputError(f"Row {table.positions.filter(frame[key].is_null())[0]} has no {key}.")
    groups = frame.group_by(key, maintain_order=True)
    kinds = groups.agg(pl.all().drop_nulls().n_unique()).drop(key)
    varying = [name for name in kinds.columns if cells.largest(kinds[name]) > 1]
    numbers = [name for name in varying if frame[name].dtype != pl.String]
    periods = [name for name in numbers if _words(name) in ("year", "quarter", "month", "week")]
    amounts = [name for name in numbers if not _RATE.search(_words(name)) and name not in periods]
    spend = min(
        amounts, key=lambda n: (not re.search("(?i)spend|cost|sales|revenue", n), n), default=None
    )
    weight = pl.col(spend).fill_null(0).clip(0) if spend else pl.col(key).is_not_null()

    rolled = [pl.col(name).drop_nulls().first() for name in kinds.columns if name not in varying]
    for name in varying:
        column = pl.col(name)
        if reason := "a date" if name in periods else _unfit(frame[name]):
            markets.left_out[name] = reason
        elif name in numbers:
            value = column.sum() if name in amounts else column.mean()
            rolled.append(pl.when(column.count() > 0).then(value).alias(name))
        else:
            rolled += [
                (weight.filter(column == value).sum() / weight.sum())
                .fill_nan(None)
                .alias(f"{name}: {value} share")
                for value in frame[name].drop_nulls().unique().sort()
            ]
    features = groups.agg(rolled)
    markets.names, markets.features = features[key].to_list(), features.drop(key)
    markets.of_row = frame[key].replace_strict(markets.names, range(len(features))).to_list()
    markets.left_out[key] = "names the market"
    shares = f" Shares are of {spend}." if spend and len(varying) > len(numbers) else ""
    markets.notes.append(
        f"{len(frame):,} rows were rolled up to {len(features):,} markets.{shares}"
    )
