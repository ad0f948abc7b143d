"""Messages of any size on internal topics, in records that a default broker accepts."""

from __future__ import annotations

import secrets
import struct
from typing import Any

import cramjam

PART_BYTES = 900_000
ABANDONED_AFTER = 10_000  # records; the writer of a message this old died before its last part
_HEADER = struct.Struct("<8sII")  # the message's token, this part's index, the number of parts


def compress(data: bytes) -> bytes:
    return bytes(cramjam.zstd.compress(data, level=1))


def decompress(data: bytes) -> bytes:
    return bytes(cramjam.zstd.decompress(data))


def split(message: bytes) -> list[bytes]:
    token, starts = secrets.token_bytes(8), range(0, len(message), PART_BYTES)
    return [
        _HEADER.pack(token, index, len(starts)) + message[start : start + PART_BYTES]
        for index, start in enumerate(starts)
    ]


class Assembler:
    """Joins one partition's parts. A message counts at its last part, so it is all or nothing."""

    def __init__(self) -> None:
        self._begun: dict[bytes, tuple[int, list[bytes]]] = {}

    def add(self, offset: int, record: bytes) -> bytes | None:
        token, index, count = _HEADER.unpack_from(record)
        _, parts = self._begun.pop(token, (offset, []))
        if self._begun:
            oldest = offset - ABANDONED_AFTER
            self._begun = {key: begun for key, begun in self._begun.items() if begun[0] > oldest}
        if index != len(parts):
            return None
        parts.append(record[_HEADER.size :])
        if len(parts) == count:
            return b"".join(parts)
        self._begun[token] = offset, parts
        return None

    def state(self) -> dict[str, Any]:
        return {"begun": self._begun}

    def restore(self, state: dict[str, Any]) -> None:
        self._begun = state["begun"]
