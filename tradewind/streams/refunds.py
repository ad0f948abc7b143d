"""Refunds of whole orders, as a return for each of the order's lines."""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from tradewind.streams.ordering import content_hashes
from tradewind.streams.schema import IngestReport

WHOLE_ORDER = "\x1e"  # stands for the item of a refund that names only an order
NOT_IN_A_MESSAGE = "the refund names only an order: send its products too"
_NOT_IN_THE_FILE = "the refund names only an order, which is not in this file"
_RETURN = pl.lit("return")
_IS_PURCHASE = pl.col("type") == "purchase"
# A return sorts after its purchase, yet stays in the second that a re-saved export gives it.
_JUST_AFTER = pl.col("time") + pl.duration(microseconds=1)


def with_returns(events: pl.DataFrame) -> pl.DataFrame:
    """Follow each purchase that is marked in the `refunded` column with its return.

    The purchase stays, since an earlier export, from before the refund, may have brought it.
    """
    marked, events = events["refunded"].is_not_null(), events.drop("refunded")
    if not marked.any():
        return events
    returns = events.filter(marked, _IS_PURCHASE).with_columns(
        type=_RETURN, time=_JUST_AFTER, id=pl.col("id") + ":refund"
    )
    return pl.concat([events, returns])


def resolved(
    refunds: pl.DataFrame, chunks: Iterable[pl.DataFrame], report: IngestReport
) -> pl.DataFrame:
    """For refunds that name only an order: returns of what the import shows to be left of it."""
    named = pl.col("order").is_in(refunds["order"].implode()) & pl.col("item").is_not_null()
    lines = pl.concat([refunds.clear(), *(chunk.filter(named) for chunk in chunks)])
    lines = lines.filter(pl.col("id").is_null() | pl.col("id").is_first_distinct())
    count = pl.col("quantity").fill_null(1)
    change = pl.when(_IS_PURCHASE).then(count).when(pl.col("type") == _RETURN).then(-count)
    left = (
        lines.with_columns(quantity=change.sum().over("order", "item"))
        .filter(_IS_PURCHASE, pl.col("quantity") > 0)
        .unique(["order", "item"], keep="last", maintain_order=True)
    )
    first = refunds.sort("time").unique("order", keep="first").select("order", "id", "time")
    returns = (
        left.join(first, on="order", suffix="_of_refund", maintain_order="left")
        .with_columns(
            type=_RETURN,
            time=pl.max_horizontal("time_of_refund", _JUST_AFTER),
            id=pl.col("id_of_refund") + ":" + pl.col("item"),
        )
        .select(refunds.columns)
    )
    if "fingerprint" in returns:
        returns = returns.with_columns(content_hashes(returns, pl.Series([True])))

    unknown = len(refunds.join(lines.filter(_IS_PURCHASE), on="order", how="anti"))
    report.duplicates += len(refunds) - unknown - returns["order"].n_unique()
    if unknown:
        report.skipped += unknown
        report.reasons[_NOT_IN_THE_FILE] += unknown
        report.notes.append(
            "Orders that were refunded outside their own file still count as purchases. "
            "Import an export that holds both the order and its refund."
        )
    return returns
