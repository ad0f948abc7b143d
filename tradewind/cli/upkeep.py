"""Identities, rebuilds and backups."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tradewind.cli import output
from tradewind.cli.client import ask, connect
from tradewind.cli.flags import Data, Json
from tradewind.cli.queries import print_status


def merge(
    visitor: str,
    into: Annotated[str, Option(metavar="USER", help="The user they logged in as.")],
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Give a visitor's history to a user."""
    reply = ask(data, "POST /v1/users/merge", {"user": visitor, "into": into})
    output.show(reply, as_json, "Merged.")


def forget(user: str, data: Data = None, as_json: Json = False) -> None:
    """Erase a person for good."""
    reply = ask(data, "DELETE /v1/users", {"user": user})
    output.show(reply, as_json, "Erased. Backups made before now still hold them.")


def rebuild(data: Data = None, as_json: Json = False) -> None:
    """Replay the log in time order."""
    with connect(data) as client, client.progress("Rebuilding"):
        reply = client.call("POST /v1/rebuild")
    output.show(reply, as_json, print_status)


def backup(
    destination: Annotated[Path, Argument(help="A new folder.")],
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Copy the data folder, even while serving."""
    with connect(data) as client, output.progress("Copying"):
        reply = client.call("POST /v1/backup", {"destination": str(destination.absolute())})
    output.show(
        reply, as_json, f"Backed up to {reply['path']}. It holds the keys: keep it private."
    )
