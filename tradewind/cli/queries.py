"""Lists, nearest brands and status."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Argument, Option

from tradewind.cli import flags, output
from tradewind.cli.client import ask
from tradewind.cli.flags import Count, Data, Flags, Json


@flags.rules
def recommend(
    user: Annotated[str | None, Argument(help="Leave out for a cart alone.")] = None,
    *,
    cart: Annotated[list[str] | None, Option(help="An item in the cart; repeatable.")] = None,
    new_only: Annotated[bool, Option("--new-only", help="Nothing the user has touched.")] = False,
    kind: Annotated[str, Option(metavar="item|brand", help="What to recommend.")] = "item",
    rules: Flags,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Recommend items or brands to a user."""
    params = rules | {"user": user, "cart": cart, "new_only": new_only, "kind": kind}
    output.show(ask(data, "POST /v1/recommendations", params), as_json, print_list)


@flags.rules
def similar(item: str, rules: Flags, data: Data = None, as_json: Json = False) -> None:
    """List items like this one."""
    output.show(ask(data, "POST /v1/items/similar", rules | {"item": item}), as_json, print_list)


@flags.rules
def together(item: str, rules: Flags, data: Data = None, as_json: Json = False) -> None:
    """List items bought with this one."""
    output.show(ask(data, "POST /v1/items/together", rules | {"item": item}), as_json, print_list)


@flags.rules
def trending(rules: Flags, data: Data = None, as_json: Json = False) -> None:
    """List the best sellers of the last days."""
    output.show(ask(data, "POST /v1/items/trending", rules), as_json, print_list)


def brands(brand: str, k: Count = 10, data: Data = None, as_json: Json = False) -> None:
    """List the brands nearest to this one."""
    reply = ask(data, "GET /v1/brands/nearest", {"brand": brand, "k": k})
    output.show(reply, as_json, print_neighbours)


def status(data: Data = None, as_json: Json = False) -> None:
    """Show how much is held, and live accuracy."""
    output.show(ask(data, "GET /v1/status"), as_json, print_status)


def print_list(reply: Any) -> None:
    if not reply["items"]:
        return output.say("Nothing to list: there are no items, or the rules allow none.")
    return output.table(
        ["Item", "Title", "Price>", "Score>", "Quantity>", "Reason"],
        (
            [
                entry["item"],
                entry.get("title"),
                _formatted(entry.get("price"), ",.2f"),
                f"{entry['score']:.3f}",
                f"{entry['quantity']:g}",
                entry["reason"],
            ]
            for entry in reply["items"]
        ),
    )


def print_neighbours(reply: Any) -> None:
    if not reply["brands"]:
        return output.say("No neighbours: the brand is unknown, or has too few customers yet.")
    return output.table(
        ["Brand", "Name", "Category", "Similarity>", "Relation", "Shared customers>"],
        (
            [
                near["brand"],
                near["name"] if near["name"] != near["brand"] else None,
                near["category"],
                f"{near['similarity']:.2f}",
                near["relation"],
                _formatted(near["shared_customers"], ","),
            ]
            for near in reply["brands"]
        ),
    )


def print_status(reply: Any) -> None:
    counts = [f"{reply[name]:,}" for name in ("events", "users", "items", "brands")]
    output.table(
        ["Events>", "Users>", "Items>", "Brands>", "Latest event", "Live NDCG@10>"],
        [[*counts, reply["time"], _formatted(reply["accuracy"], ".3f")]],
    )


def _formatted(number: float | None, spec: str) -> str | None:
    return None if number is None else format(number, spec)
