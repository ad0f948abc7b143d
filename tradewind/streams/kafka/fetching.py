"""Reads whole fetches from offsets that the caller names, so no position lives in a client."""

from __future__ import annotations

import time
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any, NamedTuple, Protocol

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

STALE_SECONDS = 0.06


class Record(Protocol):
    offset: int
    timestamp: int  # in milliseconds
    key: Any  # bytes or None, as is the value
    value: Any


class Fetch(NamedTuple):
    records: list[Record]
    next: int  # the offset to ask for next
    end: int  # of the partition, as last heard
    heard: float  # when that was
    missed: int = 0  # records that retention deleted before they were read
    rewound: bool = False  # the partition ends before the offset asked for: it was made anew


Offsets = Mapping[TopicPartition, int]
Fetches = dict[TopicPartition, Fetch]
Poll = Callable[[Offsets, float], Fetches]


def consumer_options(one_partition: bool) -> dict[str, Any]:
    return {
        "enable_auto_commit": False,
        "auto_offset_reset": "none",  # a missing offset is reported, never skipped in silence
        "isolation_level": "read_committed",
        "max_partition_fetch_bytes": 2 * 2**20,
        # A partition that becomes readable waits for the others' fetch in flight to its broker.
        "fetch_max_wait_ms": 400 if one_partition else 50,
        "metadata_max_age_ms": 60_000,
    }


async def fetch(consumer: AIOKafkaConsumer, wanted: Offsets, timeout: float) -> Fetches:
    """A result for each wanted partition that is assigned and that the broker has answered for."""
    subscription = consumer._subscription.subscription
    assignment = subscription and subscription.assignment
    if not assignment or not assignment.active:
        return {}
    states = {tp: assignment.state_value(tp) for tp in wanted if tp in assignment.tps}
    if not states:
        return {}
    for tp, state in states.items():
        if not state.has_valid_position or state.position != wanted[tp]:
            consumer.seek(tp, wanted[tp])
    try:
        found = await _read(consumer, states, timeout)
    except OffsetOutOfRangeError as error:
        return await _out_of_range(consumer, error.args[0]) if assignment.active else {}
    if not assignment.active:  # a rebalance has moved every position
        return {}
    return {
        tp: Fetch(
            found.get(tp, []), state.position, max(state.lso, state.position), state.timestamp / 1e3
        )
        for tp, state in states.items()
        if state.lso is not None
    }


def top_up(fetches: Fetches, partitions: Container[TopicPartition], poll: Poll) -> None:
    """aiokafka fetches ahead only once, so after a pause it holds just what came at its start."""
    stale = {
        tp: got.next
        for tp, got in fetches.items()
        if tp in partitions and got.records and got.next == got.end
        if got.heard < time.time() - STALE_SECONDS
    }
    for tp, more in poll(stale, STALE_SECONDS).items() if stale else ():
        if more.records:
            fetches[tp] = more._replace(records=fetches[tp].records + more.records)


async def _read(
    consumer: AIOKafkaConsumer, partitions: Iterable[TopicPartition], timeout: float
) -> dict[TopicPartition, list[Record]]:
    """`getmany`, with two changes for which aiokafka has no option."""
    fetcher = consumer._fetcher
    # Or a partition that is held back would stop all fetches from its broker for 100 ms.
    fetcher._prefetch_backoff = 0
    for buffered in fetcher._records.values():
        if records := getattr(buffered, "_partition_records", None):
            # The parser's own record has every field of Record; a copy costs 2 µs.
            records._consumer_record = lambda _, record: record
    return await consumer.getmany(*partitions, timeout_ms=int(1_000 * timeout))


async def _out_of_range(consumer: AIOKafkaConsumer, asked: Offsets) -> Fetches:
    first = await consumer.beginning_offsets(list(asked))
    end = await consumer.end_offsets(list(asked))
    return {
        tp: Fetch([], first[tp], end[tp], time.time(), max(first[tp] - offset, 0), offset > end[tp])
        for tp, offset in asked.items()
        if not first[tp] <= offset <= end[tp]
    }
