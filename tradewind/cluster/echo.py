"""Scores echo an e-mail address as it arrived. On its way there it travels sealed."""

from __future__ import annotations

import hmac

import polars as pl
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from tradewind.streams.identity import conceal_column


class Echoes:
    def __init__(self, hash_key: bytes) -> None:
        self._hash_key = hash_key
        self._cipher = AESSIV(hmac.digest(hash_key, b"echo", "sha512"))
        # Lets processes find out that their keys differ, and tells nothing of the key.
        self.key_check = hmac.digest(hash_key, b"check", "sha256")[:8].hex()

    def seal(self, name: str) -> bytes:
        return self._cipher.encrypt(name.encode(), None)

    def unseal(self, echo: bytes) -> str:
        return self._cipher.decrypt(echo, None).decode()

    def conceal(self, users: pl.Series) -> pl.Series:
        return conceal_column(users, self._hash_key)

    def hide_addresses(self, events: pl.DataFrame) -> pl.DataFrame:
        """Put `user` and `into` in their stored form, and add `echo` for the addresses."""
        sent, into = events.get_column("user"), events.get_column("into")
        users, intos = self.conceal(sent), self.conceal(into)
        if users is sent and intos is into:
            return events
        sealed = {name: self.seal(name) for name in sent.filter(sent != users).unique()}
        echo = pl.Series("echo", list(map(sealed.get, sent.to_list())), pl.Binary)
        return events.with_columns(users, intos, echo)


def is_concealed(user: str) -> bool:
    return user.startswith("email:") and len(user) == 38
