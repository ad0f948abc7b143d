"""The market report: one HTML file that carries its own data, scripts and tables."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from datetime import datetime
from hashlib import sha256

import msgspec
from jinja2 import Environment, FileSystemLoader

from tradewind.market.results import NOTICES
from tradewind.market.view import MarketView
from tradewind.pages import FILES, STATIC, tables
from tradewind.pages.spreadsheet import as_csv
from tradewind.service import Service

FRAMES, MOST_SHIFTS, MOST_NOTICES = 9, 40, 10
STYLES = ("base.css", "parts.css")


def write_report(service: Service, title: str, source: str | None, since: datetime | None) -> bytes:
    """`source` says where the data is from. The report holds no user's id."""
    market = service.market
    drawn, frames = market.map(), _frames(market)
    alerts = [alert for alert in market.alerts() if not since or alert.time >= since]
    shifts = [alert for alert in alerts[::-1] if alert.kind not in NOTICES][:MOST_SHIFTS]
    notices = [alert for alert in alerts[::-1] if alert.kind in NOTICES][:MOST_NOTICES]
    exports = {
        "brands": tables.brands(market),
        "submarkets": tables.submarkets(market),
        "movers": tables.movers(market),
        "alerts": tables.alerts(alerts),
    }
    content = {
        "status": service.status(),
        "map": drawn,
        "frames": frames,
        "movers": market.movers(),
        "since": since,
        "shifts": shifts,
        "trends": [market.alert_trends(alert) for alert in shifts],
        "notices": notices,
        "alert_count": len(alerts),
        "exports": {name: _data_url("text/csv", as_csv(rows)) for name, rows in exports.items()},
    }
    imports = json.dumps({"imports": _modules()})
    style = "".join((STATIC / name).read_text("utf-8") for name in STYLES)
    template = Environment(loader=FileSystemLoader(FILES), autoescape=True).get_template(
        "report.html"
    )
    return template.render(
        title=title,
        source=source,
        content=msgspec.to_builtins(content),
        imports=imports,
        style=style,
        hashes={"imports": _hash(imports), "style": _hash(style)},
        start=_data_url("text/javascript", b'import "report";'),
    ).encode()


def _frames(market: MarketView) -> dict[str, list[tuple[str, float, float]]]:
    """Brands' places on a few dates, evenly spread from the first to the last."""
    dates = market.map().dates
    spread = [dates[step * (len(dates) - 1) // (FRAMES - 1)] for step in range(FRAMES) if dates]
    return {
        date.isoformat(): [(at.brand, at.x, at.y) for at in market.map(date).points]
        for date in dict.fromkeys(spread)
    }


def _modules() -> dict[str, str]:
    """An import map. A module in a data URL has no folder, so it imports others by name."""
    modules = {}
    for path in [STATIC / "report.js", *sorted((STATIC / "parts").glob("*.js"))]:
        code = re.sub(rb'from "\./(?:parts/)?(\w+)\.js"', rb'from "\1"', path.read_bytes())
        modules[path.stem] = _data_url("text/javascript", code)
    return modules


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};charset=utf-8;base64,{b64encode(content).decode()}"


def _hash(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
