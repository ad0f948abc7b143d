"""Turns catalogue rows into traits: short labels that similar items, or users, share."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from xxhash import xxh3_64_intdigest

# An item's first traits are its facets, which each have a fixed place. Title words follow.
BRAND, CATEGORY, BRAND_IN_CATEGORY, TITLE_START, TITLE_END, EXTRA_1, EXTRA_2 = range(7)
FACETS = 7
FIRST_WORD = 10
ITEM_TRAITS = 16
USER_TRAITS = 8
USER_TRAIT_SLOTS = 2_048

ITEM_FIELDS = {"item", "brand", "category", "title", "price", "available", "url", "image"}
_WORD = re.compile(r"[^\W_]{2,}")


def item_traits(row: Mapping[str, Any], extra_columns: Sequence[str]) -> list[str | None]:
    """Up to ITEM_TRAITS labels, with None where the row says nothing."""
    brand, category, price = row.get("brand"), row.get("category"), row.get("price")
    words = _WORD.findall((row.get("title") or "").casefold())
    # A title names the thing at one end or the other, before any size or model number.
    name = list(takewhile(str.isalpha, words)) or words
    extras = [
        f"{column}={_level(row[column])}" if column in row else None for column in extra_columns
    ]
    return [
        brand and f"brand:{brand}",
        category and f"category:{category}",
        brand and category and f"brand:{brand}/{category}",
        f"start:{' '.join(name[:2])}" if name else None,
        f"end:{' '.join(name[-2:])}" if name else None,
        *(extras + [None] * 4)[:4],
        f"price:{_level(price)}" if price else None,
        *[f"word:{word}" for word in dict.fromkeys(words)][: ITEM_TRAITS - FIRST_WORD],
    ]


def user_trait(column: str, value: Any) -> int:
    """A hashed slot from 1 up, so that no value from a user's profile is kept in memory."""
    return 1 + xxh3_64_intdigest(f"{column}={_level(value)}".encode()) % (USER_TRAIT_SLOTS - 1)


def _level(value: Any) -> str:
    """Numbers fall into bands that widen with size, so that near values share a trait."""
    if isinstance(value, float):
        return str(round(math.copysign(2 * math.log2(1 + abs(value)), value)))
    return str(value)
