"""What a market of 5,000 brands and 100,000 items costs, at about six events a user."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.deployment import Server, Topic, until
from benchmarks.kafka.rig import deploy, send, settle, show
from tradewind.cluster.checkpoints import Checkpoints
from tradewind.settings import Settings
from tradewind.simulate import simulate
from tradewind.store.state import pack

EVENTS = 1_000_000


def size(kafka: str, scratch: Path) -> None:
    market = simulate(users=EVENTS // 3, brands=5_000, items_per_brand=20, days=7, events=EVENTS)
    events, items = market.events.with_row_index("id"), len(market.items)
    with deploy(kafka, scratch, scores_k=0) as deployment:
        settings = deployment.settings
        worker, learner = servers = [deployment.start(role) for role in ("worker", "learner")]
        send(settings, market.items, None)
        for server in servers:
            until(lambda s=server: s.get("/v1/status")["items"] == items, 600, pause=1)
        before = [_usage(server.wait_until_ready()) for server in servers]
        send(settings, None, events)
        until(lambda: worker.get("/v1/status")["events"] == len(events), 900, pause=1)
        applied = _usage(worker)
        settle(learner, len(events))
        users = worker.get("/v1/status")["users"]
        show("Events", len(events))
        show("Users", users)
        after = applied, _usage(learner)
        for role, earlier, later in zip(("worker", "learner"), before, after, strict=True):
            show(f"The {role}, ns an event", 1e9 * (later - earlier)[0] / len(events))
            show(f"The {role}, MB resident with the catalogue alone", earlier[1] / 1e6)
            show(f"The {role}, MB resident at the end", later[1] / 1e6)
        assert worker.stop() == learner.stop() == 0, deployment.logs()
    _show_saved(settings, users, len(events))
    for kind in ("shards", "journal"):
        with closing(Topic(settings, kind)) as topic:
            held = sum(len(record.value) for record in topic.records())
        show(f"The {kind} topic, bytes an event", held / len(events))


def _usage(server: Server) -> np.ndarray:
    names = "cpu_seconds_total", "resident_memory_bytes"
    return np.array([server.metric(name, "process_") for name in names])


def _show_saved(settings: Settings, users: int, events: int) -> None:
    checkpoints: Any = Checkpoints(settings.data)
    shards = [checkpoints.load(f"shard-{number}")["shard"] for number in range(settings.shards)]
    for part, unit, count in (
        ("users", "a user", users),
        ("histories", "an event", events),
        ("ids", "an event", events),
    ):
        show(f"Shards' {part}, bytes saved {unit}", sum(len(pack(s[part])) for s in shards) / count)
    for name in ("replica", "learner", "model", "market"):
        show(f"The {name} file, MB", checkpoints.latest(name).stat().st_size / 1e6)
