"""Runs a route for a command: in the server that holds the folder if there is one, else here."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

from tradewind.cli import output
from tradewind.errors import InputError, TradewindError, UnavailableError

if TYPE_CHECKING:
    from tradewind.settings import Settings
    from tradewind.web.announcement import Address

START_WAIT = 300  # seconds for a server to become ready; its first start compiles kernels

Params = dict[str, Any] | None


@contextmanager
def connect(data: Path | None, create: bool = False) -> Iterator[Local | Remote]:
    from tradewind.web.announcement import Announcement

    settings = settings_for(data, create)
    if address := Announcement(settings.data).find():
        yield Remote(address)
    elif settings.kafka:
        raise InputError(f"Kafka is set, but no `tradewind serve` is running on {settings.data}.")
    else:
        with closing(Local(settings)) as local:
            yield local


def ask(data: Path | None, request: str, params: Params = None) -> Any:
    """The reply to a request such as "GET /v1/status", as plain data."""
    with connect(data) as client:
        return client.call(request, params)


def settings_for(data: Path | None, create: bool = False) -> Settings:
    from tradewind.settings import load_settings

    settings = load_settings(data=data)
    if not create and not (settings.data / "format").exists():
        raise InputError(
            f"There is no Tradewind data in {settings.data.absolute()}. "
            "Name the folder with --data, or start one with `tradewind ingest FILE`."
        )
    return settings


class Local:
    def __init__(self, settings: Settings) -> None:
        with output.progress(f"Opening {settings.data}"):
            from tradewind.engine import Engine
            from tradewind.web.api import Api

            self.api = Api(settings)
            self.api.attach(Engine(settings=settings))

    def close(self) -> None:
        self.api.engine.close()

    @contextmanager
    def progress(self, label: str) -> Iterator[None]:
        with output.progress(label) as self.api.on_progress:
            yield

    def call(self, request: str, params: Params = None, file: Path | None = None) -> Any:
        import msgspec

        from tradewind.web.route import Document
        from tradewind.web.routes import ROUTES

        method, path = request.split()
        route = ROUTES[method, path]
        parsed = route.params and route.parse((), json.dumps(params or {}).encode())
        result = route.handler(self.api, *route.arguments(parsed, file))
        if isinstance(result, Document):
            return result.content
        return msgspec.json.decode(msgspec.json.encode(result))


class Remote:
    def __init__(self, address: Address) -> None:
        self._address = address
        deadline, told = time.monotonic() + START_WAIT, None
        while True:
            try:
                self.call("GET /readyz")
                return
            except UnavailableError as error:
                if time.monotonic() > deadline:
                    raise
                if str(error) != told:
                    output.complain(f"Waiting for the server. {(told := str(error))}")
                time.sleep(0.25)

    @contextmanager
    def progress(self, label: str) -> Iterator[None]:
        earlier, finished = self.call("GET /v1/progress"), Event()

        def follow() -> None:
            with suppress(TradewindError):  # the command's own request will tell of it
                while not finished.wait(0.5):
                    if (now := self.call("GET /v1/progress")) != earlier:
                        advance(now["done"], now["total"])

        with output.progress(label) as advance:
            Thread(target=follow, daemon=True).start()
            try:
                yield
            finally:
                finished.set()

    def call(self, request: str, params: Params = None, file: Path | None = None) -> Any:
        import requests

        method, path = request.split()
        url, token = self._address
        in_body = method == "POST" and file is None
        with ExitStack() as stack:
            session = stack.enter_context(requests.Session())
            session.trust_env = False  # a proxy must not see the token
            try:
                reply = session.request(
                    method,
                    url + path,
                    params=None if in_body else params,
                    json=params if in_body else None,
                    data=stack.enter_context(file.open("rb")) if file else None,
                    headers={"Authorization": f"Bearer {token}"},
                    timeout=(10, None),
                )
                is_file = "Content-Disposition" in reply.headers
                result: Any = reply.content if is_file else reply.json()
            except requests.RequestException:
                raise TradewindError(
                    f"The server that holds the folder, at {url}, did not answer."
                ) from None
        if not reply.ok:
            raise (UnavailableError if reply.status_code == 503 else TradewindError)(
                result["error"]
            )
        return result
