"""Every route. Importing a module declares its routes."""

from tradewind.web.route import ROUTES
from tradewind.web.routes import (
    alerts,
    data,
    downloads,
    lists,
    market,
    operations,
    pages,
    search,
    widget,
)

__all__ = [
    "ROUTES",
    "alerts",
    "data",
    "downloads",
    "lists",
    "market",
    "operations",
    "pages",
    "search",
    "widget",
]
