"""Routes. A handler's signature is its whole declaration: it parses requests and documents them.

A handler takes the `Api`, then optionally `params`, a `Params` struct, and `body`, which is the
request's `bytes` or the `Path` of an upload. It returns what is sent as JSON, or a `Document`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Annotated, Any, TypeVar, get_origin, get_type_hints

import msgspec

from tradewind.errors import InputError, TradewindError
from tradewind.limits import MAX_ID_BYTES, MAX_K

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_BYTES)]
Id = Name | int
Count = Annotated[int, msgspec.Meta(ge=1, le=MAX_K)]
Handler = TypeVar("Handler", bound=Callable[..., Any])


class Params(msgspec.Struct, forbid_unknown_fields=True):
    """From the query string, or the JSON body of a POST. A misspelt rule must not go unnoticed."""


@dataclass(frozen=True)
class Document:
    """A reply that is not JSON."""

    content: bytes
    content_type: str
    headers: dict[str, str] = field(default_factory=dict)


class RefusalError(TradewindError):
    """An error with an HTTP status of its own."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Access(Enum):
    OPEN = auto()
    PUBLISHABLE = auto()  # from an allowed origin; the secret key works too
    SECRET = auto()  # the key, or a dashboard's session
    KEY_ONLY = auto()


class Runs(Enum):
    """Where a server calls a handler."""

    LOOP = auto()  # for what takes microseconds
    READER = auto()
    WRITER = auto()  # apart from readers, who would otherwise queue behind a long import


class Route:
    def __init__(
        self, path: str, handler: Callable[..., Any], access: Access, runs: Runs, per_user: bool
    ) -> None:
        self.path, self.handler, self.access, self.runs = path, handler, access, runs
        self.per_user = per_user  # answered by the worker that holds `params.user`
        self.awaited = inspect.iscoroutinefunction(handler)
        hints = get_type_hints(handler)
        self.params: type[Params] | None = hints.get("params")
        self.body: type | None = hints.get("body")
        self.reply: Any = hints["return"]
        fields = msgspec.structs.fields(self.params) if self.params else ()
        self._repeatable = {f.encode_name for f in fields if get_origin(f.type) is list}

    def parse(self, query: Iterable[tuple[str, str]], document: bytes = b"") -> Any:
        """The route's `params`. An empty or null value is an absent one."""
        values: dict[str, Any] = {}
        for name, value in query:
            if not value or name == "_":  # which scripts add to defeat caches
                continue
            if name in self._repeatable:
                values.setdefault(name, []).append(value)
            elif values.setdefault(name, value) != value:
                raise InputError(f"{name} is given twice, with different values.")
        try:
            if document:
                given = msgspec.json.decode(document, type=dict[str, Any])
                values |= {name: value for name, value in given.items() if value not in (None, "")}
            return msgspec.convert(values, self.params, strict=False)
        except msgspec.ValidationError as error:
            fault, _, place = str(error).replace("`", "").partition(" - at $.")
            fault = fault.removeprefix("Object ").replace("contains unknown", "unknown")
            raise InputError(
                f"Bad {place or 'request'}: {fault[0].lower()}{fault[1:200]}."
            ) from None
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise InputError("The request is not valid JSON in UTF-8.") from None

    def arguments(self, params: Any, body: Any) -> list[Any]:
        return [params] * bool(self.params) + [body] * bool(self.body)


ROUTES: dict[tuple[str, str], Route] = {}  # by method and path


def route(
    methods: str,
    path: str,
    *,
    access: Access = Access.SECRET,
    runs: Runs = Runs.READER,
    per_user: bool = False,
) -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        for method in methods.split():
            ROUTES[method, path] = Route(path, handler, access, runs, per_user)
        return handler

    return declare
