"""Turns HTTP requests into calls of routes, and their results and errors into replies."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import aiohttp
import msgspec
from aiohttp import web

from tradewind.errors import StoreError, TradewindError, UnavailableError
from tradewind.limits import MAX_BODY_BYTES
from tradewind.pages import STATIC
from tradewind.streams.messages import OverLimitError
from tradewind.web.access import Gate
from tradewind.web.api import Api
from tradewind.web.route import Access, Document, RefusalError, Route, Runs
from tradewind.web.routes import ROUTES
from tradewind.web.routes.lists import ItemList
from tradewind.web.routes.widget import WidgetList

FORWARDED = "X-Tradewind-Forwarded"
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_JSON = _HEADERS | {"Content-Type": "application/json"}
_ADVICE = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}
_TOO_LARGE = (
    f"The body is over the limit of {MAX_BODY_BYTES // 2**20} MiB. "
    "Send smaller batches, or a file of any size to /v1/imports."
)
_encode = msgspec.json.Encoder().encode

logger = logging.getLogger("tradewind")


class App:
    def __init__(self, api: Api, gate: Gate) -> None:
        self._api, self._gate = api, gate
        self._threads = {
            runs: ThreadPoolExecutor(4, runs.name.lower()) for runs in (Runs.READER, Runs.WRITER)
        }
        self.application = web.Application(client_max_size=MAX_BODY_BYTES)
        self.application.on_cleanup.append(self._close)
        router = self.application.router
        for (method, path), route in ROUTES.items():
            add = router.add_get if method == "GET" else getattr(router, f"add_{method.lower()}")
            add(path, self._endpoint(route))
        files = web.Application()
        files.router.add_static("/", STATIC)
        files.on_response_prepare.append(_revalidate)
        self.application.add_subapp("/static", files)
        router.add_route("*", "/{path:.*}", _no_route)

    def _endpoint(self, route: Route) -> Callable[[web.Request], Awaitable[web.Response]]:
        metrics = self._api.metrics
        observe = metrics.request_seconds.labels(route.path).observe
        is_list = route.reply in (ItemList, WidgetList)

        async def endpoint(request: web.Request) -> web.Response:
            started = perf_counter()
            try:
                response = await self._answer(request, route)
            except Exception as error:
                response = _failure(*_explain(error, route))
                metrics.errors.labels(route.path, response.status).inc()
                if request.content.exception():  # the connection cannot be used again
                    response.force_close()
                return response
            observe(took := perf_counter() - started)
            if is_list:
                metrics.list_seconds.append(took)
            return response

        async def shared_endpoint(request: web.Request) -> web.Response:
            self._gate.share(request, response := await endpoint(request))
            return response

        return shared_endpoint if route.access is Access.PUBLISHABLE else endpoint

    async def _answer(self, request: web.Request, route: Route) -> web.Response:
        self._gate.admit(request, route)
        body, params = b"", None
        if request.method == "POST" and route.body is not Path:
            if (request.content_length or 0) > MAX_BODY_BYTES:
                raise OverLimitError(_TOO_LARGE)
            body = await request.read()
        if route.params:
            params = route.parse(request.query.items(), b"" if route.body else body)
            if route.per_user and params.user is not None and FORWARDED not in request.headers:
                owner = self._api.service.owner_address(params.user)
                if owner is not None:
                    return await self._forward(request, body, owner)
        if route.body is Path:
            async with _upload(request, request.query.get("name", "")) as file:
                return await self._call(route, route.arguments(params, file))
        return await self._call(route, route.arguments(params, body))

    async def _call(self, route: Route, arguments: list[Any]) -> web.Response:
        if route.awaited:
            result = await route.handler(self._api, *arguments)
        elif route.runs is Runs.LOOP:
            result = route.handler(self._api, *arguments)
        else:
            work = self._threads[route.runs].submit(route.handler, self._api, *arguments)
            result = await asyncio.wrap_future(work)
        if isinstance(result, Document):
            headers = _HEADERS | {"Content-Type": result.content_type} | result.headers
            return web.Response(body=result.content, headers=headers)
        return web.Response(body=_encode(result), headers=_JSON)

    async def _forward(self, request: web.Request, body: bytes, owner: str) -> web.Response:
        headers = {"Authorization": f"Bearer {self._gate.key}", FORWARDED: "1"}
        try:
            async with self._peers.request(
                request.method,
                owner + request.path,
                params=request.query,
                data=body or None,
                headers=headers,
                allow_redirects=False,
            ) as reply:
                headers = _JSON | _ADVICE.get(reply.status, {})
                return web.Response(status=reply.status, body=await reply.read(), headers=headers)
        except (aiohttp.ClientError, TimeoutError):
            raise UnavailableError("The worker that holds this user does not answer.") from None

    @cached_property
    def _peers(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=5))

    async def _close(self, _: web.Application) -> None:
        await self._peers.close()


@asynccontextmanager
async def _upload(request: web.Request, name: str) -> AsyncIterator[Path]:
    """The body as a temporary file, named so that messages can speak of it."""
    name = "".join(c if c.isalnum() or c in "._- ()" else "_" for c in name[-60:]).lstrip(".")
    with TemporaryDirectory(prefix="tradewind-") as folder:
        path = Path(folder, name or "upload")
        try:
            with path.open("wb") as file:
                async for chunk in request.content.iter_any():
                    file.write(chunk)
        except ConnectionError:
            raise
        except OSError as error:
            raise StoreError(f"Cannot hold the upload in {folder}: {error.strerror}.") from error
        yield path


async def _revalidate(_: web.Request, response: web.StreamResponse) -> None:
    """Or after an upgrade a browser could mix old modules with new."""
    response.headers.update(_HEADERS | {"Cache-Control": "no-cache"})


async def _no_route(request: web.Request) -> web.Response:
    if methods := ", ".join(method for method, path in ROUTES if path == request.path):
        response = _failure(405, f"{request.path} takes {methods}.")
        response.headers["Allow"] = methods
        return response
    return _failure(404, "There is no such route. /openapi.json lists them.")


def _explain(error: Exception, route: Route) -> tuple[int, str]:
    match error:
        case RefusalError():
            return error.status, str(error)
        case OverLimitError():
            return 413, str(error)
        case web.HTTPRequestEntityTooLarge():
            return 413, _TOO_LARGE
        case UnavailableError():
            return 503, str(error)
        case StoreError():
            logger.error("%s", error)
            is_full = any(sign in str(error) for sign in ("disk is full", "No space left"))
            return 507 if is_full else 500, str(error)
        case TradewindError():
            return 400, str(error)
        case web.RequestPayloadError() | ConnectionError():
            return 400, "The body is cut short, or does not match its Content-Encoding."
    logger.error("%s failed", route.path, exc_info=error)
    return 500, "Tradewind failed to answer. The server's log has the details."


def _failure(status: int, message: str) -> web.Response:
    body = _encode({"error": message.encode(errors="replace").decode()})
    return web.Response(status=status, body=body, headers=_JSON | _ADVICE.get(status, {}))
