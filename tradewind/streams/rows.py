"""A batch of unchecked rows from any source, and the names of its columns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl

from tradewind.streams import cells
from tradewind.streams.schema import Problem


def fold(name: object) -> str:
    """A name without case, punctuation or a unit in brackets: "Unit Price (€)" is "unitprice"."""
    return _folded(str(name)[:200])


@lru_cache(maxsize=4096)
def _folded(name: str) -> str:
    text = re.sub(r"(?<=\S)\s*[(\[].*[)\]]\s*$", "", normalize("NFKC", name).casefold())
    return re.sub(r"[\W_]+", "", text.replace("#", "no"))


@dataclass
class Rows:
    """A frame, or decoded objects; each row has its position in the source."""

    content: pl.DataFrame | list[Mapping[str, Any]]
    positions: pl.Series
    problems: list[Problem] = field(default_factory=list)  # of rows that could not be decoded
    typed_by_hand: bool = False  # cells of a CSV file or a workbook

    @classmethod
    def numbered(cls, content: pl.DataFrame | Sequence[Any], first: int = 0) -> Rows:
        positions = pl.Series(np.arange(first, first + len(content), dtype=np.int64))
        if isinstance(content, pl.DataFrame):
            return cls(content, positions)
        return cls.of_objects(content, positions)

    @classmethod
    def of_objects(cls, values: Sequence[Any], positions: pl.Series) -> Rows:
        if set(map(type, values)) <= {dict}:
            return cls(list(values), positions)
        fits = pl.Series([isinstance(value, Mapping) for value in values], dtype=pl.Boolean)
        problems = [Problem(at, "the record is not an object") for at in positions.filter(~fits)]
        return cls([v for v in values if isinstance(v, Mapping)], positions.filter(fits), problems)

    @property
    def names(self) -> list[str]:
        if isinstance(self.content, pl.DataFrame):
            return self.content.columns
        names = dict.fromkeys(name for row in self.content for name in row)
        return [name for name in names if isinstance(name, str)]

    def frame(self) -> pl.DataFrame:
        """Every column; one that holds only numbers stays numeric."""
        if isinstance(self.content, pl.DataFrame):
            return self.content
        return pl.DataFrame(
            {name: cells.any_column([row.get(name) for row in self.content]) for name in self.names}
        )


def as_frame(source: Any) -> pl.DataFrame | None:
    """A polars or pandas frame as a polars frame; None for anything else."""
    if isinstance(source, pl.DataFrame):
        return source
    if isinstance(source, pl.LazyFrame):
        return source.collect()
    if not (hasattr(source, "iloc") and hasattr(source, "columns")):
        return None
    levels = [name for name in source.index.names if name and name not in source.columns]
    source = source.reset_index(levels) if levels else source
    return pl.DataFrame({str(name): _from_pandas(column) for name, column in source.items()})


def _from_pandas(column: Any) -> pl.Series:
    # polars' own conversion needs pyarrow, and refuses a column of mixed numbers and text.
    if getattr(column.dtype, "tz", None):
        return _from_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        values = column.to_numpy()
        return pl.Series(
            values.astype("M8[us]") if column.dtype.kind == "M" else values, nan_to_null=True
        )
    values = column.to_numpy(dtype=object, na_value=None).tolist()
    if isinstance(next((v for v in values if v is not None), None), dict | list):
        return pl.Series(values=values, dtype=pl.Object)
    return cells.any_column(values)
