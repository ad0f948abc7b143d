"""Dates in everyday spellings, taken apart and written again as ISO 8601."""

from __future__ import annotations

import polars as pl

_CLOCK = (
    r"(?:t|\bat )?(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r"\s*(?:(?<half>[ap])\.?m\b\.?)?\s*(?:(?:gmt|utc)?(?<offset>[+-]\d\d?(?::?\d\d)?)\b|"
    r"(?<zone>[a-z]{1,4})\b)?"
)
_NOISE = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?|\(.*\)$"
_SHAPES = [
    r"^(?<year>\d{4})[-/.年]\s?(?<month>\d{1,2}|\p{L}+)[-/.月]\s?(?<day>\d{1,2})[日.]?$",
    r"^(?<year>(?:19|20)\d\d)(?<month>\d\d)(?<day>\d\d)$",
    r"^(?<day>\d{1,2})(?:st|nd|rd|th)?[-/. ]*(?<month>\p{L}{3,})[-/., ]*(?<year>\d{4}|\d\d)$",
    r"^(?<month>\p{L}{3,})[-/. ]+(?<day>\d{1,2})(?:st|nd|rd|th)?[-/., ]+(?<year>\d{4}|\d\d)$",
]
_NUMERIC = r"^(?<left>\d{1,2})(?<mark>[-/.])\s?(?<right>\d{1,2})[-/.]\s?(?<year>\d{4}|\d\d)$"
_MONTH_NAMES = [
    "jan ene gen", "feb fév fev", "mar mär mrz", "apr avr abr", "may mai mag mei", "jun giu",
    "jul lug", "aug aoû ago", "sep set", "oct okt ott out", "nov", "dec dez déc dic",
]  # fmt: skip
_MONTHS = {name: str(n) for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ZONES = {
    "z": "Z", "utc": "Z", "gmt": "Z", "bst": "+01", "cet": "+01", "cest": "+02", "jst": "+09",
    "est": "-05", "edt": "-04",
    "cdt": "-05", "mst": "-07", "mdt": "-06", "pst": "-08", "pdt": "-07",
}  # fmt: skip
_SERIALS = (25_569, 73_051)  # 1970 to 2100, in the days that spreadsheets count


def parts(column: pl.Series) -> pl.DataFrame:
    """Each spelling's fields, and whether it shows its order of day and month or fits `either`."""
    text = pl.col("text").str.normalize("NFKC").str.to_lowercase().str.replace_all(_NOISE, "")
    text = text.str.replace_all(r"[\d--0-9]", "?")  # digits of other scripts are not read
    text = text.str.replace(r"^(\d{8})[t ]?(\d\d)(\d\d)(\d\d)(z?)$", "$1 $2:$3:$4$5")
    date = text.str.replace(_CLOCK, " ").str.replace_all(r"\s+", " ").str.strip_chars(" ,")
    frame = pl.DataFrame({"text": column.cast(pl.String)}).with_columns(
        text.str.extract_groups(_CLOCK).struct.unnest(), date=date
    )
    shapes = [frame["date"].str.extract_groups(shape).struct.unnest() for shape in _SHAPES]
    numeric = frame["date"].str.extract_groups(_NUMERIC).struct.unnest()
    left, right = numeric["left"].cast(pl.Int8), numeric["right"].cast(pl.Int8)
    either = (left <= 12) & (right <= 12) & (left != right) & (numeric["mark"] != ".")
    return frame.with_columns(
        year=pl.coalesce(*(shape["year"] for shape in shapes), numeric["year"]),
        month=pl.coalesce(shape["month"] for shape in shapes),
        day=pl.coalesce(shape["day"] for shape in shapes),
        left=numeric["left"],
        right=numeric["right"],
        either=either.fill_null(False),
        day_first=((left > 12) & (left <= 31) & (right <= 12)).fill_null(False),
        month_first=((right > 12) & (right <= 31) & (left <= 12)).fill_null(False),
    )


def as_iso(parts: pl.DataFrame, order: str | None) -> pl.Series:
    """ISO text, or the digits of an epoch time; null or nonsense where there is no date."""
    col = pl.col
    swapped = col("month_first") | (col("either") & (order == "mdy"))
    settled = ~col("either") | (order is not None)
    day = col("day").fill_null(pl.when(swapped).then("right").when(settled).then("left"))
    month = col("month").str.head(3).replace(_MONTHS)
    month = month.fill_null(pl.when(swapped).then("left").otherwise("right"))
    century = pl.when(col("year") < "70").then(pl.lit("20")).otherwise(pl.lit("19"))
    year = pl.when(col("year").str.len_bytes() == 2).then(century + col("year")).otherwise("year")
    hour = col("hour").cast(pl.Int16).fill_null(0)
    hour = (
        pl.when(col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (col("half") == "p"))
    )
    offset = col("offset").str.replace(r"^([+-])(\d(?::?\d\d)?)$", "${1}0${2}")
    written = pl.format(
        "{}-{}-{} {}:{}:{}.{}{}",
        year,
        month.str.zfill(2),
        day.str.zfill(2),
        hour.cast(pl.String).str.zfill(2),
        col("minute").fill_null("00"),
        col("second").fill_null("00"),
        col("fraction").fill_null("0"),
        pl.coalesce(offset, col("zone").replace(_ZONES), pl.lit("")),
    )
    days = col("text").str.replace(",", ".").cast(pl.Float64, strict=False)
    seconds = ((days - _SERIALS[0]) * 86_400).round().cast(pl.Int64, strict=False)
    serial = pl.when(days.is_between(*_SERIALS)).then(seconds * 1000).cast(pl.Datetime("ms"))
    epoch = col("date").str.extract(r"^(\d{1,3}(?:[,. ]\d{3}){2,}|\d{9,})(?:[.,]\d{1,2})?$")
    return parts.select(
        pl.coalesce(written, serial.dt.to_string("%F %T"), epoch.str.replace_all(r"\D", ""))
    ).to_series()
