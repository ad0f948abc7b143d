"""JSON files: one record a line, an array of any length, or objects one after another."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice
from typing import IO, Any

from tradewind import limits
from tradewind.errors import InputError
from tradewind.streams import messages
from tradewind.streams.rows import Rows, fold

_BATCH_RECORDS = 20_000
_BLOCK = 2**20
_between = re.compile(r"[\s,\[\]]*").match
# What an API's reply opens with, up to its list of records: {"count": 2, "events": [{
_envelope = re.compile(
    r'\s*\{(?:\s*"[^"]*"\s*:\s*(?:"[^"]*"|[\w.+-]+|\{[^{}]*\})\s*,)*\s*"[^"]*"\s*:\s*\[(?=\s*\{)'
).match


def is_json(start: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[\]{])', start) or _has_lines(start))


def _has_lines(start: str) -> bool:
    return len(re.findall(r'(?m)^\{ ?".*\} *$', start)) > 1 and not start.lstrip().startswith("[")


def read(
    text: IO[str], start: str, known: Collection[str], facts: dict[str, Any]
) -> Iterator[Rows]:
    first = 1
    if _has_lines(start) or re.match(r"\s*\{.*\} *\n\s*\S", start):
        facts["format"] = "JSON Lines"
        lines = iter(partial(text.readline, limits.MAX_BODY_BYTES + 1), "")
        while batch := list(islice(lines, _BATCH_RECORDS)):
            yield messages.from_texts(
                (at, line.encode()) for at, line in enumerate(batch, first) if line.strip()
            )
            first += len(batch)
        return
    facts["format"] = "JSON"
    opening = _envelope(start)
    keys = re.findall(r'"([^"]*)"\s*:', opening[0])[:-1] if opening else []
    if opening and sum(fold(key) in known for key in keys) < 2:
        text.read(opening.end())
        values = _values(text, closing="]")
    else:
        values = _values(text, closing="")
    for value in values:
        yield Rows.numbered(list(chain([value], islice(values, _BATCH_RECORDS - 1))), first)
        first += _BATCH_RECORDS
    if first == 1:
        yield Rows.numbered([])


def _values(text: IO[str], closing: str) -> Iterator[Any]:
    """The values at the top of a document, or up to the `closing` bracket of an envelope."""
    decode = json.JSONDecoder().raw_decode
    buffer, at, count, depth = "", 0, 0, 0
    while True:
        gap: Any = _between(buffer, at)
        at = gap.end()
        if closing and closing in gap[0]:
            return
        depth += gap[0].count("[") - gap[0].count("]")
        try:
            value, at = decode(buffer, at)
        except RecursionError:
            raise InputError(f"Record {count + 1} is nested too deeply.") from None
        except ValueError:
            buffer, at = buffer[at:], 0
            more = text.read(max(_BLOCK, len(buffer)))
            if not (more or buffer or depth or closing):
                return
            if not more or len(buffer) > limits.MAX_BODY_BYTES:
                raise InputError(
                    f"The file is not valid JSON from record {count + 1} on; it may be cut short."
                ) from None
            buffer += more
        else:
            count += 1
            yield value
