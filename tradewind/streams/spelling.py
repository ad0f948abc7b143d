"""Numbers and dates as people and spreadsheets write them, rewritten as programs do.

A value that can be read only one way is read that way. For one such as 03/04/2026 or 1,234, the
rest of the file decides; if it cannot, the user is asked.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from tradewind.errors import InputError
from tradewind.streams import dates, saved_ids
from tradewind.streams.options import ReadOptions
from tradewind.streams.times import UTC_TIME, microseconds

# Reads a whole source again, for its "numbers" or for one field, such as "time".
Survey = Callable[[str], Iterable[pl.Series]]

BLANKS = ["", "-", "--", "\u2013", "\u2014", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"]
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3}|kr\.?|Rs\.?|Fr\.?)"
_NUMBER = (
    rf"^(?<before>[-+(]?\s*{_CURRENCY}?\s*[-+(]?)\s*(?<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)"
    r"(?<exponent>[eE][-+]?\d+)?\s*(?<after>-?)\s*(?<unit>[\p{L}\p{Sc}%°][\p{L}./]{0,11})?\)?$"
)
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "million": 1e6, "B": 1e9, "bn": 1e9}
_EITHER = r"^[1-9]\d{0,2}[.,]\d{3}$"
_POINT = r"^(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?$"
_COMMA = r"^(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?$"


class Spelling:
    """Without a survey, as for messages, an ambiguous value is left as it is, to be rejected."""

    def __init__(
        self,
        options: ReadOptions,
        facts: dict[str, Any],
        survey: Survey | None = None,
        dotted_ids: str | None = None,
    ) -> None:
        self._options = options
        self._facts = facts
        self._survey = survey
        self._decimal: str | None = options.decimal
        self._date_order: str | None = options.date_order
        self._dotted_ids = dotted_ids
        self._fit: dict[str, tuple[bool, bool]] = {}  # of each surveyed column of ids

    def ids(self, columns: dict[str, pl.Series], positions: pl.Series) -> dict[str, pl.Series]:
        """Those columns of ids that hold numbers with points for thousands, without the points."""
        # Only programs that write decimal commas do this, and they separate cells otherwise.
        if self._facts.get("separator", ",") == "," or self._dotted_ids == "text":
            return {}
        assert self._survey
        dotted = {}
        for name, column in columns.items():
            if (marked := column.str.contains(saved_ids.WITH_POINTS)).any():
                if name not in self._fit:
                    self._fit[name] = saved_ids.fit_thousands(self._survey(name))
                if self._fit[name][0]:
                    dotted[name] = marked.arg_true()[0]
        if dotted and self._dotted_ids is None:
            name, row = next(iter(dotted.items()))
            self._dotted_ids = self._settle_ids(name, columns[name][row], positions[row])
            self._facts["dotted_ids"] = self._dotted_ids
        if self._dotted_ids == "text":
            return {}
        return {name: columns[name].str.replace_all(".", "", literal=True) for name in dotted}

    def _settle_ids(self, name: str, example: str, position: int) -> str:
        if (self._decimal or self._shown_decimal()) == ".":
            return "text"
        if any(is_sure for _, is_sure in self._fit.values()):
            return "numbers"
        raise InputError(
            f"Row {position} has the {name} {example}, which could be a code or the number "
            f'{example.replace(".", "")}. Say which in a --mapping file: dotted_ids = "text" or '
            'dotted_ids = "numbers".'
        )

    def numbers(self, column: pl.Series, positions: pl.Series) -> pl.Series:
        """Text in which every readable number is plain and every blank is null."""
        if column.dtype != pl.String:
            return column
        if not column.str.contains(r"[^0-9.-]|^[\d-]{1,4}\.\d{3}$|\..*\.|\d-|^-*$").any():
            return column
        parts = _number_parts(column)
        unsure = parts["either"]
        if self._decimal is None and self._survey and unsure.any():
            row = unsure.arg_true()[0]
            self._decimal = self._settle_decimal(parts.filter(unsure), column[row], positions[row])
            self._facts["decimal"] = self._decimal
        digits, is_comma = pl.col("digits"), pl.col("comma")
        if self._decimal:
            is_comma |= pl.col("either") & (self._decimal == ",")
        plain = (
            pl.when(is_comma)
            .then(digits.str.replace_all(".", "", literal=True).str.replace(",", "."))
            .when(pl.col("either") & (self._decimal is None))
            .then(digits)
            .when(digits.str.contains(_POINT))
            .then(digits.str.replace_all(",", ""))
        )
        size = (plain + pl.col("exponent").fill_null("")).cast(pl.Float64, strict=False)
        scale = pl.col("unit").replace_strict(_MULTIPLIERS, default=1.0).fill_null(1.0)
        sign = pl.when((pl.col("before") + pl.col("after")).str.contains("[-(]")).then(-1.0)
        value = (size * scale * sign.otherwise(1.0)).cast(pl.String).fill_null(pl.col("text"))
        is_blank = pl.col("text").str.to_lowercase().is_in(BLANKS)
        return parts.select(pl.when(~is_blank).then(value)).to_series()

    def _shown_decimal(self) -> str | None:
        assert self._survey
        for column in self._survey("numbers"):
            parts = _number_parts(column.unique())
            points, commas = parts["point"].sum(), parts["comma"].sum()
            if points != commas:
                return "." if points > commas else ","
        return None

    def _settle_decimal(self, unsure: pl.DataFrame, example: str, position: int) -> str:
        if shown := self._shown_decimal():
            return shown
        # Programs that write decimal commas separate cells with something else.
        separator = self._facts.get("separator")
        has_comma = unsure["digits"].str.contains(",").any()
        if separator == "," or (separator != ";" and not has_comma):
            return "."
        raise InputError(
            f"Row {position} has the number {example}, and nothing in the file shows whether its "
            "mark is for decimals or thousands. Name the decimal mark: --decimal . or --decimal ,"
        )

    def times(self, column: pl.Series, positions: pl.Series, usual: str | None) -> pl.Series:
        """Typed times if every cell is readable, or else text; `usual` is the layout's order."""
        if column.dtype.is_temporal():
            return column
        zone = self._options.timezone
        text = column.cast(pl.String)
        spellings = text.drop_nulls().unique(maintain_order=True)
        read = microseconds(spellings, zone)
        # Fourteen digits that start like a year are a date and a clock, not milliseconds.
        odd = read.is_null() | spellings.str.contains(r"^(19|20)\d{12}$")
        if odd.any():
            parts = dates.parts(spellings.filter(odd))
            unsure = parts.filter("either")["text"]
            if self._date_order is None and self._survey and len(unsure):
                position = positions.filter(text == unsure[0])[0]
                self._date_order = self._settle_date_order(usual, unsure[0], position)
                self._facts["date_order"] = self._date_order
            iso = dates.as_iso(parts, self._date_order or usual)
            read = read.scatter(odd.arg_true(), microseconds(iso, zone))
        times = read.cast(UTC_TIME)
        if read.has_nulls():
            times = times.dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ").fill_null(spellings)
        return text.replace_strict(spellings, times, default=None, return_dtype=times.dtype)

    def _settle_date_order(self, usual: str | None, example: str, position: int) -> str:
        assert self._survey
        day_first = month_first = 0
        for column in self._survey("time"):
            parts = dates.parts(column.unique())
            day_first += int(parts["day_first"].sum())
            month_first += int(parts["month_first"].sum())
        if max(day_first, month_first) > 20 * min(day_first, month_first):
            return "dmy" if day_first > month_first else "mdy"
        if usual and not day_first:
            return usual
        evidence = "has dates in both orders" if day_first else "has no date that settles it"
        raise InputError(
            f"Row {position} has the date {example}, which could be day first or month first, and "
            f"the file {evidence}. Add --date-order dmy or --date-order mdy."
        )


def _number_parts(column: pl.Series) -> pl.DataFrame:
    text = column.str.normalize("NFKC").str.replace_many({"\u2212": "-", "\u2019": "'"})
    text = text.str.strip_chars().alias("text")
    digits = pl.col("digits")
    grouped = digits.str.contains(r"^[^' ]*$|^\d{1,3}([' ]\d{3})+([.,]\d+)?$")
    either = digits.str.contains(_EITHER) & pl.col("exponent").is_null()
    point, comma = digits.str.contains(_POINT), digits.str.contains(_COMMA)
    # Where both readings fit, as in 1 234,567, the only mark is the decimal one.
    sure = ~pl.col("either") & digits.str.contains("[.,]")
    return (
        text.str.extract_groups(_NUMBER)
        .struct.unnest()
        .with_columns(text, either=either.fill_null(False))
        .with_columns(pl.when(grouped).then(digits.str.replace_all("[' ]", "")).alias("digits"))
        .with_columns(
            point=sure & point & (~comma | ~digits.str.contains(",")),
            comma=sure & comma & (~point | digits.str.contains(",")),
        )
        .with_columns(pl.col("point", "comma").fill_null(False))
    )
