"""Who may call a route, and how often."""

from __future__ import annotations

import time

from aiohttp import web

from tradewind.settings import Settings
from tradewind.web.keys import Keys, same
from tradewind.web.route import Access, RefusalError, Route

MAX_PUBLIC_BYTES = 16 * 1024


class Gate:
    def __init__(self, settings: Settings, token: str) -> None:
        """`token` is as good as the key, but only until this process ends."""
        self._keys, self._token = Keys(settings), token
        self.key = self._keys.secret
        self._origins = set(settings.allowed_origins)
        self._rate = RateLimit(settings, "requests_per_second")
        # Apart, so that a flood from the public leaves the shop's own servers their allowance.
        self._public_rate = RateLimit(settings, "widget_requests_per_second")

    def admit(self, request: web.Request, route: Route) -> None:
        if route.access is Access.OPEN:
            _limit_body(request)
        elif self._has_secret(request, route):
            # Counted after the key is checked, so that strangers cannot use up the allowance.
            self._rate.take()
        elif route.access is Access.PUBLISHABLE:
            self._admit_page(request)
        else:
            message = "Send the key as 'Authorization: Bearer KEY'. `tradewind key` prints it."
            raise RefusalError(401, message)

    def share(self, request: web.Request, response: web.Response) -> None:
        """Let a page of an allowed origin read the reply, be it an error."""
        if (origin := request.headers.get("Origin")) in self._origins:
            response.headers["Access-Control-Allow-Origin"] = origin

    def _has_secret(self, request: web.Request, route: Route) -> bool:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        offered = given.strip()
        return scheme.lower() == "bearer" and (
            same(offered, self.key)
            or same(offered, self._token)
            or (route.access is not Access.KEY_ONLY and self._keys.is_session(offered))
        )

    def _admit_page(self, request: web.Request) -> None:
        # In the query string, as a header would cost every page a preflight request.
        if not same(request.query.get("key", ""), self._keys.publishable):
            raise RefusalError(401, "Send ?key=, as `tradewind key --publishable` prints it.")
        if request.headers.get("Origin") not in self._origins:
            raise RefusalError(403, "The page's origin is not in the setting allowed_origins.")
        _limit_body(request)
        self._public_rate.take()


def _limit_body(request: web.Request) -> None:
    size = request.content_length
    is_unknown = size is None or "Content-Encoding" in request.headers
    if request.body_exists and (is_unknown or (size or 0) > MAX_PUBLIC_BYTES):
        message = f"The body must be plain, of a stated length up to {MAX_PUBLIC_BYTES:,} bytes."
        raise RefusalError(413, message)


class RateLimit:
    """A token bucket that holds two seconds' worth."""

    def __init__(self, settings: Settings, setting: str) -> None:
        self._setting, self._per_second = setting, getattr(settings, setting)
        self._tokens, self._filled = 2.0 * self._per_second, time.monotonic()

    def take(self) -> None:
        now, rate = time.monotonic(), self._per_second
        self._tokens, self._filled = min(self._tokens + (now - self._filled) * rate, 2 * rate), now
        if self._tokens < 1:
            message = f"Over the limit of {rate:,} requests a second ({self._setting})."
            raise RefusalError(429, message)
        self._tokens -= 1
