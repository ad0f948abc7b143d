"""What a shop allows on a list."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from tradewind.errors import InputError
from tradewind.graph.catalogue import BRAND_ITSELF, ON_SALE
from tradewind.graph.items import ItemGraph
from tradewind.graph.vocabulary import Vocabulary
from tradewind.limits import MAX_EXCLUDED, MAX_K

Names = str | int | Iterable[str | int]
_NONE = ()


class RuleOptions(TypedDict, total=False):
    exclude: Names
    category: Names
    brand: Names
    min_price: float | None
    max_price: float | None
    per_brand: int | None
    offset: int


@dataclass(slots=True)
class Rules:
    k: int = 10
    exclude: Names = _NONE
    category: Names = _NONE  # any of these
    brand: Names = _NONE
    min_price: float | None = None
    max_price: float | None = None
    per_brand: int | None = None  # the most from one brand, over all pages
    offset: int = 0

    def __post_init__(self) -> None:
        self.exclude = as_names(self.exclude, "exclude", MAX_EXCLUDED)
        self.category = as_names(self.category, "category", MAX_EXCLUDED)
        self.brand = as_names(self.brand, "brand", MAX_EXCLUDED)
        check_count("k", self.k, 1, MAX_K)
        check_count("offset", self.offset, 0, MAX_EXCLUDED)
        if self.per_brand is not None:
            check_count("per_brand", self.per_brand, 1, MAX_K)
        for price in (self.min_price, self.max_price):
            if price is not None and not (isinstance(price, int | float) and price >= 0):
                raise InputError("min_price and max_price must be numbers from 0 up.")

    @property
    def narrows(self) -> bool:
        """Whether only some of the catalogue qualifies."""
        priced = self.min_price is not None or self.max_price is not None
        return bool(priced or self.category or self.brand)

    def allowed(self, graph: ItemGraph, brands: bool) -> np.ndarray:
        """A flag for each item. Exclusions and the cap per brand are applied elsewhere."""
        catalogue, size = graph.catalogue, len(graph.catalogue.items)
        standing, brand_of = catalogue.standing[:size], catalogue.brand_of[:size]
        allowed = standing == ON_SALE
        if brands:
            allowed = (allowed & (brand_of >= 0)) | (standing == BRAND_ITSELF)
        if self.category:
            allowed &= flags(catalogue.categories, self.category)[catalogue.category_of[:size]]
        if self.brand:
            allowed &= flags(catalogue.brands, self.brand)[brand_of]
        if self.min_price is not None or self.max_price is not None:
            items = np.flatnonzero(allowed)
            # Compared as float32, in which the last price paid is kept, so that 9.99 <= 9.99.
            price = catalogue.price[items].astype(np.float32)
            price = np.where(price > 0, price, graph.counts.items["price"][items])
            high = np.inf if self.max_price is None else self.max_price
            low, high = np.clip([self.min_price or 0, high], 0, 1e30).astype(np.float32)
            allowed[items] = (price > 0) & (price >= low) & (price <= high)
        return allowed


def flags(vocabulary: Vocabulary, names: Names) -> np.ndarray:
    """A flag for each name in the vocabulary, and a last one, never set, for index -1."""
    chosen = np.zeros(len(vocabulary) + 1, bool)
    chosen[numbers(vocabulary, names)] = True
    return chosen


def numbers(vocabulary: Vocabulary, names: Names) -> np.ndarray:
    """The numbers of those of the checked names that are known."""
    assert isinstance(names, list)
    found = [number for name in names if (number := vocabulary.find(name)) >= 0]
    return np.array(found, np.int32)


def as_names(names: Names | None, what: str, limit: int) -> list[str]:
    """One id or several, as text."""
    if names is None or names is _NONE:
        return []
    listed: Sequence[str | int] = (
        [names] if isinstance(names, str | int | np.integer) else list(names)
    )
    if len(listed) > limit:
        raise InputError(f"{what} holds {len(listed):,} ids; the limit is {limit:,}.")
    return [str(name) for name in listed]


def check_count(name: str, value: int, least: int, most: int) -> None:
    if not (isinstance(value, int | np.integer) and least <= value <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}.")
