"""Columns of any type as ids, numbers and flags. A cell that cannot be one rejects its row."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from numbers import Integral, Real
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from tradewind import limits
from tradewind.streams.verdicts import Verdicts

# Stands for a value that has no text, such as a list where an id belongs.
UNUSABLE = "\x00"
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "in stock", "instock"), True) | (
    dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "out of stock", "outofstock"), False)
)


def as_text(value: Any) -> str | None:
    """One Python value as a cell of a file would hold it."""
    if isinstance(value, str):
        return value if value.isascii() or _is_unicode(value) else UNUSABLE
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Integral):
        return str(value) if int(value).bit_length() < 4096 else UNUSABLE
    if isinstance(value, Real):
        number = float(value)
        if math.isnan(number):
            return None
        return str(int(number)) if number.is_integer() and abs(number) <= 2**53 else str(number)
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, Decimal | UUID | np.datetime64) else UNUSABLE


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def text_column(values: Sequence[Any], *, flags: bool = True) -> pl.Series:
    """Python values as text; without `flags`, true and false are unusable."""
    try:
        column = pl.Series(values=values, dtype=pl.String)
        if isinstance(next((value for value in values if value is not None), ""), str):
            return column
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        pass
    if set(map(type, values)) <= {int, type(None)}:
        try:
            return pl.Series(values=values, dtype=pl.Int64).cast(pl.String)
        except (TypeError, OverflowError):
            pass
    cells = [as_text(v) if flags or not isinstance(v, bool) else UNUSABLE for v in values]
    return pl.Series(values=cells, dtype=pl.String)


def number_column(values: Sequence[Any]) -> pl.Series:
    """Python values as numbers, or as text if any is something else."""
    if set(map(type, values)) <= {int, float, type(None)}:
        try:
            return pl.Series(values=values, dtype=pl.Float64)
        except (TypeError, OverflowError):
            pass
    return text_column(["nan" if isinstance(v, float) and v != v else v for v in values])


def texts(column: pl.Series) -> pl.Series:
    """A column as text, in which the number 123.0 is "123"."""
    dtype = column.dtype
    if dtype == pl.String:
        return column
    if dtype.is_float():
        column = column.fill_nan(None)
        exact = column.abs() <= (2**53 if dtype == pl.Float64 else 2**24)
        whole = column.cast(pl.Int64, strict=False).cast(pl.String)
        text = whole.zip_with((column == column.floor()).fill_null(False), column.cast(pl.String))
        # A larger float has lost digits, so that two ids may have become one.
        return text.set(~exact.fill_null(True), UNUSABLE)
    if dtype.is_decimal():
        return column.cast(pl.String).str.replace(r"\.0*$", "")
    if dtype == pl.Object:
        return text_column(column.to_list())
    if dtype.is_nested() or dtype in (pl.Binary, pl.Duration):
        return pl.Series([None, UNUSABLE]).gather(column.is_not_null().cast(pl.UInt8))
    return column.cast(pl.String)


def numbers(column: pl.Series, name: str, most: float, verdicts: Verdicts) -> pl.Series:
    """A column as finite numbers of a size up to `most`."""
    if column.dtype != pl.Float64:
        if column.dtype.is_numeric():
            column = column.cast(pl.Float64)
        else:
            text = texts(column).str.strip_chars()
            column = text.cast(pl.Float64, strict=False)
            verdicts.reject(column.is_null() & (text != ""), f"{name} is not a number")
    # A sum is NaN if any value is, which max and min would hide.
    if not (math.isfinite(column.sum()) and largest(column) <= most and -least(column) <= most):
        verdicts.reject(~column.is_finite(), f"{name} is not a finite number")
        verdicts.reject(column.abs() > most, f"{name} is over the limit of {most:g}")
    return column


def flags(column: pl.Series, name: str, verdicts: Verdicts) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    text = texts(column).str.strip_chars().str.to_lowercase()
    column = text.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    verdicts.reject(column.is_null() & (text != ""), f"{name} is neither true nor false")
    return column


def least(column: pl.Series, default: float = 0) -> float:
    value: Any = column.min()
    return default if value is None else value


def largest(column: pl.Series, default: float = 0) -> float:
    value: Any = column.max()
    return default if value is None else value


def any_column(values: Sequence[Any]) -> pl.Series:
    """Python values as numbers or flags if all are, or else as text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({int}, {float}, {int, float}, {bool}):
        dtype = pl.Boolean if bool in kinds else pl.Float64 if float in kinds else pl.Int64
        with suppress(TypeError, OverflowError):
            return pl.Series(values=values, dtype=dtype)
    return text_column(values)


def shortened(text: pl.Expr) -> pl.Expr:
    return text.str.head(limits.MAX_TEXT_LENGTH)


def frame(columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    """Several times quicker than the constructor, which matters for a call with one event."""
    first, *others = (column.alias(name) for name, column in columns.items())
    return first.to_frame().hstack(others)


def blank(column: pl.Series, mask: pl.Series) -> pl.Series:
    """The column with nulls wherever the mask is true."""
    return column.zip_with(~mask.fill_null(False), column.clear(1))
