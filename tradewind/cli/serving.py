"""Running the server."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tradewind.cli import output
from tradewind.cli.client import settings_for
from tradewind.cli.flags import Data, Host, Json, Port
from tradewind.errors import InputError

if TYPE_CHECKING:
    from tradewind.settings import Settings


def serve(
    data: Data = None,
    host: Host = None,
    port: Port = None,
    kafka: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Also consume and publish Kafka topics.")
    ] = None,
    role: Annotated[
        str | None, Option(metavar="all|worker|learner", help="With --kafka.  [default: all]")
    ] = None,
) -> None:
    """Serve the HTTP API and the dashboard."""
    from tradewind.settings import load_settings

    settings = load_settings(data=data, host=host, port=port, kafka=kafka, role=role)
    output.say("Starting. The first start after an install compiles for a minute or so.")
    run(settings)


def run(settings: Settings) -> None:
    from tradewind.web import server

    def announce(url: str) -> None:
        output.say(f"Serving on {url}. Ctrl-C stops it.", "bold")
        if not settings.api_key:
            output.say(f"For the key, run: tradewind key --data {shlex.quote(str(settings.data))}")

    server.serve(settings, announce)


def key(
    data: Data = None,
    webhook: Annotated[bool, Option("--webhook", help="The key that signs webhooks.")] = False,
    as_json: Json = False,
) -> None:
    """Print the secret key of the HTTP API."""
    from tradewind.store.folder import Folder
    from tradewind.web.announcement import Announcement, api_key

    settings = settings_for(data)
    has_key = webhook or settings.api_key or (settings.data / "api.key").exists()
    if not has_key and Announcement(settings.data).find():
        raise InputError(
            "The server was given its own key, in TRADEWIND_API_KEY or tradewind.toml."
        )
    secret = Folder(settings.data).secret("webhook.key") if webhook else api_key(settings)
    output.show({"key": secret}, as_json, secret)
