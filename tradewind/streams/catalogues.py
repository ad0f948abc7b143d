"""Checked tables of items, brands and users."""

from __future__ import annotations

import re
from typing import Any

import polars as pl

from tradewind import limits
from tradewind.errors import InputError
from tradewind.streams import cells, shopify_products
from tradewind.streams.checks import Checks, ids
from tradewind.streams.identity import EMAIL, conceal_column, without_names
from tradewind.streams.layouts import Layout, built_in
from tradewind.streams.options import ReadOptions
from tradewind.streams.rows import fold
from tradewind.streams.saved_ids import reject_rounded
from tradewind.streams.schema import IngestReport
from tradewind.streams.tables import Table
from tradewind.streams.verdicts import Verdicts, count_problems

_IDS = ("item", "brand", "user", "product")
_CONTACT = r"e?mail(address)?$|phone(no|number)?$|^(mobile|cell|tel|fax)(no|number)?$|^contact"
_PERSONAL = (
    rf"{_CONTACT}|email|phone|(?<!region)(?<!segment)(?<!country)(?<!store)(?<!tier)(?<!city)name|^(first|last)$|"
    r"address(?!(city|country|province|state))|street|^addr\d?$|zip|post(al)?code|birth|^dob$|"
    r"^ip$|ssn|passport|password|iban|card(no|number)|^(lat|lon|lng)$|latitude|longitude|"
    r"^(notes?|comments?|customer|company|login)$"
)
_PHONE = r"^\+\d[\d ().-]{7,}$|^\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}$"


def _usual_names(key: str) -> dict[str, list[str]]:
    sheet = built_in("sheet").columns
    if key == "user":
        return {"user": [*sheet["user"][:-4], "id", *sheet["user"][-4:]]}
    if key == "brand":
        return {
            "brand": ["brand", "brand id", "id", *sheet["brand"], "name"],
            "name": ["name", "brand name"],
            "category": sheet["category"],
        }
    codes = sheet["item"][: sheet["item"].index("product")]
    return {
        "item": [*codes, "id", "product", "handle", "product name", "item name", "title", "name"],
        "brand": [*sheet["brand"], "brands"],
        "category": [*sheet["category"], "categories", "category l1"],
        "title": ["title", "name", *sheet["title"]],
        "price": [*sheet["price"], "regular price", "list price"],
        "available": ["available", "availability", "in stock", "is available"],
        "url": ["url", "link", "product url"],
        "image": ["image", "image url", "image link", "image src"],
        "product": sheet["product"],
    }


def read_catalogue(
    source: Any, key: str, options: ReadOptions, mapping: Layout | None, checks: Checks
) -> tuple[pl.DataFrame, IngestReport]:
    usual = _usual_names(key)
    usual |= {f: names for f, names in (mapping.columns if mapping else {}).items() if f in usual}
    known = {fold(name) for names in usual.values() for name in names}
    table = Table(source, options, known, mapping.dotted_ids if mapping else None)
    report = IngestReport()
    count_problems(report, table.problems)
    if not table.frame.width and not len(table.positions):
        return pl.DataFrame(schema={key: pl.String}), report
    if key == "item" and shopify_products.is_recognised(table):
        shopify_products.fold_variants(table)
    is_export = key not in map(fold, table.frame.columns)
    own = _rename(table, key, usual)
    if dropped := [c.name for c in table.frame if c.name not in own and _is_personal(c, key)]:
        table.frame = table.frame.drop(dropped)
        report.notes.append(f"Personal columns were left out: {', '.join(dropped)}.")

    verdicts = Verdicts(len(table.positions))
    columns = {name: _checked(table, name, name in own, verdicts) for name in table.frame.columns}
    verdicts.reject(columns[key].is_null(), f"{key} is missing")
    if key == "user":
        users = without_names(columns[key], checks.secret) if is_export else columns[key]
        columns[key] = conceal_column(users, checks.secret) if checks.conceals else users
    count_problems(report, verdicts.report(table.positions))
    rows = verdicts.sound(pl.DataFrame({name: columns[name] for name in [*own, *columns]}))
    rows = rows.select(c.name for c in rows if c.name in own or c.count())
    unique = rows.unique(key, keep="last", maintain_order=True)
    report.duplicates = len(rows) - len(unique)
    report.notes += table.notes
    return unique, report


def _rename(table: Table, key: str, usual: dict[str, list[str]]) -> list[str]:
    """Give the columns that Tradewind knows their own names, and return those names."""
    frame = table.frame
    spelt = {fold(name): name for name in reversed(frame.columns)}
    if "item" in spelt:  # otherwise a column called product is the item itself
        usual = usual | ({"product": ["product", *usual["product"]]} if key == "item" else {})
    if key in frame.columns and not table.typed_by_hand and usual[key][0] == key:
        usual = {name: [name] for name in usual}  # a program wrote it, and meant its names
    sources = {
        name: found
        for name, choices in usual.items()
        if (found := next((spelt[fold(c)] for c in choices if fold(c) in spelt), None))
    }
    if key not in sources:
        raise InputError(
            f"No column holds the {key}. Call it {key}, or name it in a --mapping file, under "
            f'[columns]: {key} = "...".'
        )
    columns = {name: frame[source] for name, source in sources.items()}
    for column in frame.drop(sources.values()):
        name = column.name
        if table.typed_by_hand:
            name = re.sub(r"\W+", "_", name.lower()).strip("_")
        if name not in usual and not (key == "item" and name == "product"):
            columns.setdefault(name, column)
    table.frame = pl.DataFrame(columns)
    return list(sources)


def _is_personal(column: pl.Series, key: str) -> bool:
    if key == "user" and re.search(_PERSONAL, fold(column.name)):
        return True
    if column.dtype != pl.String:
        return False
    contacts = column.str.contains(f"{EMAIL}|{_PHONE}").sum()
    return contacts > 0 if key == "user" else contacts > column.count() / 2


def _checked(table: Table, name: str, is_own: bool, verdicts: Verdicts) -> pl.Series:
    column = table.frame[name]
    if is_own and name in _IDS:
        if table.typed_by_hand:
            column = table.as_ids(column)
            reject_rounded(column, name, verdicts)
        return ids({name: column}, verdicts)[name]
    if is_own and name == "available":
        return cells.flags(column, name, verdicts)
    if is_own and name == "price":
        column = column.fill_nan(None) if column.dtype.is_float() else column
        column = table.spelling.numbers(column, table.positions)
        price = cells.numbers(column, name, limits.MAX_PRICE, verdicts)
        verdicts.reject(price < 0, "price is negative")
        return price
    may_be_numbers = not is_own and (table.typed_by_hand or column.dtype.is_numeric())
    if may_be_numbers and (numbers := table.as_numbers(name, share=0.95)) is not None:
        return cells.blank(numbers, ~numbers.is_finite())
    is_label = table.typed_by_hand and (name == "category" or not is_own)
    text = pl.lit(table.as_labels(name) if is_label else cells.texts(column))
    text = text.str.normalize("NFC") if table.typed_by_hand else text
    return pl.select(
        pl.when(~text.is_in(["", cells.UNUSABLE])).then(cells.shortened(text))
    ).to_series()
