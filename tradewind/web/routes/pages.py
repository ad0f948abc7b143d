"""Pages for people."""

from __future__ import annotations

from tradewind.web.api import Api
from tradewind.web.route import Access, Document, Runs, route

_HOME = b"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Tradewind</title>
<h1>Tradewind</h1>
<p>This is a Tradewind server. <code>/openapi.json</code> describes its API, which needs the key
that <code>tradewind key</code> prints.</p>
</html>
"""


@route("GET", "/", access=Access.OPEN, runs=Runs.LOOP)
def home(api: Api) -> Document:
    """A page that holds no data."""
    return Document(_HOME, "text/html; charset=utf-8")
