"""Who may call a route, and how often."""

from __future__ import annotations

import time
from hmac import compare_digest

from aiohttp import web

from tradewind.settings import Settings
from tradewind.web.announcement import api_key
from tradewind.web.route import Access, RefusalError, Route


class Gate:
    def __init__(self, settings: Settings, token: str) -> None:
        """`token` is as good as the key, but only until this process ends."""
        self.key = api_key(settings)
        self._key, self._token = self.key.encode(), token.encode()
        self._rate = RateLimit(settings.requests_per_second)

    def admit(self, request: web.Request, route: Route) -> None:
        if route.access is Access.OPEN:
            return
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        offered = given.strip().encode(errors="replace")
        known = compare_digest(offered, self._key) or compare_digest(offered, self._token)
        if not known or scheme.lower() != "bearer":
            message = "Send the key as 'Authorization: Bearer KEY'. `tradewind key` prints it."
            raise RefusalError(401, message)
        # Counted after the key is checked, so that strangers cannot use up the allowance.
        self._rate.take()


class RateLimit:
    """A token bucket that holds two seconds' worth."""

    def __init__(self, per_second: int) -> None:
        self._per_second, self._tokens, self._filled = (
            per_second,
            2.0 * per_second,
            time.monotonic(),
        )

    def take(self) -> None:
        now, rate = time.monotonic(), self._per_second
        self._tokens, self._filled = min(self._tokens + (now - self._filled) * rate, 2 * rate), now
        if self._tokens < 1:
            message = f"Over the limit of {rate:,} requests a second (requests_per_second)."
            raise RefusalError(429, message)
        self._tokens -= 1
