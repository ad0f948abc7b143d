"""The demo: replay a market, show what Tradewind makes of it, then serve it."""

from __future__ import annotations

import json
import statistics
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tradewind.cli import output, serving
from tradewind.cli.alerts import print_alerts
from tradewind.cli.client import Local
from tradewind.cli.flags import Host, Json, Origins, Port
from tradewind.cli.queries import print_list, print_neighbours
from tradewind.errors import InputError
from tradewind.market.results import NOTICES

if TYPE_CHECKING:
    from tradewind.demo import Scene
    from tradewind.settings import Settings

TIMED_REPLIES, ALERTS_SHOWN = 200, 6
KEPT_SETTINGS = ("host", "api_key", "publishable_key", "allowed_origins")


def demo(
    simulated: Annotated[
        bool, Option("--simulated", help="An invented market, in which two brands move.")
    ] = False,
    no_serve: Annotated[bool, Option("--no-serve", help="Stop after the results.")] = False,
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the demo here, not in a temporary folder.")
    ] = None,
    host: Host = None,
    port: Port = None,
    origins: Origins = None,
    as_json: Json = False,
) -> None:
    """Replay real data, show results, then serve."""
    with output.progress("Loading the demo's data"):
        from tradewind import demo as scenes

        scene = scenes.simulated() if simulated else scenes.complete_journey()
    with ExitStack() as stack:
        folder = data or Path(stack.enter_context(TemporaryDirectory(prefix="tradewind-demo-")))
        _reserve(folder, scene)
        settings = _settings(folder, scene, host, port, origins)
        if not as_json:
            output.say(scene.title, "bold")
            output.say(scene.about)
        with closing(Local(settings)) as client:
            results = _replay(client, scene) | _results(client, scene)
            output.show(results, as_json, _print_results)
        if not no_serve and not as_json:
            output.say()
            serving.run(settings, with_link=True)


def _reserve(folder: Path, scene: Scene) -> None:
    """A demo goes only into an empty folder or its own, never among real data."""
    from tradewind.web.api import DEMO_FILE

    mark = folder / DEMO_FILE
    label = json.dumps({"name": scene.name, "source": f"{scene.title}. {scene.about}"})
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()) and not (mark.exists() and mark.read_text() == label):
            raise InputError(f"{folder} holds other data. Give the demo a new folder, or none.")
        mark.write_text(label)
    except OSError as error:
        raise InputError(f"Cannot use {folder} for the demo: {error.strerror}.") from None


def _settings(
    folder: Path, scene: Scene, host: str | None, port: int | None, origins: list[str] | None
) -> Settings:
    """Of the user's settings, only where to listen and for whom: no Kafka, and no webhooks."""
    from tradewind.settings import Settings, load_settings
    from tradewind.web.server import listen

    own = load_settings(host=host, port=port, allowed_origins=origins or None)
    if port is None:
        port = own.port
        try:
            listen(own.host, port).close()
        except InputError:
            port = 0
    kept = {name: getattr(own, name) for name in KEPT_SETTINGS}
    return Settings.model_construct(data=folder, port=port, holdout=scene.holdout, **kept)


def _replay(client: Local, scene: Scene) -> dict[str, Any]:
    from tradewind.demo.storefront import storefront_events
    from tradewind.web.warm_up import warm_up

    engine = client.api.engine
    if engine.status().events:  # from an earlier run, which may have been cut short
        if engine.status().events < len(scene.events):
            raise InputError(f"The demo in {engine.folder.path} is incomplete. Delete that folder.")
        return {"events_per_second": None}
    with output.progress("Compiling, which takes a minute the first time"):
        warm_up(engine.settings)
    with output.progress(f"Replaying {len(scene.events):,} events") as advance:
        engine.put_items(scene.items)
        engine.put_brands(scene.brands)
        engine.put_users(scene.users)
        started = time.perf_counter()
        report = engine.ingest(scene.events, progress=advance)
    rate = round(report.accepted / (time.perf_counter() - started))
    if scene.holdout:
        with output.progress("Simulating shoppers at a storefront"):
            engine.ingest(list(storefront_events(engine, scene)))
    return {"events_per_second": rate}


def _results(client: Local, scene: Scene) -> dict[str, Any]:
    engine, waits = client.api.engine, []
    for user in scene.events["user"].tail(50 * TIMED_REPLIES).gather_every(50):
        started = time.perf_counter()
        engine.recommend(user)
        waits.append(time.perf_counter() - started)
    user = next(user for user in scene.regulars if not engine.in_holdout(user))
    return {
        "simulated": scene.name == "simulated",
        "status": client.call("GET /v1/status"),
        "reply_ms": round(statistics.median(waits) * 1e3, 2),
        "user": user,
        "recommendations": client.call("GET /v1/recommendations", {"user": user, "k": 8}),
        "brand": client.call("GET /v1/brands/profile", {"brand": scene.brand})["name"],
        "neighbours": client.call("GET /v1/brands/nearest", {"brand": scene.brand, "k": 8}),
        "planted": scene.planted,
        **client.call("GET /v1/alerts"),
    }


def _print_results(results: dict[str, Any]) -> None:
    who = "shopper" if results["simulated"] else "household"
    output.heading(f"Recommendations for {who} {results['user']}")
    print_list(results["recommendations"])
    output.heading(f"The brands nearest to {results['brand']}")
    print_neighbours(results["neighbours"])
    if results["planted"]:
        output.heading("What the simulation did, unknown to the monitor")
        for sentence in results["planted"]:
            output.say(sentence)
    output.heading("What the monitor found")
    moves = [alert for alert in results["alerts"] if alert["kind"] not in NOTICES]
    print_alerts({"alerts": moves[-ALERTS_SHOWN:]})
    if more := len(results["alerts"]) - len(moves[-ALERTS_SHOWN:]):
        output.say(f"There are {more} more, counting notices, on the dashboard.")
    status, rate = results["status"], results["events_per_second"]
    output.heading("On this machine")
    pace = f"at {rate:,} a second, stored and learned from" if rate else "kept from an earlier run"
    output.say(f"{status['events']:,} events of {status['users']:,} users, {pace}.")
    output.say(f"A recommendation takes {results['reply_ms']} ms (the median of {TIMED_REPLIES}).")
