"""The keys, and the passes that the secret one signs: customers' tokens and dashboard sessions."""

from __future__ import annotations

import hmac
import re
import secrets
import time

from tradewind.settings import Settings
from tradewind.store.folder import Folder
from tradewind.web.announcement import api_key

LINK_SECONDS, SESSION_SECONDS = 3_600, 12 * 3_600
LONGEST_SECONDS = 31 * 86_400  # so that a time in milliseconds does not make a pass eternal


class Keys:
    def __init__(self, settings: Settings) -> None:
        self.secret, self.publishable = api_key(settings), publishable_key(settings)
        self._codes: dict[str, float] = {}  # of sign-in links, and when each expires

    def new_code(self) -> str:
        """Opens one session, in this process."""
        now, code = time.time(), secrets.token_urlsafe(24)
        self._codes = {each: end for each, end in self._codes.items() if end > now}
        self._codes[code] = now + LINK_SECONDS
        return code

    def open_session(self, offered: str) -> str | None:
        """A session's token, in exchange for the secret key or a link's code."""
        if same(offered, self.secret) or self._codes.pop(offered, 0) > time.time():
            return self._sign(int(time.time()) + SESSION_SECONDS, "session")
        return None

    def is_session(self, token: str) -> bool:
        return self._is_signed(token, "session")

    def is_customer(self, token: str, user: str) -> bool:
        return self._is_signed(token, f"customer:{user}")

    def _is_signed(self, token: str, subject: str) -> bool:
        found = re.match(r"[0-9]{1,12}(?=\.)", token)
        if not found or not 0 < int(found[0]) - time.time() < LONGEST_SECONDS:
            return False
        return same(token, self._sign(int(found[0]), subject))

    def _sign(self, expires: int, subject: str) -> str:
        message = f"{expires}:{subject}".encode(errors="surrogatepass")
        return f"{expires}.{hmac.digest(self.secret.encode(), message, 'sha256').hex()}"


def publishable_key(settings: Settings) -> str:
    return settings.publishable_key or f"pk_{Folder(settings.data).secret('publishable.key')}"


def same(offered: str, known: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), known.encode())
