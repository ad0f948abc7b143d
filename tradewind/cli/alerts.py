"""Alerts, and what to do about them."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Argument, Option

from tradewind.cli import output
from tradewind.cli.client import ask
from tradewind.cli.flags import Data, Json


def alerts(
    kind: Annotated[list[str] | None, Option(help="Only this kind; repeatable.")] = None,
    brand: Annotated[list[str] | None, Option(help="Only this brand; repeatable.")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Such as 2026-03-01.")] = None,
    watch: Annotated[str | None, Option(metavar="LIST", help="Only this watch list.")] = None,
    only_open: Annotated[bool, Option("--open", help="Not acknowledged or muted.")] = False,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """List alerts, oldest first."""
    params = {"kind": kind, "brand": brand, "since": since, "watch": watch, "open": only_open}
    output.show(ask(data, "GET /v1/alerts", params), as_json, print_alerts)


def acknowledge(
    alert: Annotated[str, Argument(help="Its id.")],
    note: Annotated[str | None, Option(help="Kept with it.")] = None,
    undo: Annotated[bool, Option("--undo", help="Take it back.")] = False,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Mark an alert as dealt with."""
    params = {"id": alert, "note": None if undo else note}
    reply = ask(data, f"{'DELETE' if undo else 'POST'} /v1/alerts/acknowledge", params)
    output.show(reply, as_json, f"{'Reopened' if undo else 'Acknowledged'}: {reply['summary']}")


def mute(
    brand: Annotated[str | None, Argument(help="With no brand or kind, lists mutes.")] = None,
    kind: Annotated[str | None, Option(help="Only this kind of alert.")] = None,
    days: Annotated[float | None, Option(help="By default, until undone.")] = None,
    undo: Annotated[bool, Option("--undo", help="Lift the mute.")] = False,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Stop sending alerts about a brand, or of a kind."""
    if undo:
        reply = ask(data, "DELETE /v1/mutes", {"brand": brand, "kind": kind})
    elif brand or kind or days:
        reply = ask(data, "POST /v1/mutes", {"brand": brand, "kind": kind, "days": days})
    else:
        reply = ask(data, "GET /v1/mutes")
    output.show(reply, as_json, _print_mutes if reply["mutes"] else "Nothing is muted.")


def watch(
    brands: Annotated[list[str] | None, Argument(help="With none, shows the lists.")] = None,
    name: Annotated[str, Option("--list", help="The watch list.")] = "default",
    undo: Annotated[bool, Option("--undo", help="Take them off the list.")] = False,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Send only the alerts about these brands."""
    if brands:
        method = "DELETE" if undo else "POST"
        reply = ask(data, f"{method} /v1/watch", {"brand": brands, "name": name})
    else:
        reply = ask(data, "GET /v1/watch")
    empty = "There are no watch lists, so alerts about every brand are sent."
    output.show(reply, as_json, _print_lists if reply["lists"] else empty)


def print_alerts(reply: Any) -> None:
    if not reply["alerts"]:
        output.say("No alerts.")
    for alert in reply["alerts"]:
        marks = [mark for mark in ("acknowledged", "muted") if alert[mark]]
        output.say("  ".join([alert["time"][:10], alert["kind"], alert["id"], *marks]), "cyan")
        output.say(f"  {alert['summary']}")


def _print_mutes(reply: Any) -> None:
    rows = (
        [m["brand"] or "any", m["kind"] or "any", m["until"] or "undone"] for m in reply["mutes"]
    )
    output.table(["Brand", "Kind", "Until"], rows)


def _print_lists(reply: Any) -> None:
    output.table(["List", "Brands"], ([name, ", ".join(b)] for name, b in reply["lists"].items()))
