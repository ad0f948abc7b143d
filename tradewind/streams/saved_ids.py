"""Undoes what a spreadsheet or a data frame does to ids that look like numbers."""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from tradewind.streams.verdicts import Verdicts

# A spreadsheet shows a long number, or a code such as 12E3, like this, and saves what it shows.
_ROUNDED = r"^\d(?:[.,]\d+)?E\+\d\d$"
WITH_POINTS = r"^[1-9]\d{0,2}(?:\.\d{3})+$"


def reject_rounded(ids: pl.Series, name: str, verdicts: Verdicts) -> None:
    reason = f"{name} was rounded by a spreadsheet (as 1.23E+12): export it as text"
    verdicts.reject(ids.str.contains(_ROUNDED), reason)


def fit_thousands(batches: Iterable[pl.Series]) -> tuple[bool, bool]:
    """Whether a column's ids could all be numbers with points for thousands, and surely are.

    Codes such as 802.758.87 or 100.001 keep one shape. Numbers pass from 999 to 1.000.
    """
    leads: set[int] = set()
    points: set[int] = set()
    for batch in batches:
        ids = batch.drop_nulls()
        if not ids.str.contains(rf"{WITH_POINTS}|^(?:0|[1-9]\d{{0,2}})$").all():
            return False, False
        leads.update(ids.str.extract(r"^(\d+)").str.len_bytes().unique())
        points.update(ids.str.count_matches(".", literal=True).unique())
    fits = max(points, default=0) > 0
    return fits, fits and len(leads) > 1 and len(points) > 1


def as_id(text: pl.Series, exact: bool) -> pl.Series:
    """Without the marks that cannot belong to an id, as in 17850.0, 17,850 and ="007"."""
    if not text.str.contains(r"^=|^\d+[.,\xa0\u202f]\d").any():
        return text
    text = text.str.replace(r'^="(.*)"$', "$1")
    whole = text.str.contains(r"^(?:\d+|\d{1,3}(?:[,.\xa0\u202f]\d{3})+)[.,]0{1,2}$")
    grouped = text.str.contains(r"^\d{1,3}(?:[,\xa0\u202f]\d{3})+$")
    short = text.str.contains(r"^\d{1,3}$") & grouped.any()
    decimal = text.str.contains(r"^\d+[.,]\d+$") & ~whole & ~grouped
    # Next to 1.1, or in Tradewind's own layout next to 1, the id 1.0 means what it says.
    if decimal.any() or (exact and not (whole | grouped | short).all()):
        return text
    digits = text.str.replace(r"[.,]0{1,2}$", "").str.replace_all(r"\D", "")
    return digits.zip_with((whole | grouped).fill_null(False), text)
