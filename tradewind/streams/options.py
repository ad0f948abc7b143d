"""What a user can say about a file that does not speak for itself."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from tradewind.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    mapping: str | Path | Mapping[str, Any] | None = None  # a TOML or JSON file, or its content
    date_order: Literal["dmy", "mdy"] | None = None
    timezone: str | None = None  # of times that name none; UTC by default
    sheet: str | None = None  # a name, or a number from 1
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError("--date-order must be dmy or mdy.")
        if self.decimal not in (None, ".", ","):
            raise InputError("--decimal must be '.' or ','.")
        if self.timezone is not None:
            try:
                ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                raise InputError(
                    f"--timezone {self.timezone!r} is unknown. Use a name such as Europe/Paris."
                ) from None
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise InputError(f"--encoding {self.encoding!r} is unknown.") from None
