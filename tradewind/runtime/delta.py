"""What a shard tells the rest of the system about a batch. It names no user."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.graph.links import Links
from tradewind.models.ranker import Lessons
from tradewind.models.subgraphs import Subgraphs
from tradewind.recommend.migration import migrate_lessons
from tradewind.store.state import State


class Delta(NamedTuple):
    links: Links  # for every copy of the item graph
    tally: State  # for the market monitor
    outcomes: np.ndarray
    subgraphs: Subgraphs  # for the graph network
    lessons: Lessons  # for the ranker
    accuracy: list[float]

    def state(self) -> State:
        return self._asdict()

    @classmethod
    def from_state(cls, state: State) -> Delta:
        state = state | {"lessons": migrate_lessons(state["lessons"])}
        parts = {"links": Links, "subgraphs": Subgraphs, "lessons": Lessons}
        return cls(**state | {name: part(*state[name]) for name, part in parts.items()})
