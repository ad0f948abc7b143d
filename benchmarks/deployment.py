"""Real `tradewind serve` processes and plain Kafka clients, for benchmarks and tests."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import requests
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from tradewind.errors import UnavailableError
from tradewind.settings import Settings
from tradewind.streams.kafka.broker import HOST, free_port
from tradewind.streams.kafka.topics import Topics, ensure_topics

PATIENCE = 120  # seconds; a first run compiles kernels
KEY = "a-key-for-this-run-only"
TRADEWIND = [sys.executable, "-c", "from tradewind.cli import main; main()"]


def until(
    look: Callable[[], Any],
    seconds: float = PATIENCE,
    explain: Callable[[], Any] = str,
    pause: float = 0.05,
) -> Any:
    """The first true result of looking again and again."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(UnavailableError, requests.RequestException):
            if found := look():
                return found
        time.sleep(pause)
    raise TimeoutError(f"Still waiting after {seconds} s. {explain()}")


class Topic:
    """One topic, as a user's own producer and consumer see it."""

    def __init__(self, settings: Settings, kind: str) -> None:
        self._servers, self.name = settings.kafka, getattr(Topics.of(settings), kind)
        self._partitions = ensure_topics(settings, [kind])[0][self.name]
        self._records: list[Any] = []

    @cached_property
    def _producer(self) -> KafkaProducer:
        return KafkaProducer(bootstrap_servers=self._servers, batch_size=2**18, linger_ms=20)

    @cached_property
    def _consumer(self) -> KafkaConsumer:
        consumer = KafkaConsumer(bootstrap_servers=self._servers, fetch_max_wait_ms=20)
        consumer.assign([TopicPartition(self.name, number) for number in range(self._partitions)])
        consumer.seek_to_beginning()
        return consumer

    def write(self, values: Iterable[Any], key: str | None = None, **options: Any) -> None:
        """Bytes and None go as they are, and anything else as JSON."""
        raw = (v if v is None or isinstance(v, bytes) else json.dumps(v).encode() for v in values)
        sent = [self._producer.send(self.name, v, key and key.encode(), **options) for v in raw]
        self._producer.flush()
        for future in sent:
            future.get()

    def poll(self, seconds: float) -> list[Any]:
        found = self._consumer.poll(int(1_000 * seconds), max_records=100_000).values()
        self._records += (new := [record for records in found for record in records])
        return new

    def records(self) -> list[Any]:
        ends = self._consumer.end_offsets(list(self._consumer.assignment()))
        while any(self._consumer.position(partition) < end for partition, end in ends.items()):
            self.poll(0.05)
        return self._records

    def latest(self) -> dict[str, Any]:
        """What compaction would leave, with None for a tombstone."""
        return {r.key.decode(): r.value and json.loads(r.value) for r in self.records()}

    def close(self) -> None:
        for client in {"_producer", "_consumer"} & vars(self).keys():
            getattr(self, client).close()


class Server:
    def __init__(self, settings: dict[str, Any], log: Path, arguments: list[str]) -> None:
        self.port, self.log = free_port(), log
        self.url = f"http://{HOST}:{self.port}"
        given = settings | {"api_key": KEY, "port": self.port}
        variables = {f"TRADEWIND_{name.upper()}": str(value) for name, value in given.items()}
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [*TRADEWIND, *arguments], env=os.environ | variables, stdout=output, stderr=output
            )
        self.http = requests.Session()
        self.http.trust_env, self.http.headers["Authorization"] = False, f"Bearer {KEY}"

    def call(self, method: str, path: str, body: Any = None, **params: Any) -> requests.Response:
        reply = self.http.request(method, self.url + path, params=params, json=body, timeout=30)
        reply.raise_for_status()
        return reply

    def get(self, path: str, **params: Any) -> Any:
        return self.call("GET", path, **params).json()

    def metric(self, name: str, prefix: str = "tradewind_kafka_") -> float:
        """Summed over its labels."""
        families = text_string_to_metric_families(self.call("GET", "/metrics").text)
        wanted = prefix + name
        return sum(s.value for family in families for s in family.samples if s.name == wanted)

    def wait_until_ready(self) -> Self:
        until(lambda: self.get("/readyz"), 300, self.log.read_text, pause=0.25)
        return self

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(60)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Deployment:
    """Servers that share a broker, a prefix and a folder."""

    def __init__(self, kafka: str, folder: Path, **settings: Any) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._servers = folder, []
        self._given = {"kafka": kafka, "kafka_prefix": folder.name, "data": folder / "data"}
        self._given |= settings
        self.settings = Settings(**self._given)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for server in self._servers:
            server.kill()

    def start(self, role: str = "all") -> Server:
        log = self._folder / f"{role}-{len(self._servers)}.log"
        self._servers.append(Server(self._given, log, ["serve", "--role", role]))
        return self._servers[-1]

    def logs(self) -> str:
        return "".join(f"\n== {s.log.name}\n{s.log.read_text()[-3_000:]}" for s in self._servers)
