"""Speed and memory of intake, on simulated events: python -m benchmarks.intake [ROWS]"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from subprocess import run
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from tradewind.streams.intake import Intake

INTAKE = Intake(("view", "cart", "purchase", "return"), b"key")
FETCH = 5_000


def simulated(rows: int, seed: int = 0) -> pl.DataFrame:
    """Events in no order of time."""
    random = np.random.default_rng(seed)

    def names(prefix: str, count: int) -> pl.Series:
        return prefix + pl.Series(random.integers(0, count, rows)).cast(pl.String)

    seconds = pl.Series(1_700_000_000 + random.integers(0, 30_000_000, rows))
    return pl.DataFrame(
        {
            "id": names("e", 10**12),
            "user": names("u", 1_000_000),
            "type": random.choice(["view", "cart", "purchase"], rows),
            "item": names("sku-", 50_000),
            "brand": names("brand-", 2_000),
            "time": (seconds * 10**6).cast(pl.Datetime("us", "UTC")),
            "quantity": random.integers(1, 4, rows),
            "price": random.integers(100, 9_999, rows) / 100,
        }
    )


def as_text(events: pl.DataFrame) -> pl.DataFrame:
    return events.with_columns(pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%SZ"))


def consume(source: object) -> int:
    return sum(map(len, INTAKE.events(source).chunks()))


def cpu_seconds(work: Callable[[], object], calls: int) -> float:
    """For one call, in the best of five rounds."""
    rounds = []
    for _ in range(5):
        start = time.process_time()
        for _ in range(calls):
            work()
        rounds.append((time.process_time() - start) / calls)
    return min(rounds)


def measure_messages() -> None:
    events = simulated(500_000)
    values = as_text(events.head(FETCH)).write_ndjson().encode().splitlines()
    packed = [b"[" + b",".join(values[at : at + 100]) + b"]" for at in range(0, FETCH, 100)]
    tracked = [
        json.dumps(
            {
                "type": "track",
                "event": "Product Viewed",
                "messageId": event["id"],
                "userId": event["user"],
                "timestamp": event["time"],
                "properties": {"product_id": event["item"], "price": event["price"]},
            }
        ).encode()
        for event in map(json.loads, values)
    ]
    small = events.head(50)
    print(f"One JSON event: {cpu_seconds(lambda: consume(values[0]), 200) * 1e6:.0f} µs")
    print(f"A frame of 50: {cpu_seconds(lambda: consume(small), 200) * 1e6:.0f} µs")
    print(f"A large frame: {len(events) / cpu_seconds(lambda: consume(events), 1):,.0f} a second")
    for name, fetch in {"one event": values, "100 events": packed, "Segment": tracked}.items():
        stamps = [1_800_000_000_000] * len(fetch)
        seconds = cpu_seconds(lambda: INTAKE.records(fetch, stamps), 5)  # noqa: B023
        print(f"A Kafka fetch, {name} a value: {FETCH / seconds:,.0f} a second")


def measure_file(path: Path) -> None:
    start = time.process_time()
    rows = consume(path)
    speed = rows / (time.process_time() - start)
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    peak = int(status["VmHWM"].split()[0]) // 1024
    print(f"{path.name}, {rows:,} rows: {speed:,.0f} a second, {peak} MiB at the peak")


def main(rows: int) -> None:
    measure_messages()
    with TemporaryDirectory() as folder:
        events = simulated(rows)
        as_text(events).write_csv(Path(folder, "events.csv"))
        as_text(events).write_ndjson(Path(folder, "events.jsonl"))
        events.write_parquet(Path(folder, "events.parquet"))
        for path in sorted(Path(folder).iterdir()):
            # A process each, so that the peak is the import's own.
            run([sys.executable, "-m", "benchmarks.intake", str(path)], check=True)


if __name__ == "__main__":
    argument = sys.argv[1] if len(sys.argv) > 1 else "1000000"
    if argument.isdigit():
        main(int(argument))
    else:
        measure_file(Path(argument))
