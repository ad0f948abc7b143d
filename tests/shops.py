"""Small shops whose right answers can be seen by eye."""

from datetime import UTC, datetime, timedelta

START = datetime(2024, 3, 1, 12, tzinfo=UTC)
BASKETS = [["pasta", "sauce"], ["tent", "stove"], ["pen", "ink"]]


def event(user, item, day=0.0, type="purchase", **fields):
    return {"user": user, "item": item, "type": type, "time": START + timedelta(day), **fields}


def orders(count=60, first_day=0.0):
    """Each customer buys one of three pairs, six customers a day."""
    return [
        event(f"c{number}", item, first_day + number / 6)
        for number in range(count)
        for item in BASKETS[number % 3]
    ]


def names(recommendations):
    return [entry.item for entry in recommendations]
