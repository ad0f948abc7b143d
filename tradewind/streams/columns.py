"""Frames as plain data, for the log and for batches that travel between workers."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from tradewind.store.state import State
from tradewind.streams.schema import EVENT_SCHEMA

_TYPES: dict[str, Any] = {
    "text": pl.String,
    "number": pl.Float64,
    "flag": pl.Boolean,
    "time": EVENT_SCHEMA["time"],
    "key": pl.UInt64,
    "integer": pl.Int64,
}
_NAMES = {str(dtype): name for name, dtype in _TYPES.items()}
_RAW = {"number": "<f8", "time": "<i8", "key": "<u8"}


def to_plain(frame: pl.DataFrame) -> State:
    """Text stays text, so erasure can search for it. Columns of nulls are left out."""
    plain: State = {}
    for column in frame.get_columns():
        if column.null_count() < len(column):
            kind = _NAMES[str(column.dtype)]
            if kind in _RAW:
                values = column.to_physical().to_numpy().astype(_RAW[kind], copy=False).tobytes()
                plain[column.name] = kind, values
            else:
                plain[column.name] = kind, column.to_list()
    return plain


def from_plain(plain: State) -> pl.DataFrame:
    columns = []
    for name, (kind, values) in plain.items():
        if kind in _RAW:
            column = pl.Series(name, np.frombuffer(values, _RAW[kind]).copy(), nan_to_null=True)
            columns.append(column.cast(_TYPES[kind]))
        else:
            columns.append(pl.Series(name, values, _TYPES[kind]))
    return pl.DataFrame(columns)


def events_from_plain(plain: State) -> pl.DataFrame:
    """With the columns of nulls put back."""
    frame = from_plain(plain)
    missing = (
        pl.Series(name, dtype=dtype).clear(len(frame))
        for name, dtype in EVENT_SCHEMA.items()
        if name not in plain
    )
    return frame.hstack(list(missing))
