"""Publishes files to the input topics, as plain JSON that any consumer can read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Literal

import polars as pl
from kafka import KafkaProducer, errors

from tradewind.errors import InputError, UnavailableError
from tradewind.settings import Settings
from tradewind.streams.intake import Intake
from tradewind.streams.kafka.check import explain
from tradewind.streams.kafka.security import client_options
from tradewind.streams.kafka.topics import Topics, ensure_topics
from tradewind.streams.options import ReadOptions
from tradewind.streams.schema import EVENT_SCHEMA, IngestReport

FILLS_GAPS = "_fills_gaps"  # marks an item's row that must not replace what the catalogue says
STEP = 5_000  # events between waits for the broker, which keeps partitions close in event time

Record = tuple[str | None, str, int | None]  # a key, a value and a partition


class Sender:
    def __init__(self, settings: Settings, types: Iterable[str], producer: KafkaProducer) -> None:
        self._settings, self._topics, self._producer = settings, Topics.of(settings), producer
        # The deployment hashes e-mail ids, with a key that a sender need not have.
        intake = Intake(set(types), b"", ReadOptions(mapping=settings.mapping))
        self._intake = intake.keeping_addresses()
        self._known: dict[str, int] = {}

    def events(
        self,
        source: Any,
        options: ReadOptions | None = None,
        batch: int = 1,
        progress: Callable[[int, int], None] | None = None,
    ) -> IngestReport:
        """A file's rows get ids from their content, so sending it again adds nothing."""
        found = self._intake.events(source, options)
        if found.items is not None:
            self._send_table(found.items, "item", fills_gaps=True)
        topic, done = self._topics.events, 0
        partitions = self._partitions("events")
        step = max(STEP, batch * partitions)
        for rows in (rows for chunk in found.chunks() for rows in chunk.iter_slices(step)):
            if "fingerprint" in rows.columns:
                rows = rows.with_columns(id=pl.coalesce("id", pl.format("row:{}", "fingerprint")))
            moment = pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
            lines = _as_json(rows.select(list(EVENT_SCHEMA)).with_columns(moment))
            self._publish(topic, _records(rows["user"], lines, batch, partitions))
            done += len(rows)
            if progress:
                progress(done, found.total)
        found.report.accepted = done
        return found.report

    def table(
        self, source: Any, key: Literal["item", "user"], options: ReadOptions | None = None
    ) -> IngestReport:
        table, report = self._intake.table(source, key, options)
        self._send_table(table, key)
        report.accepted = len(table)
        return report

    def _send_table(
        self, table: pl.DataFrame, key: Literal["item", "user"], fills_gaps: bool = False
    ) -> None:
        self._partitions(f"{key}s")
        for rows in table.iter_slices(STEP):
            keys = rows[key]
            if fills_gaps:  # under a key of its own, or compaction would drop the real row
                keys, rows = (
                    f"{FILLS_GAPS}:" + keys,
                    rows.with_columns(pl.lit(True).alias(FILLS_GAPS)),
                )
            self._publish(getattr(self._topics, f"{key}s"), _records(keys, _as_json(rows), 1, 1))

    def _partitions(self, kind: str) -> int:
        """Makes the topic if it is missing."""
        if (name := getattr(self._topics, kind)) not in self._known:
            self._known |= ensure_topics(self._settings, [kind])[0]
        return self._known[name]

    def _publish(self, topic: str, records: Iterable[Record]) -> None:
        sent = [
            self._producer.send(topic, value.encode(), key and key.encode(), partition=partition)
            for key, value, partition in records
        ]
        self._producer.flush()
        for future in sent:
            future.get()


@contextmanager
def open_sender(settings: Settings, types: Iterable[str]) -> Iterator[Sender]:
    """`types` are the built-in event types."""
    options: dict[str, Any] = {"batch_size": 256 * 1_024, "linger_ms": 50}
    try:
        producer = KafkaProducer(**client_options(settings), **options, bootstrap_timeout_ms=5_000)
        with closing(producer):
            yield Sender(settings, [*types, *settings.weights], producer)
    except errors.TopicAuthorizationFailedError as error:
        raise UnavailableError(f"This account needs the right WRITE to send: {error}") from None
    except errors.MessageSizeTooLargeError:
        raise InputError("A record is larger than Kafka takes. Try a smaller --batch.") from None
    except errors.KafkaError as error:
        raise UnavailableError(explain(error, settings)) from None


def _as_json(rows: pl.DataFrame) -> pl.Series:
    given = [column.name for column in rows if column.count()]
    return rows.select(pl.struct(given).struct.json_encode()).to_series()


def _records(keys: pl.Series, lines: pl.Series, batch: int, partitions: int) -> Iterable[Record]:
    if batch == 1:
        return zip(keys, lines, [None] * len(keys), strict=True)
    # A user's events stay in one partition, and so in order.
    rows = pl.DataFrame({"partition": keys.hash() % partitions, "line": lines})
    number = pl.int_range(pl.len()).over("partition") // batch
    arrays = rows.with_columns(number=number).group_by("partition", "number", maintain_order=True)
    joined = arrays.agg(pl.col("line").str.join(",")).select("partition", "line")
    return ((None, f"[{line}]", partition) for partition, line in joined.iter_rows())
