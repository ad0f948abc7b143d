"""JSON messages and dicts as columns. A message that cannot be decoded spoils no other."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import polars as pl

from tradewind import limits
from tradewind.errors import InputError
from tradewind.streams import cells
from tradewind.streams.checks import NUMBER_LIMITS
from tradewind.streams.schema import EVENT_SCHEMA, Problem

_decode = msgspec.json.Decoder().decode


@dataclass
class Messages:
    """Decoded objects, each with the position of what it came in."""

    objects: list[Any] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def add(self, value: Any, position: int) -> None:
        if isinstance(value, Mapping):
            self.objects.append(value)
            self.positions.append(position)
        else:
            self.problems.append(Problem(position, "the record is not an object"))

    def add_json(self, text: bytes | None, position: int) -> None:
        """Add one object, or an array of them."""
        try:
            value = decode(text or b"")
        except InputError as error:
            self.problems.append(Problem(position, str(error)))
            return
        for element in value if isinstance(value, list) else [value]:
            self.add(element, position)


def decode(text: bytes) -> Any:
    try:
        try:
            return _decode(text)
        except ValueError:
            # Python's own writer emits NaN, which must cost only the event that holds it.
            return json.loads(text)
    except RecursionError:
        raise InputError("the record is nested too deeply") from None
    except ValueError:
        raise InputError("the record is not valid JSON") from None


def from_values(values: Sequence[Any], first: int = 0) -> Messages:
    if set(map(type, values)) <= {dict}:
        return Messages(list(values), list(range(first, first + len(values))))
    messages = Messages()
    for position, value in enumerate(values, first):
        messages.add(value, position)
    return messages


def from_body(body: bytes) -> Messages:
    """An object, an array or lines."""
    try:
        value = decode(body)
    except InputError:
        lines = [line for line in body.splitlines() if line.strip()]
        _check_batch(lines)
        return from_records(lines)
    values = value if isinstance(value, list) else [value]
    _check_batch(values)
    return from_values(values)


def _check_batch(records: Sequence[Any]) -> None:
    if len(records) > limits.MAX_BATCH:
        raise InputError(f"The batch is over the limit of {limits.MAX_BATCH:,} records.")


def from_records(values: Sequence[bytes | None]) -> Messages:
    messages = Messages()
    for position, value in enumerate(values):
        messages.add_json(value, position)
    return messages


def event_columns(objects: Sequence[Mapping[str, Any]]) -> dict[str, pl.Series]:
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
