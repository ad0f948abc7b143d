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
# A comment or a code fence on a line of its own. No line of JSON starts like one.
_REMARK = re.compile(r"(?m)^[ \t]*(?://|#|```).*\n")
_between = re.compile(r"[\s,\[\]]*").match
# What an API's reply opens with, up to its list of records: {"count": 2, "events": [{
_envelope = re.compile(
    r'\s*\{(?:\s*"[^"]*"\s*:\s*(?:"[^"]*"|[\w.+-]+|\{[^{}]*\})\s*,)*\s*"[^"]*"\s*:\s*\[(?=\s*\{)'
).match


def is_json(start: str) -> bool:
    start = _REMARK.sub("", start)
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[\]{])', start) or _has_lines(start))


def _has_lines(start: str) -> bool:
    return len(re.findall(r'(?m)^\{ ?".*\},? *$', start)) > 1 and not start.lstrip().startswith("[")


def read(text: IO[str], known: Collection[str], facts: dict[str, Any]) -> Iterator[Rows]:
    first, start = 1, _REMARK.sub("", text.read(_BLOCK))
    if _has_lines(start) or re.match(r"\s*\{.*\},? *\n\s*\S", start):
        facts["format"] = "JSON Lines"
        text.seek(0)
        lines = iter(partial(text.readline, limits.MAX_BODY_BYTES + 1), "")
        while batch := list(islice(lines, _BATCH_RECORDS)):
            yield messages.from_texts(
                (at, record.encode())
                for at, line in enumerate(batch, first)
                if (record := line.rstrip(", \t\n"))
                and (record[0] == "{" or not _REMARK.match(record + "\n"))
            )
            first += len(batch)
        return
    facts["format"] = "JSON"
    opening = _envelope(start)
    keys = re.findall(r'"([^"]*)"\s*:', opening[0])[:-1] if opening else []
    if opening and sum(fold(key) in known for key in keys) < 2:
        values = _values(start[opening.end() :], text, closing="]")
    else:
        values = _values(start, text, closing="")
    for value in values:
        yield Rows.numbered(list(chain([value], islice(values, _BATCH_RECORDS - 1))), first)
        first += _BATCH_RECORDS
    if first == 1:
        yield Rows.numbered([])


def _values(buffer: str, text: IO[str], closing: str) -> Iterator[Any]:
    """The values at the top of a document, or up to the `closing` bracket of an envelope."""
    decode = json.JSONDecoder().raw_decode
    at = count = depth = 0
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
        except ValueError as error:
            more = text.read(max(_BLOCK, len(buffer) - at))
            if not (more or _REMARK.sub("", buffer[at:] + "\n").strip() or depth or closing):
                return
            if not more or len(buffer) - at > limits.MAX_BODY_BYTES:
                raise InputError(
                    f"The file is not valid JSON from record {count + 1} on: {_fault(error)}."
                ) from None
            buffer, at = _REMARK.sub("", buffer[at:] + more), 0
        else:
            count += 1
            yield value


def _fault(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "a number is too long"
    place = error.doc[max(error.pos - 80, 0) : error.pos + 80]
    if re.search(r",\s*[]}]", place):
        return "remove the comma before a closing bracket"
    if error.doc.startswith(("//", "/*"), error.pos):
        return "remove the comment"
    return f"{error.msg.removesuffix(' at').lower()}; it may be cut short"
