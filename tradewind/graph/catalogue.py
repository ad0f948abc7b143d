"""Items, brands, regions and event types: their numbers and what is known about them.

Numbers depend only on the order of the calls that change the catalogue, so processes that make
the same calls agree on every number.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from tradewind.graph.batch import MAX_KINDS, WEIGHTS
from tradewind.graph.kernel import grown
from tradewind.graph.traits import ITEM_FIELDS, ITEM_TRAITS, item_traits
from tradewind.graph.vocabulary import ABSENT, UNKNOWN, Vocabulary
from tradewind.store.state import State

# An item's standing. Only what is ON_SALE is recommended as an item.
ON_SALE, UNAVAILABLE, BRAND_ITSELF, FOLDED = range(4)

_VOCABULARIES = ("items", "brands", "categories", "regions", "kinds", "trait_names")
_ITEM_ARRAYS = {"brand_of": ABSENT, "category_of": ABSENT, "price": 0, "standing": 0, "traits": 0}
_SET_BY_FIRST_VARIANT = ("brand", "category", "price")
_NO_DETAILS = msgspec.msgpack.encode({})


class Lookup(NamedTuple):
    """Events' names as numbers. They are usable only when there is no news."""

    item: np.ndarray
    kind: np.ndarray
    region: np.ndarray
    news: State | None  # what `Catalogue.note` must be told first


@dataclass
class Change:
    """Which items that were already known a catalogue update gave another meaning."""

    rebranded: list[int]
    folded: dict[int, int]  # a former item, and the product of which it is now a variant


class Catalogue:
    def __init__(self, weights: Mapping[str, float] = WEIGHTS, by_category: bool = False) -> None:
        """With `by_category`, the market maps categories, so it is those that rebrand an item."""
        self._by_category = by_category
        self.items, self.brands, self.categories = Vocabulary(), Vocabulary(), Vocabulary()
        self.regions, self.kinds = Vocabulary(), Vocabulary(WEIGHTS)
        self.trait_names = Vocabulary([""])  # trait 0 is padding
        self.brand_of = np.zeros(0, np.int32)
        self.category_of = np.zeros(0, np.int32)
        self.price = np.zeros(0, np.float64)  # 0 where the catalogue has none
        self.standing = np.zeros(0, np.uint8)
        self.traits = np.zeros((0, ITEM_TRAITS), np.int32)
        self.item_for_brand = np.zeros(0, np.int32)  # takes the events that name no item
        self.revision = 0  # counts changes
        self.redescribed: set[int] = set()  # items whose traits changed; the reader empties it
        self._weights = weights
        self.kind_weights = self._weigh_kinds()
        self._details: list[bytes] = []  # packed, because a dict an item is several times larger
        self._brand_details: dict[str, dict[str, Any]] = {}
        self._extra_columns: list[str] = []
        self._variants: dict[str, dict[str, bool]] = {}  # product: {variant: is it available?}

    def details(self, item: int) -> dict[str, Any]:
        """The item's catalogue row."""
        return msgspec.msgpack.decode(self._details[item])

    def title(self, item: int) -> str:
        if self.standing[item] == BRAND_ITSELF:
            return self.brand_name(int(self.brand_of[item]))
        return self.details(item).get("title") or self.items.names[item]

    def brand_details(self, brand: int) -> dict[str, Any]:
        return self._brand_details.get(self.brands.names[brand], {})

    def brand_name(self, brand: int) -> str:
        """What to call a brand in a sentence."""
        return self.brand_details(brand).get("name") or self.brands.names[brand]

    def count_items(self) -> int:
        return int((self.standing[: len(self.items)] <= UNAVAILABLE).sum())

    def look_up(self, events: pl.DataFrame) -> Lookup:
        item, kind, region = (
            _find_column(vocabulary, events.get_column(column))
            for vocabulary, column in (
                (self.items, "item"),
                (self.kinds, "type"),
                (self.regions, "region"),
            )
        )
        brands = events.get_column("brand")
        if len(itself := np.flatnonzero(item == ABSENT)):
            brand = _find_column(self.brands, brands[itself])
            item[itself[brand >= 0]] = self.item_for_brand[brand[brand >= 0]]
        unheard = item < 0
        if brands.null_count() < len(brands):
            branded = ~unheard & brands.is_not_null().to_numpy()
            unheard[branded] = self.brand_of[item[branded]] == ABSENT
        unheard |= (kind == UNKNOWN) | (region == UNKNOWN)
        news = None
        if unheard.any():
            rows = events[np.flatnonzero(unheard)]
            columns = (rows[name].to_list() for name in ("item", "brand", "type", "region"))
            news = {"seen": list(dict.fromkeys(zip(*columns, strict=True)))}
        return Lookup(item, kind.astype(np.uint8), region, news)

    def note(self, news: State) -> Change:
        """Learn the names in events. An event's brand counts only where the item has none."""
        change, known = Change([], {}), len(self.items)
        for name, brand, kind, region in news["seen"]:
            self.kinds.add(kind)
            self.regions.add(region)
            if name is None:
                self._add_brand_itself(brand)
                continue
            item = self._add_item(name)
            if brand is not None and self.brand_of[item] == ABSENT:
                self._describe(item, {"brand": brand})
                if item < known:
                    change.rebranded.append(item)
        self.kind_weights = self._weigh_kinds()
        self.revision += 1
        return change

    def put_items(self, rows: Iterable[Mapping[str, Any]], overwrite: bool = True) -> Change:
        """Insert or update. A field that a row leaves out, or null, keeps its value."""
        change, known = Change([], {}), len(self.items)
        for row in rows:
            fields = {name: value for name, value in row.items() if value is not None}
            name, product = fields.pop("item"), fields.pop("product", None)
            # A product that was only guessed never overrides one that was stated.
            if product not in (None, name) and (overwrite or not self._is_described(name)):
                self._fold(name, product, change)
            item = self._add_item(name)
            variants = self._variants.get(self.items.names[item], {})
            if name in variants:
                variants[name] = fields.get("available", variants[name])
                # A variant fills gaps in its product's row, which is on sale while any variant is.
                leads = overwrite and name == next(iter(variants))
                stated = {
                    key: fields[key] for key in _SET_BY_FIRST_VARIANT if leads and key in fields
                }
                fields |= self.details(item) | stated | {"available": any(variants.values())}
            elif not overwrite:
                fields |= self.details(item)
            mapped_as = self.category_of if self._by_category else self.brand_of
            before = mapped_as[item]
            self._describe(item, fields)
            if item < known and mapped_as[item] != before:
                change.rebranded.append(item)
        self.revision += 1
        return change

    def put_brands(self, rows: Iterable[Mapping[str, Any]]) -> None:
        for row in rows:
            fields = {name: value for name, value in row.items() if value is not None}
            brand = self._add_brand(name := fields.pop("brand"))
            self._brand_details[name] = self.brand_details(brand) | fields
            if (item := int(self.item_for_brand[brand])) >= 0:
                self._describe(item, {"category": self._brand_details[name].get("category")})
        self.revision += 1

    def state(self) -> State:
        items = len(self.items)
        return {
            **{name: getattr(self, name).names for name in _VOCABULARIES},
            **{name: getattr(self, name)[:items] for name in _ITEM_ARRAYS},
            "item_for_brand": self.item_for_brand[: len(self.brands)],
            "details": self._details,
            "brand_details": self._brand_details,
            "extra_columns": self._extra_columns,
            "variants": self._variants,
        }

    def restore(self, state: State) -> None:
        for name in _VOCABULARIES:
            setattr(self, name, Vocabulary(state[name]))
        for name in (*_ITEM_ARRAYS, "item_for_brand"):
            setattr(self, name, state[name])
        self._details, self._brand_details = state["details"], state["brand_details"]
        self._extra_columns, self._variants = state["extra_columns"], state["variants"]
        findable = np.flatnonzero(self.standing <= UNAVAILABLE).tolist()
        self.items.numbers = {None: ABSENT} | {self.items.names[item]: item for item in findable}
        for product, variants in self._variants.items():
            self.items.numbers |= dict.fromkeys(variants, self.items.find(product))
        self.kind_weights = self._weigh_kinds()
        self.revision += 1

    def _is_described(self, name: str) -> bool:
        item = self.items.find(name)
        return item >= 0 and (self.items.names[item] != name or "title" in self.details(item))

    def _weigh_kinds(self) -> np.ndarray:
        weights = np.zeros(MAX_KINDS, np.float32)
        # A type that has left the settings still has events in the log; it counts as a view.
        given = {**WEIGHTS, **self._weights, "return": 0.0}
        weights[: len(self.kinds)] = [given.get(kind, WEIGHTS["view"]) for kind in self.kinds.names]
        return weights

    def _make_room(self) -> None:
        """Arrays grow before a name is added, so that other threads never index past them."""
        if len(self.items) == len(self.standing):
            for name, fill in _ITEM_ARRAYS.items():
                setattr(self, name, grown(getattr(self, name), len(self.items) + 64, fill))
        self._details.append(_NO_DETAILS)

    def _add_item(self, name: str) -> int:
        if self.items.find(name) == UNKNOWN:
            self._make_room()
        return self.items.add(name)

    def _add_brand(self, name: str) -> int:
        self.item_for_brand = grown(self.item_for_brand, len(self.brands) + 1, ABSENT)
        return self.brands.add(name)

    def _add_brand_itself(self, name: str) -> None:
        brand = self._add_brand(name)
        if self.item_for_brand[brand] == ABSENT:
            self._make_room()
            item = self.item_for_brand[brand] = self.items.add_unfindable(name)
            self.standing[item] = BRAND_ITSELF
            category = self.brand_details(brand).get("category")
            self._describe(item, {"brand": name, "category": category})

    def _fold(self, variant: str, product: str, change: Change) -> None:
        former, item = self.items.find(variant), self._add_item(product)
        if former == item:
            return
        product = self.items.names[item]
        moved = {variant: True}
        if former >= 0 and self.items.names[former] == variant:
            self.standing[former] = FOLDED
            change.folded[former] = item
            moved |= self._variants.pop(variant, {})
        elif former >= 0:
            del self._variants[self.items.names[former]][variant]
        self._variants.setdefault(product, {}).update(moved)
        self.items.numbers |= dict.fromkeys(moved, item)

    def _describe(self, item: int, fields: Mapping[str, Any]) -> None:
        row = {**self.details(item), **fields}
        self._details[item] = msgspec.msgpack.encode(row)
        self._extra_columns += [
            name for name in fields if name not in ITEM_FIELDS and name not in self._extra_columns
        ]
        if brand := row.get("brand"):
            self.brand_of[item] = self._add_brand(brand)
        self.category_of[item] = self.categories.add(row.get("category"))
        self.price[item] = row.get("price", 0.0)
        if self.standing[item] <= UNAVAILABLE:
            self.standing[item] = ON_SALE if row.get("available", True) else UNAVAILABLE
        labels = item_traits(row, self._extra_columns)
        traits = [self.trait_names.add(label or "") for label in labels]
        traits += [0] * (ITEM_TRAITS - len(traits))
        if self.traits[item].tolist() != traits:
            self.traits[item] = traits
            self.redescribed.add(item)


def _find_column(vocabulary: Vocabulary, column: pl.Series) -> np.ndarray:
    if column.null_count() == len(column):
        return np.full(len(column), ABSENT, np.int32)
    return vocabulary.find_all(column.to_list())
