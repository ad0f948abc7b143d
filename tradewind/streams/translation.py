"""From the fields that a layout picked to the columns of an event."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from tradewind.streams import cells, refunds
from tradewind.streams.checks import Checks, Columns, quotable
from tradewind.streams.fields import IDS, NUMBER_FIELDS
from tradewind.streams.identity import pseudonyms, without_names
from tradewind.streams.layouts import Layout
from tradewind.streams.ordering import CHUNK_ROWS, hashes
from tradewind.streams.rows import fold
from tradewind.streams.saved_ids import reject_rounded
from tradewind.streams.schema import FORGET, MERGE
from tradewind.streams.spelling import Spelling
from tradewind.streams.times import microseconds
from tradewind.streams.verdicts import Verdicts

SKIP, LOGIN = "skip", "login"
_ORDER_FIELDS = ("user", "person", "time", "region", "skip", "refunded")
_ALWAYS_THERE = ("user", "type", "item", "brand", "order", "visitor")


def whole_orders(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Give every row of an order the fields that only one of its rows has."""
    held: list[pl.DataFrame] = []
    for frame in frames:
        if "order" not in frame.columns or frame.is_empty():
            yield frame
            continue
        frame = pl.concat([*held, frame], how="diagonal_relaxed")
        runs = frame["order"].rle_id()
        # The last order may go on in the next batch.
        last = min(int((runs == runs[-1]).sum()), CHUNK_ROWS)
        held = [frame.tail(last)]
        yield _filled(frame.head(len(frame) - last))
    yield from map(_filled, held)


def _filled(frame: pl.DataFrame) -> pl.DataFrame:
    gaps = [c.name for c in frame if c.name in _ORDER_FIELDS and 0 < c.null_count() < len(c)]
    order = pl.col("order")
    return frame.with_columns(
        pl.col(name).fill_null(
            pl.when(order.is_not_null()).then(
                pl.col(name).drop_nulls().first().over(order.rle_id())
            )
        )
        for name in gaps
    )


class Translator:
    def __init__(
        self, layout: Layout, checks: Checks, spelling: Spelling, sees_orders: bool = False
    ) -> None:
        """With `sees_orders`, the caller can find the lines of an order that a refund names."""
        self._layout = layout
        self._secret = checks.secret
        self._sees_orders = sees_orders
        self._spelling = spelling
        acts = (MERGE, FORGET) if layout.exact else (MERGE,)
        self._meanings = {fold(name): name for name in (*checks.types, *acts)}
        self._stated = {fold(name) or name: kind for name, kind in layout.types.items()}

    def translate(self, picked: pl.DataFrame) -> tuple[Columns, Verdicts]:
        """The columns, with `position` among them, and the verdicts so far."""
        layout = self._layout
        absent = [name for name in _ALWAYS_THERE if name not in picked.columns]
        frame = picked.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
        frame = frame.with_columns(
            cells.texts(frame[name]).fill_null(value).alias(name)
            if name in frame
            else pl.lit(value).alias(name)
            for name, value in layout.values.items()
        )
        frame = self._with_types(frame)
        event = frame.to_dict()
        verdicts = Verdicts(len(frame))
        for reason in event["skip"].drop_nulls().unique().sort():
            verdicts.skip(event["skip"] == reason, reason)
        event |= self._spelling.ids({n: event[n] for n in IDS if n in event}, event["position"])
        self._read_figures(event, verdicts)
        if not layout.exact:
            self._identify(event, verdicts)
            self._screen(event, verdicts)
        if layout.variant_names and "title" in event:
            product = event["title"].str.extract(layout.variant_names)
            event["title"] = product.fill_null(event["title"])
            event["product"] = handle(product)
        return event, verdicts

    def _meaning(self, name: str) -> str:
        key = fold(name)
        stated, known = self._stated.get(key), self._meanings.get(key)
        # A type that the user has added outranks our guess at what the word means.
        if known and (not stated or not self._layout.by_user):
            return known
        return stated or self._stated.get("*", name)

    def _with_types(self, frame: pl.DataFrame) -> pl.DataFrame:
        meanings = {name: self._meaning(name) for name in frame["type"].drop_nulls().unique()}
        reasons = {
            name: f"{repr(name) if quotable(name) else 'the type'} is no engagement"
            for name, kind in meanings.items()
            if kind in (SKIP, LOGIN)
        }
        kind, skip = pl.col("type"), pl.col("skip")
        frame = frame.with_columns(
            kind.replace(meanings),
            skip.fill_null(kind.replace_strict(reasons, default=None, return_dtype=pl.String)),
        )
        # A message that is skipped counts once, however many lines it has.
        frame = frame.filter(skip.is_null() | (pl.col("line").fill_null(0) == 0))
        if LOGIN not in meanings.values():
            return frame
        # A login is counted as skipped, and leaves a merge beside it.
        is_login = (kind == LOGIN) & (pl.col("user") != pl.col("visitor"))
        copies = frame.select(1 + is_login.fill_null(False).cast(pl.Int64)).to_series().to_numpy()
        rows = np.arange(len(frame)).repeat(copies)
        is_copy = pl.Series(np.r_[False, rows[1:] == rows[:-1]])
        return frame[rows].with_columns(
            type=pl.when(is_copy).then(pl.lit(MERGE)).otherwise(kind),
            skip=pl.when(~is_copy).then(skip),
            login=is_copy,
        )

    def _read_figures(self, event: Columns, verdicts: Verdicts) -> None:
        positions = event["position"]
        if "time" in event:
            event["time"] = self._spelling.times(event["time"], positions, self._layout.date_order)
        for name in NUMBER_FIELDS:
            if name in event:
                column = self._spelling.numbers(event[name], positions)
                event[name] = cells.numbers(column, name, 1e300, verdicts)
        for total, unit in (("total", "price"), ("total_discount", "discount")):
            if total in event:
                count = event["quantity"].fill_null(1).replace(0, 1) if "quantity" in event else 1
                each = (event[total] / count).round(6).abs()
                event[unit] = event[unit].fill_null(each) if unit in event else each

    def _identify(self, event: Columns, verdicts: Verdicts) -> None:
        """Say who each row is about: a customer, a visitor, or a guest who is their own order."""
        for name in ("id", "user", "item", "order"):
            if name in event:
                reject_rounded(event[name], name, verdicts)
        if self._layout.columns.get("person"):  # a sheet's Customer column may hold names
            event["user"] = without_names(event["user"], self._secret)
        if "person" in event:
            event["user"] = event["user"].fill_null(pseudonyms(event["person"], self._secret))
        frame = pl.DataFrame(event)
        user, visitor, kind = pl.col("user"), pl.col("visitor"), pl.col("type")
        basket = pl.col("order")
        if (event["user"].is_null() & event["visitor"].is_null() & event["order"].is_null()).any():
            basket = basket.fill_null(_lone_baskets(frame))
        guest = pl.when(kind.is_in(["purchase", "return"])).then("guest:" + basket)
        is_merge = (kind == MERGE) & visitor.is_not_null()
        given = {
            name: pl.col(name) if name in event else pl.lit(None) for name in ("into", "login")
        }
        columns = {
            "user": pl.when(is_merge).then(visitor).otherwise(pl.coalesce(user, visitor, guest)),
            "into": pl.when(is_merge).then(user).otherwise(given["into"]),
        }
        if "anonymous" not in event:
            columns["anonymous"] = pl.when(user.is_null() | given["login"]).then(True)
        if "id" in event:
            line = pl.format("{}:{}", "id", "line")
            columns["id"] = pl.when(pl.col("line") > 0).then(line).otherwise("id")
        event |= frame.select(**columns).to_dict()

    def _screen(self, event: Columns, verdicts: Verdicts) -> None:
        if self._layout.each:
            unnamed = event["item"].is_null() & event["brand"].is_null()
            refund = (event["type"] == "return").fill_null(False) & event["order"].is_not_null()
            whole = unnamed & refund & event["position"].is_unique()
            if self._sees_orders:
                event["item"] = event["item"].set(whole, refunds.WHOLE_ORDER)
            else:
                verdicts.skip(whole, refunds.NOT_IN_A_MESSAGE)
        if "quantity" in event:
            is_purchase = event["type"] == "purchase"
            verdicts.skip((event["quantity"] == 0) & is_purchase, "quantity is 0")


def _lone_baskets(frame: pl.DataFrame) -> pl.Series:
    """A name for a guest's row that has no order, the same in every export."""
    parts = [frame["item"].fill_null(frame["brand"]).fill_null("")]
    if "time" in frame:
        parts.append(microseconds(frame["time"], None).cast(pl.String).fill_null(""))
    return hashes(pl.select(pl.concat_str(parts, separator="\x1f")).to_series()).cast(pl.String)


def handle(title: pl.Series) -> pl.Series:
    """A product's id from its title, made as Shopify makes a handle."""
    words = title.str.to_lowercase().str.replace_all("['\u2019\"]", "")
    return words.str.replace_all(r"[^\p{L}\p{N}]+", "-").str.strip_chars("-")
