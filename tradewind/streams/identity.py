"""User ids in their stored form: an e-mail address is kept only as a keyed hash."""

from __future__ import annotations

import hmac
import re

import polars as pl

from tradewind.streams.cells import as_text, blank

EMAIL = r"^\s*[^@\s]+@[^@\s]+\.[^@\s]+\s*$"
_FULL_NAME = r"^\p{L}[\p{L}.'-]*(?:,? \p{L}[\p{L}.'-]*)+$"
_is_email = re.compile(EMAIL).match


def conceal(user: object, secret: bytes) -> str:
    text = user if isinstance(user, str) else as_text(user) or ""
    if "@" not in text or not _is_email(text):
        return text
    return "email:" + _keyed_hash(text, secret)


def _keyed_hash(text: str, secret: bytes) -> str:
    return hmac.digest(secret, text.strip().lower().encode(errors="replace"), "sha256")[:16].hex()


def pseudonyms(names: pl.Series, secret: bytes) -> pl.Series:
    """Ids for customers whom a sheet knows only by name."""
    hashed = {name: "name:" + _keyed_hash(name, secret) for name in names.drop_nulls().unique()}
    return names.replace_strict(hashed, default=None, return_dtype=pl.String)


def conceal_column(users: pl.Series, secret: bytes) -> pl.Series:
    """Conceal every address. A column that holds none is returned itself."""
    if users.null_count() == len(users):
        return users
    marked = users.str.contains("@", literal=True)
    if not marked.any():
        return users
    addresses = users.filter(marked).unique().to_list()
    return users.replace(addresses, [conceal(address, secret) for address in addresses])


def without_names(users: pl.Series, secret: bytes) -> pl.Series:
    """Replace the ids that are people's full names."""
    named = users.str.contains(_FULL_NAME)
    return pseudonyms(blank(users, ~named), secret).fill_null(users) if named.any() else users
