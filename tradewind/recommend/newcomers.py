"""Gives a newly listed product a fair start, by borrowing the record of the one most like it."""

from __future__ import annotations

import numpy as np

from tradewind.graph.batch import DAY
from tradewind.graph.clock import present
from tradewind.graph.items import Counts
from tradewind.graph.kernel import step
from tradewind.graph.traits import FACETS
from tradewind.recommend.workspace import Shelf

TRIAL = 21 * DAY  # after which a product that nobody took stands on its own record


@step
def is_newcomer(item: int, shelf: Shelf, counts: Counts) -> bool:
    stats = counts.items[item]
    return stats.takers == 0 and present(shelf.dial) - stats.first_stamp < TRIAL


@step
def find_records(items: np.ndarray, shelf: Shelf, counts: Counts, records: np.ndarray) -> None:
    """For each item, the one whose counts and neighbour scores describe it: mostly itself."""
    for index, item in enumerate(items):
        records[index], most, least = item, 0, np.inf
        if not is_newcomer(item, shelf, counts):
            continue
        for facet in shelf.traits[item, :FACETS]:
            for leader in counts.leaders[facet]:
                shared = _shared(shelf.traits[item], shelf.traits[leader.item])
                # Among equally alike products the humblest, since few launches are hits.
                if leader.weight > 0 and (shared, -leader.weight) > (most, -least):
                    records[index], most, least = leader.item, shared, leader.weight


@step
def _shared(traits: np.ndarray, others: np.ndarray) -> int:
    count = 0
    for trait in traits:
        for other in others:
            count += trait == other and trait > 0
    return count
