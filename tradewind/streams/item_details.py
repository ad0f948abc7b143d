"""Catalogue rows found among events."""

from __future__ import annotations

import polars as pl

from tradewind.streams import cells
from tradewind.streams.layouts import ITEM_DETAILS
from tradewind.streams.verdicts import Verdicts


class ItemDetails:
    """The latest title, category and product that events give for each item."""

    def __init__(self) -> None:
        self._found: list[pl.DataFrame] = []

    def add(self, event: dict[str, pl.Series], verdicts: Verdicts) -> None:
        details = [name for name in ITEM_DETAILS if name in event and event[name].count()]
        if not details:
            return
        frame = pl.DataFrame(
            {name: event[name] for name in ("item", "time", "type", "brand", *details)}
        )
        # Write-offs carry remarks such as "damaged" in place of a title.
        frame = verdicts.sound(frame).filter(
            pl.col("item").is_not_null(), pl.col("type") != "return"
        )
        usable = [
            pl.when(pl.col(n) != cells.UNUSABLE).then(cells.shortened(pl.col(n))) for n in details
        ]
        self._found.append(_latest(frame.drop("type").with_columns(usable)))
        if len(self._found) > 50:
            self._found = [_latest(pl.concat(self._found, how="diagonal"))]

    def table(self) -> pl.DataFrame | None:
        if not self._found:
            return None
        table = _latest(pl.concat(self._found, how="diagonal")).drop("time").sort("item")
        return table.select(c.name for c in table if c.count()) if len(table) else None


def _latest(frame: pl.DataFrame) -> pl.DataFrame:
    ordered = frame.sort("time", maintain_order=True)
    return ordered.group_by("item").agg(pl.all().last(ignore_nulls=True))
