"""Prometheus metrics, and the last minutes of the same figures for people to look at."""

from __future__ import annotations

import time
from collections import Counter as Tally
from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
)

from tradewind.market.results import NOTICES, STRUCTURAL
from tradewind.service import Service
from tradewind.streams.schema import IngestReport

SAMPLE_SECONDS, SAMPLES = 2, 300
OUTCOMES = ("accepted", "duplicates", "rejected", "skipped")
MOST_REASONS = 50
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5, 30)


@dataclass(frozen=True)
class Sample:
    """The figures of a few seconds."""

    time: datetime
    events_per_second: float
    lists_per_second: float
    rejected_per_second: float
    median_ms: float | None  # to answer with a list
    p99_ms: float | None
    lag: int | None  # records waiting in Kafka
    accuracy: float | None


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self.request_seconds = Histogram(
            "tradewind_request_seconds",
            "Time to answer an HTTP request",
            ["route"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self.errors = Counter(
            "tradewind_request_errors", "Error replies", ["route", "status"], registry=registry
        )
        self._posted = Counter(
            "tradewind_http_events", "Events sent over HTTP", ["outcome"], registry=registry
        )
        self._held = {
            name: Gauge(f"tradewind_{name}", f"All {name} so far", registry=registry)
            for name in ("events", "users", "items", "brands")
        }
        self._accuracy = Gauge("tradewind_accuracy", "Live NDCG@10", registry=registry)
        self._alerts = Gauge("tradewind_alerts", "Alerts raised", ["kind"], registry=registry)
        for outcome in OUTCOMES:
            self._posted.labels(outcome)

        self.started = time.time()
        self.samples: deque[Sample] = deque(maxlen=SAMPLES)
        self.reasons: Tally[str] = Tally()
        self.list_seconds: list[float] = []  # since the last sample
        self._last: tuple[float, int, int] | None = None

    def count(self, report: IngestReport) -> IngestReport:
        for outcome in OUTCOMES:
            if amount := getattr(report, outcome):
                self._posted.labels(outcome).inc(amount)
        for reason, amount in report.reasons.items():
            known = reason in self.reasons or len(self.reasons) < MOST_REASONS
            self.reasons[reason if known else "another reason"] += amount
        return report

    @property
    def rejected(self) -> int:
        """Since this process started, over HTTP and from Kafka."""
        posted = self._registry.get_sample_value(
            "tradewind_http_events_total", {"outcome": "rejected"}
        )
        return int(posted or 0) + (_from_kafka("tradewind_kafka_rejected_total") or 0)

    def sample(self, service: Service) -> None:
        status, now, rejected = service.status(), time.monotonic(), self.rejected
        waits, self.list_seconds = self.list_seconds, []
        last, self._last = self._last, (now, status.events, rejected)
        if last is None:
            return
        counts = max(status.events - last[1], 0), len(waits), rejected - last[2]
        events, lists, rejects = (round(count / (now - last[0]), 1) for count in counts)
        median, p99 = (np.percentile(waits, [50, 99]) * 1e3).tolist() if waits else (None, None)
        lag = _from_kafka("tradewind_kafka_lag")
        self.samples.append(
            Sample(datetime.now(UTC), events, lists, rejects, median, p99, lag, status.accuracy)
        )

    def exposition(self, service: Service) -> bytes:
        status, kinds = service.status(), Tally(alert.kind for alert in service.alerts())
        for name, gauge in self._held.items():
            gauge.set(getattr(status, name))
        self._accuracy.set(np.nan if status.accuracy is None else status.accuracy)
        for kind in STRUCTURAL + NOTICES:
            self._alerts.labels(kind).set(kinds[kind])
        return generate_latest(self._registry) + generate_latest(REGISTRY)


def _from_kafka(name: str) -> int | None:
    """The sum of a metric that Kafka mode keeps in the default registry."""
    families = REGISTRY.restricted_registry([name]).collect()
    values = [sample.value for family in families for sample in family.samples]
    return int(sum(values)) if values else None
