"""Layouts say where each field of an event is. Ours and users' mappings share one format."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from tradewind.errors import InputError
from tradewind.streams.rows import fold
from tradewind.streams.schema import EVENT_SCHEMA

EACH = "each."
ITEM_DETAILS = ("title", "category", "product")
FIELDS = (*EVENT_SCHEMA, *ITEM_DETAILS, "visitor", "person", "total", "total_discount")
_IN_ORDER_OF_TRIAL = ("own", "shopify", "woocommerce", "ga4", "segment", "rees46", "personalize")


class Layout(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str = "mapping"
    extends: str | None = None
    recognise: list[list[str]] = []  # a file has this layout if it has every column of one list
    message_keys: list[str] = []  # a message has this layout if it has one of these
    each: str | None = None  # the list, or the numbered columns, of a row's order lines
    columns: dict[str, list[str]] = {}  # field: its sources, of which the first filled one counts
    values: dict[str, str] = {}  # field: what it is where the source has none
    types: dict[str, str] = {}
    missing: dict[str, list[str]] = {}  # field, or "all": the words that stand for no value
    skip: dict[str, list[str]] = {}  # column: the values that mark a row as no engagement
    refunded: dict[str, list[str]] = {}  # column: the values that mark a purchase as returned
    dotted_ids: Literal["text", "numbers"] | None = None  # what an id such as 25.671 is
    date_order: Literal["dmy", "mdy"] | None = None  # where the file does not settle it
    fill_orders: bool = False  # an order's later rows leave its own fields empty
    variant_names: str | None = None  # a pattern that finds the product in a variant's title
    by_user: bool = False
    exact: bool = False  # nothing is inferred: no guests, no stand-ins for a missing value

    def over(self, base: Layout) -> Layout:
        """This layout, with whatever it leaves unsaid taken from another."""
        said = {
            name: getattr(base, name) | value if isinstance(value, dict) else value
            for name, value in msgspec.structs.asdict(self).items()
            if value or isinstance(value, dict)
        }
        return replace(base, **said)


def _declared(content: Mapping[str, Any]) -> Layout:
    listed = {
        part: {key: [v] if isinstance(v, str) else v for key, v in content[part].items()}
        for part in ("columns", "missing", "skip", "refunded")
        if isinstance(content.get(part), Mapping)
    }
    return msgspec.convert({**content, **listed}, Layout)


@cache
def built_in(name: str) -> Layout:
    layout = _declared(tomllib.loads((files(__name__) / f"{name}.toml").read_text("utf-8")))
    if layout.extends:
        layout = layout.over(built_in(layout.extends))
    return (
        replace(layout, missing={}, skip={}, refunded={}, types={}, fill_orders=False)
        if layout.exact
        else layout
    )


def load_mapping(mapping: str | Path | Mapping[str, Any] | None) -> Layout | None:
    if mapping is None:
        return None
    try:
        if not isinstance(mapping, Mapping):
            text = Path(mapping).read_text("utf-8-sig")
            mapping = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
        layout = _declared(mapping)
    except (OSError, ValueError) as error:
        raise InputError(f"The mapping cannot be used: {error}.") from None
    if strange := sorted({*layout.columns, *layout.values} - set(FIELDS)):
        raise InputError(
            f"The mapping names {', '.join(strange)}, but the fields are: {', '.join(FIELDS)}. "
            'Write field = "your column".'
        )
    if layout.extends not in (None, "sheet", *_IN_ORDER_OF_TRIAL):
        raise InputError(f"A mapping can extend: sheet, {', '.join(_IN_ORDER_OF_TRIAL)}.")
    return replace(layout, by_user=True)


def known_names(mapping: Layout | None) -> set[str]:
    """Every column name that means something, folded."""
    layouts = [built_in(name) for name in ("sheet", "shopify", "woocommerce")]
    layouts += [mapping] if mapping else []
    return {fold(name) for one in layouts for names in one.columns.values() for name in names}


def has(names: Collection[str], source: str) -> bool:
    """Whether a source, which may be a path, starts at one of these folded names."""
    return source.startswith(EACH) or bool({fold(source), fold(source.split(".")[0])} & {*names})


def applies(mapping: Layout, names: Collection[str]) -> bool:
    """Whether a table has the columns in which a mapping finds the main fields."""
    wanted = [mapping.columns.get(field) for field in ("user", "item", "type", "time")]
    wanted.append([mapping.each] if mapping.each and "*" not in mapping.each else None)
    return all(any(has(names, source) for source in sources) for sources in wanted if sources)


def for_table(columns: Collection[str], mapping: Layout | None) -> Layout:
    names = set(map(fold, columns))
    recognised = (
        layout
        for layout in map(built_in, _IN_ORDER_OF_TRIAL)
        if any(names.issuperset(map(fold, needed)) for needed in layout.recognise)
    )
    return _with(mapping, next(recognised, built_in("sheet")))


def for_message(keys: Collection[str], mapping: Layout | None) -> Layout | None:
    """The layout of a message with these keys, or None for an event in Tradewind's own."""
    names = set(map(fold, keys))
    base = None
    if "user" not in keys:
        layouts = map(built_in, _IN_ORDER_OF_TRIAL)
        base = next((one for one in layouts if any(key in keys for key in one.message_keys)), None)
    if mapping is None:
        return base
    # Tradewind's own events, erasures among them, keep working beside mapped ones.
    columns = {
        field: sources
        for field, sources in mapping.columns.items()
        if not sources or any(has(names, source) for source in sources)
    }
    if "user" in keys and "type" in keys and not has(names, mapping.each or ""):
        mapping = replace(mapping, each=None, extends=None)
        columns = {f: s for f, s in columns.items() if not any(x.startswith(EACH) for x in s)}
        rules = mapping.types, mapping.skip, mapping.refunded, mapping.values, mapping.missing
        if not (columns or any(rules)):
            return None
    own = Layout(columns={name: [name] for name in EVENT_SCHEMA}, exact="user" in keys)
    return _with(replace(mapping, columns=columns), base or own)


def _with(mapping: Layout | None, base: Layout) -> Layout:
    if mapping is None:
        return base
    base = built_in(mapping.extends) if mapping.extends else base
    # A column that the user gave to one field, or a field given a value, is not guessed at.
    taken = {fold(source) for sources in mapping.columns.values() for source in sources}
    columns = {
        field: [s for s in sources if fold(s) not in taken or field in ITEM_DETAILS]
        for field, sources in base.columns.items()
        if field not in mapping.values
    }
    layout = mapping.over(replace(base, columns=columns))
    return replace(layout, name=f"{base.name} with a mapping") if not mapping.columns else layout
