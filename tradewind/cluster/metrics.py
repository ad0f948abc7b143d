"""The stream's figures, for Prometheus."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

PREFIX = "tradewind_kafka_"
_COUNTERS = {
    "events": "Events applied by this process",
    "duplicates": "Events left out because their id had been seen",
    "rejected": "Records or events of the input topics that were rejected",
    "lost_records": "Records that retention deleted before they were read",
    "scores": "Lists published to the scores topic",
    "checkpoint_failures": "Checkpoints and models that could not be saved",
    "restarts": "Times that the stream failed and was started again",
}

logger = logging.getLogger("tradewind")

Readings = Callable[[], dict[str, tuple[str, float | None]]]


@dataclass(eq=False)
class Meter(Collector):
    """It outlives a restart of the stream."""

    readings: Readings  # further gauges: a name, with its meaning and its value
    events: int = 0
    duplicates: int = 0
    rejected: int = 0
    lost_records: int = 0
    scores: int = 0
    checkpoint_failures: int = 0
    restarts: int = 0
    scores_owed: int = 0
    leading: bool = False
    training: bool = False
    current_as_of: float | None = None
    lag: dict[str, int] = field(default_factory=dict)
    shard_users: dict[int, int] = field(default_factory=dict)

    def report_loss(self, where: str, records: int) -> None:
        self.lost_records += records
        logger.error(
            "DATA LOST: retention deleted %d records of %s before they were read. Tradewind goes "
            "on without them. Raise retention.ms, or keep it running.",
            *(records, where),
        )

    def collect(self) -> Iterator[Metric]:
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(PREFIX + name, meaning, getattr(self, name))
        staleness = self.current_as_of and time.time() - self.current_as_of
        gauges = self.readings() | {
            "freshness_seconds": ("How old an unapplied record of this worker can be", staleness),
            "scores_owed": ("Users whose new list is not published yet", self.scores_owed),
            "shards": ("Shards that this process holds", len(self.shard_users)),
            "learner": ("1 if this process is the learner", self.leading),
            "learner_training": ("1 if it also has training steps due", self.training),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(
                PREFIX + name, meaning, float("nan") if value is None else value
            )
        for name, meaning, label in (
            ("lag", "Records that this process has yet to deal with", "topic"),
            ("shard_users", "Users in each shard that this process holds", "shard"),
        ):
            family = GaugeMetricFamily(PREFIX + name, meaning, labels=[label])
            for key, count in dict(getattr(self, name)).items():
                family.add_metric([str(key)], count)
            yield family
