"""Kills, pauses and rescales real servers while a simulated stream flows, then counts.

    python -m benchmarks.faults [EVENTS] [SEED]

The events have no ids, so nothing but offsets and the journal keeps them from counting twice.
"""

from __future__ import annotations

import random
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from benchmarks.deployment import Deployment, Server, until
from tradewind.cluster.checkpoints import Checkpoints
from tradewind.graph.batch import WEIGHTS
from tradewind.graph.users import user_key
from tradewind.simulate import simulate
from tradewind.streams.kafka.broker import Broker
from tradewind.streams.kafka.send import open_sender

SESSION = 4  # seconds
SETTINGS = {"kafka_session_seconds": SESSION, "checkpoint_seconds": 5, "scores_k": 3}
LOGINS = 200


def stream(events: int, seed: int) -> pl.DataFrame:
    """A market's events, and visitors who browse, log in and browse on."""
    market = simulate(users=events // 20, brands=48, days=60, events=events, seed=seed).events
    times = market["time"].sample(3 * LOGINS, seed=seed).sort().reshape((3, LOGINS))
    visits = [
        {"user": f"visitor-{number}", "time": time}
        | (
            {"type": "merge", "into": f"member-{number}"}
            if step == 1
            else {"type": "view", "item": "sku-1"}
        )
        for step in range(3)
        for number, time in enumerate(times[step])
    ]
    return pl.concat(
        [market, pl.DataFrame(visits, infer_schema_length=None)], how="diagonal_relaxed"
    ).sort("time", maintain_order=True)


def truth(events: pl.DataFrame) -> dict[str, Any]:
    events = events.filter(pl.col("type") != "merge")
    lengths = dict(events["user"].str.replace("visitor", "member").value_counts().rows())
    return {
        "events": len(events),
        "learned": len(events),
        "users": len(lengths),
        "history lengths": {user_key(user): min(count, 2_048) for user, count in lengths.items()},
    }


class Trial:
    def __init__(self, broker: Broker, folder: Path, events: pl.DataFrame, seed: int) -> None:
        self._broker, self._events, self._random = broker, events, random.Random(seed)
        self._deployment = Deployment(broker.address, folder, **SETTINGS)
        self._workers: list[Server] = []

    def run(self, faults: list[str]) -> dict[str, Any]:
        """Each fault strikes while a slice of the stream is being worked on."""
        with self._deployment as deployment:
            self._workers, self._learner = [deployment.start("worker")], deployment.start("learner")
            slices = self._events.iter_slices(-(-len(self._events) // (len(faults) + 1)))
            for fault, events in zip([*faults, None], slices, strict=True):
                self._feed(events)
                if fault:
                    getattr(self, fault)()
            return self._count()

    def kill_a_worker(self) -> None:
        self._workers.pop(self._random.randrange(len(self._workers))).kill()
        self._workers.append(self._deployment.start("worker"))

    def kill_the_learner(self) -> None:
        self._learner.kill()
        self._learner = self._deployment.start("learner")

    def grow_to_three(self) -> None:
        self._workers += [self._deployment.start("worker") for _ in range(3 - len(self._workers))]

    def shrink_to_two(self) -> None:
        assert self._workers.pop(self._random.randrange(3)).stop() == 0

    def pause_a_worker(self) -> None:
        """Until others have its shards. It wakes in mid-step, believing that it still owns them."""
        paused, *others = self._random.sample(self._workers, len(self._workers))
        paused.process.send_signal(signal.SIGSTOP)
        time.sleep(SESSION)
        shards = self._deployment.settings.shards
        self._until(lambda: sum(worker.metric("shards") for worker in others) == shards)
        paused.process.send_signal(signal.SIGCONT)

    def restart_the_broker(self) -> None:
        self._broker.stop()
        self._broker.start()

    def _feed(self, events: pl.DataFrame) -> None:
        for worker in self._workers:
            worker.wait_until_ready()
        before = self._status()["events"]
        with open_sender(self._deployment.settings, WEIGHTS) as sender:
            sender.events(events, batch=20)
        self._until(lambda: self._status()["events"] > before)
        time.sleep(self._random.random() / 10)

    def _count(self) -> dict[str, Any]:
        expected = truth(self._events)["events"]
        self._until(lambda: self._status()["events"] >= expected)
        self._until(lambda: not any(worker.metric("lag") for worker in self._workers))
        self._until(lambda: self._learner.metric("learner_lag") == 0)
        for worker in self._workers:  # any worker answers for any user
            for number in range(12):
                self._until(lambda: worker.get("/v1/recommendations", user=f"visitor-{number}"))  # noqa: B023
        status = self._status()
        assert "Traceback" not in self._deployment.logs(), self._deployment.logs()
        for server in [*self._workers, self._learner]:
            assert server.stop() == 0, self._deployment.logs()
        return {"events": status["events"], "users": status["users"]} | self._read_checkpoints()

    def _read_checkpoints(self) -> dict[str, Any]:
        settings = self._deployment.settings
        load: Any = Checkpoints(settings.data).load
        replica, lengths = load("replica")["replica"], {}
        for shard in (load(f"shard-{number}")["shard"] for number in range(settings.shards)):
            held = zip(shard["users"]["rows"]["key"], shard["histories"]["length"], strict=True)
            lengths |= {int(key): int(length) for key, length in held if length}
        counts = replica["graph"]["counts"]["items"]
        totals = np.column_stack([counts[name] for name in ("purchases", "takers", "repeats")])
        names = replica["catalogue"]["items"]
        return {
            "learned": sum(load("learner")["cursor"]["ledger"]["events"]),
            "history lengths": lengths,
            # The visitors' one item is left out: their visits depend on when a merge lands.
            "item counts": {
                n: t for n, t in zip(names, totals.tolist(), strict=True) if n != "sku-1"
            },
        }

    def _status(self) -> dict[str, Any]:
        return self._until(
            lambda: self._workers[0].get("/readyz") and self._workers[0].get("/v1/status")
        )

    def _until(self, look: Callable[[], Any]) -> Any:
        return until(look, 300, self._deployment.logs, pause=0.25)


def main(events: int = 1_000_000, seed: int = 0) -> None:
    faults = ["kill_a_worker", "kill_the_learner", "pause_a_worker"] * 2 + ["restart_the_broker"]
    random.Random(seed).shuffle(faults)
    faults = ["kill_a_worker", "grow_to_three", *faults, "shrink_to_two", "kill_a_worker"]
    frame = stream(events, seed)
    with TemporaryDirectory() as scratch, Broker(Path(scratch, "broker")) as broker:
        calm = Trial(broker, Path(scratch, "calm"), frame, seed).run([])
        print("Faults:", ", ".join(fault.replace("_", " ") for fault in faults), flush=True)
        shaken = Trial(broker, Path(scratch, "shaken"), frame, seed).run(faults)
    expected = calm | truth(frame)
    for name, value in shaken.items():
        verdict = "equal" if value == calm[name] == expected[name] else "DIFFERENT"
        print(f"{name:16}{len(value) if isinstance(value, dict) else value:>12,}  {verdict}")
    sys.exit(not shaken == calm == expected)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
