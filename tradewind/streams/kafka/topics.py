"""The topics and groups of a deployment: their names, how they are made, and the rights needed."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, errors

from tradewind.errors import InputError, UnavailableError
from tradewind.settings import Settings
from tradewind.streams.kafka.security import client_options

_DAY_MS = 86_400_000
# Kafka deletes and compacts only closed segments, so erasure needs them to close in time.
_INTERNAL = {"cleanup.policy": "delete", "retention.ms": 3 * _DAY_MS, "segment.ms": _DAY_MS}
_COMPACTED = {"cleanup.policy": "compact", "max.compaction.lag.ms": _DAY_MS}


class Spec(NamedTuple):
    sharded: bool  # made with a partition for each shard, or else with one
    config: dict[str, Any]
    rights: tuple[str, ...]  # that `serve` needs


SPECS = {
    "events": Spec(True, {}, ("READ",)),
    "items": Spec(False, _COMPACTED, ("READ",)),
    "users": Spec(False, _COMPACTED, ("READ",)),
    "scores": Spec(True, _COMPACTED, ("READ", "WRITE")),
    "brands": Spec(False, _COMPACTED, ("WRITE",)),
    "alerts": Spec(False, {}, ("WRITE",)),
    "rejected": Spec(False, {}, ("WRITE",)),
    "shards": Spec(True, _INTERNAL, ("READ", "WRITE")),
    "journal": Spec(False, _INTERNAL, ("READ", "WRITE")),
}


class Topics(NamedTuple):
    events: str
    items: str
    users: str
    scores: str
    brands: str
    alerts: str
    rejected: str
    shards: str
    journal: str

    @classmethod
    def of(cls, settings: Settings) -> Topics:
        if unknown := settings.kafka_topics.keys() - SPECS.keys():
            raise InputError(
                f"kafka_topics has no {min(unknown)!r}. The topics are: {', '.join(SPECS)}."
            )
        names = {kind: f"{settings.kafka_prefix}.{kind}" for kind in SPECS} | settings.kafka_topics
        if len(set(names.values())) < len(names):
            raise InputError("kafka_topics gives two topics the same name.")
        return cls(**names)


def groups(settings: Settings) -> tuple[str, str]:
    """The consumer groups of the workers and of the learners."""
    return f"{settings.kafka_prefix}.workers", f"{settings.kafka_prefix}.learners"


@contextmanager
def admin_client(settings: Settings) -> Iterator[KafkaAdminClient]:
    options = client_options(settings) | {"bootstrap_timeout_ms": 5_000}
    with closing(KafkaAdminClient(**options, request_timeout_ms=15_000)) as admin:
        yield admin


def describe(admin: KafkaAdminClient, names: Collection[str]) -> dict[str, dict[str, Any]]:
    return {topic["name"]: topic for topic in admin.describe_topics(list(names))}


def ensure_topics(
    settings: Settings, kinds: Collection[str] = SPECS
) -> tuple[dict[str, int], str | None]:
    """Make what is missing. Gives each topic's number of partitions, and the journal's own id."""
    names = {getattr(Topics.of(settings), kind): kind for kind in kinds}
    with admin_client(settings) as admin:
        for name, topic in describe(admin, names).items():
            if topic["error_code"] == errors.TopicAuthorizationFailedError.errno:
                raise InputError(f"This account has no right to the topic {name}.")
            if topic["error_code"] == errors.UnknownTopicOrPartitionError.errno:
                _create(admin, name, SPECS[names[name]], settings)
        for _ in range(100):
            topics = describe(admin, names)
            found = {name: len(topic["partitions"]) for name, topic in topics.items()}
            if all(found.values()):
                break
            time.sleep(0.1)
        else:
            raise UnavailableError(f"The topic {min(found, key=found.__getitem__)} is not ready.")
    if found.get(journal := Topics.of(settings).journal, 1) != 1:
        raise InputError(f"The topic {journal} must have exactly one partition.")
    return found, topics.get(journal, {}).get("topic_id")


def _create(admin: KafkaAdminClient, name: str, spec: Spec, settings: Settings) -> None:
    brokers = len(admin.describe_cluster()["brokers"])
    shape = {
        "num_partitions": settings.shards if spec.sharded else 1,
        "replication_factor": settings.kafka_replication or min(brokers, 3),
        "configs": {key: str(value) for key, value in spec.config.items()},
    }
    try:
        admin.create_topics({name: shape})
    except errors.TopicAlreadyExistsError:
        pass  # another process was quicker
    except (errors.TopicAuthorizationFailedError, errors.PolicyViolationError):
        raise InputError(
            f"The topic {name} is missing, and this account may not create it. "
            "`tradewind check` lists the topics to make."
        ) from None
