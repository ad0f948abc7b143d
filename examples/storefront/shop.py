"""A small shop that shows all that a shop's server does for the widget. See docs/widget.md.

Anyone can log in to it as anyone, so it is for your own machine only.
"""

import argparse
import hmac
import os
import re
import secrets
import time
from collections import defaultdict
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import requests
from jinja2 import Environment, FileSystemLoader

PAGE = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True).get_template(
    "page.html"
)


class Tradewind:
    """The secret key stays here, on the server."""

    def __init__(self, url: str, key: str) -> None:
        self.url, self._key = url.rstrip("/"), key
        self.publishable_key = self.call("GET", "about")["publishable_key"]

    def call(self, method: str, route: str, body: Any = None) -> Any:
        headers = {"Authorization": f"Bearer {self._key}"}
        url = f"{self.url}/v1/{route}"
        reply = requests.request(method, url, json=body, headers=headers, timeout=10)
        reply.raise_for_status()
        return reply.json()

    def token(self, user: str) -> str:
        """Lets a page act as this customer for a day."""
        expires = int(time.time()) + 86_400
        signature = hmac.new(self._key.encode(), f"{expires}:customer:{user}".encode(), "sha256")
        return f"{expires}.{signature.hexdigest()}"

    def product(self, item: str) -> dict[str, Any]:
        """A real shop has its own catalogue; this one borrows Tradewind's."""
        found = self.call("POST", "rerank", {"items": [item]})["items"]
        return found[0] if found else {"item": item}


class Shop(BaseHTTPRequestHandler):
    tradewind: Tradewind
    sessions: defaultdict[str, dict[str, Any]] = defaultdict(lambda: {"user": None, "cart": []})  # noqa: RUF012

    def do_GET(self) -> None:
        tradewind, session = self.tradewind, self._session()
        item = dict(parse_qsl(urlsplit(self.path).query)).get("item")
        page = PAGE.render(
            session,
            tradewind=tradewind,
            token=session["user"] and tradewind.token(session["user"]),
            product=item and tradewind.product(item),
        )
        self._reply(200, {"Content-Type": "text/html; charset=utf-8"}, page.encode())

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        session, visitor = self._session(), self._visitor()
        if self.path == "/cart":
            session["cart"].append(
                self.tradewind.product(form["item"]) | {"list": form.get("list")}
            )
        elif self.path == "/login":
            session["user"] = form.get("user")
            if visitor and session["user"]:
                self.tradewind.call("POST", "users/merge", {"user": visitor, "into": form["user"]})
        elif self.path == "/checkout":
            order = secrets.token_hex(8)
            sale = {"type": "purchase", "order": order, "user": session["user"] or visitor or order}
            events = [
                sale | {"id": f"{order}-{at}"} | {k: line.get(k) for k in ("item", "price", "list")}
                for at, line in enumerate(session["cart"])
            ]
            self.tradewind.call("POST", "events", events)
            session["cart"] = []
        self._reply(303, {"Location": "/"})

    def _visitor(self) -> str | None:
        """A shopper can put anything in a cookie, such as another customer's id."""
        visitor = self._cookie("tradewind_visitor")
        return visitor if re.fullmatch("visitor-[0-9a-f]{32}", visitor) else None

    def _session(self) -> dict[str, Any]:
        known = self._cookie("shop")
        self._session_id = known if known in self.sessions else secrets.token_hex(16)
        return self.sessions[self._session_id]

    def _cookie(self, name: str) -> str:
        found = SimpleCookie(self.headers.get("Cookie", "")).get(name)
        return found.value if found else ""

    def _reply(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        cookie = f"shop={self._session_id}; Path=/; HttpOnly; SameSite=Lax"
        for name, value in (headers | {"Set-Cookie": cookie}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--tradewind", default="http://127.0.0.1:8000", metavar="URL")
    flags.add_argument("--port", type=int, default=8080)
    given = flags.parse_args()
    if not (secret := os.environ.get("TRADEWIND_API_KEY")):
        flags.error("set TRADEWIND_API_KEY to what `tradewind key` prints")
    Shop.tradewind = Tradewind(given.tradewind, secret)
    print(f"The shop is at http://127.0.0.1:{given.port}")
    ThreadingHTTPServer(("127.0.0.1", given.port), Shop).serve_forever()
