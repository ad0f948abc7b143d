"""Running the server."""

from __future__ import annotations

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tradewind.cli import output
from tradewind.cli.client import Remote, settings_for
from tradewind.cli.flags import Data, Host, Json, Origins, Port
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
    origins: Origins = None,
) -> None:
    """Serve the HTTP API and the dashboard."""
    from tradewind.settings import load_settings

    settings = load_settings(
        data=data, host=host, port=port, kafka=kafka, role=role, allowed_origins=origins or None
    )
    output.say("Starting. The first start after an install compiles for a minute or so.")
    # A service's output goes to logs, where a link would let their readers in.
    run(settings, with_link=sys.stdout.isatty())


def run(settings: Settings, with_link: bool) -> None:
    from tradewind.web import server

    def announce(url: str, link: str) -> None:
        folder = f"--data {shlex.quote(str(settings.data))}"
        output.say(f"Serving on {url}. Ctrl-C stops it.", "bold")
        if with_link:
            output.say(f"Open the dashboard with this link, which works once: {link}")
        output.say(f"For a new link to the dashboard, run: tradewind dashboard {folder}")
        if not settings.api_key:
            output.say(f"For the key, run: tradewind key {folder}")

    server.serve(settings, announce)


def dashboard(data: Data = None, as_json: Json = False) -> None:
    """Print a link that signs in to the dashboard, once."""
    from tradewind.web.announcement import Announcement

    folder = settings_for(data).data
    if not (address := Announcement(folder).find()):
        raise InputError(f"No server is running on {folder}. Start one with `tradewind serve`.")
    link = address.url + Remote(address).call("POST /v1/sessions/link")["path"]
    output.show({"link": link}, as_json, link)


def key(
    data: Data = None,
    webhook: Annotated[bool, Option("--webhook", help="The key that signs webhooks.")] = False,
    publishable: Annotated[bool, Option("--publishable", help="The widget's key.")] = False,
    as_json: Json = False,
) -> None:
    """Print the secret key of the HTTP API."""
    from tradewind.store.folder import Folder
    from tradewind.web.announcement import Announcement, api_key
    from tradewind.web.keys import publishable_key

    settings = settings_for(data)

    def is_elsewhere(setting: str, file: str) -> bool:
        has_key = getattr(settings, setting) or (settings.data / file).exists()
        return not has_key and Announcement(settings.data).find() is not None

    setting, file = (
        ("publishable_key", "publishable.key") if publishable else ("api_key", "api.key")
    )
    if webhook:
        found = Folder(settings.data).secret("webhook.key")
    elif is_elsewhere(setting, file):
        raise InputError(
            f"The server was given its own key, in TRADEWIND_{setting.upper()} or tradewind.toml."
        )
    else:
        found = publishable_key(settings) if publishable else api_key(settings)
    output.show({"key": found}, as_json, found)
