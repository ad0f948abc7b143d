"""JSON messages as rows. A message that cannot be decoded spoils no other."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress
from typing import Any

import msgspec
import numpy as np
import polars as pl

from tradewind import limits
from tradewind.errors import InputError
from tradewind.streams import cells
from tradewind.streams.checks import NUMBER_LIMITS, Columns
from tradewind.streams.rows import Rows
from tradewind.streams.schema import EVENT_SCHEMA, Problem

_Event: Any = msgspec.defstruct("Event", [(name, Any, None) for name in EVENT_SCHEMA], gc=False)
_decode_events = msgspec.json.Decoder(_Event | list[_Event]).decode
_decode_any = msgspec.json.Decoder().decode
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_STRINGS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
_SHALLOW = 2 * limits.MAX_NESTING  # a shorter text cannot be nested too deeply


class OverLimitError(InputError):
    """A message is past one of the stated limits."""


def decode(text: bytes) -> list[Any]:
    """The records in a message: itself, or the members of an array or of a Segment batch."""
    if len(text) > _SHALLOW and (fault := _past_limits(text)):
        raise OverLimitError(fault)
    try:
        try:
            value = _decode_any(text)
        except ValueError:
            # Python's own writer emits NaN, which must cost only the event that holds it.
            value = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("the record is not valid JSON") from None
    if isinstance(value, dict) and "type" not in value and isinstance(value.get("batch"), list):
        value = value["batch"]
    return _within_batch_limit(value) if isinstance(value, list) else [value]


def _within_batch_limit(records: list[Any]) -> list[Any]:
    if len(records) > limits.MAX_BATCH:
        raise OverLimitError(f"the batch is over the limit of {limits.MAX_BATCH:,} records")
    return records


def _past_limits(text: bytes) -> str | None:
    if len(text) > limits.MAX_BODY_BYTES:
        return f"the message is over the limit of {limits.MAX_BODY_BYTES // 2**20} MiB"
    # Brackets in text do not count, but finding that text is slow, so it comes second.
    if _too_deep(text) and _too_deep(_STRINGS.sub(b"", text)):
        return f"the record is over the limit of {limits.MAX_NESTING} levels of nesting"
    return None


def _too_deep(text: bytes) -> bool:
    steps = text.translate(_STEPS, _NOT_BRACKETS)
    if len(steps) <= limits.MAX_NESTING:
        return False
    return bool(np.frombuffer(steps, np.int8).cumsum(dtype=np.int32).max() > limits.MAX_NESTING)


def from_body(body: bytes) -> Rows:
    """An object, an array or lines."""
    try:
        return Rows.numbered(decode(body))
    except InputError as error:
        lines = list(filter(bytes.strip, body.splitlines()))
        is_lines = not lines or any(re.match(rb"\{.*\}\s*$", line) for line in lines[:100])
        if len(body) > limits.MAX_BODY_BYTES or not is_lines:
            if isinstance(error, OverLimitError):
                raise
            return Rows([], pl.Series(dtype=pl.Int64), [Problem(0, str(error))])
    return from_texts(enumerate(_within_batch_limit(lines)))


def from_texts(texts: Iterable[tuple[int, bytes | None]]) -> Rows:
    values, positions, problems = [], [], []
    for position, text in texts:
        try:
            records = decode(text or b"")
        except InputError as error:
            problems.append(Problem(position, str(error)))
        else:
            values += records
            positions += [position] * len(records)
    rows = Rows.of_objects(values, pl.Series(positions, dtype=pl.Int64))
    rows.problems += problems
    return rows


def split_fetch(values: Sequence[bytes | None]) -> tuple[Columns, pl.Series, list[int]]:
    """Decode the values that hold only Tradewind's own events, with no dict in between.

    Returns their columns, the value that each row came in, and the values left to be read.
    """
    texts: Sequence[Any] = values if all(values) else [value or b"" for value in values]
    if max(map(len, texts), default=0) > _SHALLOW:
        texts = [b"" if len(text) > _SHALLOW and _past_limits(text) else text for text in texts]
    decoded: list[Any] = []
    remaining = iter(texts)
    while len(decoded) < len(texts):
        try:
            decoded.extend(map(_decode_events, remaining))  # keeps what came before an error
        except (ValueError, RecursionError):
            decoded.append(_Event())
    positions = np.arange(len(decoded), dtype=np.int64)
    if list in set(map(type, decoded)):
        groups = [value if type(value) is list else [value] for value in decoded]
        groups = [group if len(group) <= limits.MAX_BATCH else [_Event()] for group in groups]
        positions = positions.repeat(list(map(len, groups)))
        decoded = list(chain.from_iterable(groups))

    others: list[int] = []
    columns = _columns(decoded)
    if decoded and ("user" not in columns or columns["user"].has_nulls()):
        others = np.unique(positions[[event.user is None for event in decoded]]).tolist()
        own = ~np.isin(positions, others)
        columns, positions = _columns(compress(decoded, own)), positions[own]
    return columns, pl.Series(positions), others


def _columns(events: Iterable[Any]) -> Columns:
    flat = list(chain.from_iterable(map(msgspec.structs.astuple, events)))
    fields = {name: flat[at :: len(EVENT_SCHEMA)] for at, name in enumerate(EVENT_SCHEMA)}
    return {
        name: column(name, values)
        for name, values in fields.items()
        if values and (values[0] is not None or values.count(None) < len(values))
    }


def event_columns(objects: Sequence[Mapping[str, Any]]) -> Columns:
    present = set().union(*objects)
    return {
        name: column(name, [event.get(name) for event in objects])
        for name in EVENT_SCHEMA
        if name in present
    }


def column(name: str, values: Sequence[Any]) -> pl.Series:
    if name in NUMBER_LIMITS:
        return cells.number_column(values)
    return cells.text_column(values, flags=name == "anonymous")
