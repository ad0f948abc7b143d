"""python -m benchmarks.kafka [speed] [size] [latency] [workers] [--kafka HOST:PORT]

speed    events a CPU-second beside peers that do nothing
size     what a large market costs a worker, the learner, the folder and the brokers
latency  from an event in the input topic to its user's list in the scores topic
workers  one worker against three: alerts, accuracy and each one's share of the users
"""

from __future__ import annotations

import argparse
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.kafka.latency import latency
from benchmarks.kafka.size import size
from benchmarks.kafka.speed import speed
from benchmarks.kafka.workers import workers
from tradewind.streams.kafka.broker import Broker


def main() -> None:
    parts = {part.__name__: part for part in (speed, size, latency, workers)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--kafka", help="a broker on which topics may be made and left")
    given = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        kafka = given.kafka or stack.enter_context(Broker(scratch / "broker")).address
        for name in given.parts:
            parts[name](kafka, scratch)


if __name__ == "__main__":
    main()
