"""The dashboard's page, and signing in to it."""

from __future__ import annotations

from typing import Annotated

import msgspec
from msgspec import Meta

from tradewind.pages import FILES
from tradewind.web.api import Api
from tradewind.web.route import Access, Document, Name, Params, RefusalError, Runs, route

HTML = "text/html; charset=utf-8"
_GUARDS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
}


class SignInParams(Params):
    secret: Annotated[Name, Meta(description="The secret key, or the code of a sign-in link")]


class Session(msgspec.Struct):
    token: str


class Link(msgspec.Struct):
    path: str


class About(msgspec.Struct):
    source: Annotated[str | None, Meta(description="Where a demo's data is from")]
    simulated: bool
    publishable_key: str
    allowed_origins: list[str]


@route("GET", "/", access=Access.OPEN, runs=Runs.LOOP)
def dashboard(api: Api) -> Document:
    """The dashboard's page, which holds no data."""
    return Document((FILES / "dashboard.html").read_bytes(), HTML, _GUARDS)


@route("POST", "/v1/sessions", access=Access.OPEN, runs=Runs.LOOP)
def sign_in(api: Api, params: SignInParams) -> Session:
    """A bearer token for twelve hours, so that a browser need not keep the key."""
    if token := api.keys.open_session(params.secret):
        return Session(token)
    raise RefusalError(401, "That is not the key, or the link is used up.")


@route("POST", "/v1/sessions/link", access=Access.KEY_ONLY, runs=Runs.LOOP)
def sign_in_link(api: Api) -> Link:
    """A link that signs one browser in, within an hour."""
    # A browser sends a fragment to no server, and puts it in no referrer.
    return Link(f"/#signin={api.keys.new_code()}")


@route("GET", "/v1/about")
def about(api: Api) -> About:
    """What the dashboard says of this deployment."""
    demo, origins = api.demo, api.settings.allowed_origins
    return About(demo.get("source"), demo.get("name") == "simulated", api.keys.publishable, origins)
