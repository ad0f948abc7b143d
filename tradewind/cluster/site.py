"""What the parts of one process have in common while it is connected."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from tradewind.cluster.checkpoints import Checkpoints
from tradewind.cluster.echo import Echoes
from tradewind.cluster.metrics import Meter
from tradewind.settings import Settings
from tradewind.streams.intake import Intake
from tradewind.streams.kafka.topics import Topics
from tradewind.streams.kafka.wire import Wire


@dataclass(frozen=True)
class Site:
    settings: Settings
    topics: Topics
    partitions: dict[str, int]  # of each topic, by name
    wire: Wire
    checkpoints: Checkpoints
    intake: Intake
    echoes: Echoes
    meter: Meter

    @property
    def shards(self) -> int:
        return self.partitions[self.topics.shards]

    @property
    def inputs(self) -> tuple[str, str, str]:
        return self.topics.events, self.topics.items, self.topics.users

    def sources(self, heard_of: Iterable[str]) -> set[str]:
        """The input partitions' names, with any that were added since the start."""
        added = {name for name in heard_of if name.rpartition(":")[0] in self.inputs}
        return added.union(
            source_name(topic, partition)
            for topic in self.inputs
            for partition in range(self.partitions[topic])
        )


def source_name(topic: str, partition: int) -> str:
    return f"{topic}:{partition}"
