"""Finds an event's visit in its user's history."""

from __future__ import annotations

import numpy as np

from tradewind.graph.history import OPENS_VISIT
from tradewind.graph.kernel import flat_kernel


@flat_kernel
def locate(history: np.ndarray, link: np.record) -> tuple[int, int, int]:
    """Where the event's visit starts, the event's own place, and where the visit ends.

    All three are equal if the history no longer holds the event.
    """
    place, high = 0, len(history)
    while place < high:
        middle = (place + high) // 2
        if history[middle].time < link.time:
            place = middle + 1
        else:
            high = middle
    while place < len(history) and history[place].time == link.time:
        if history[place].item == link.item:
            start, end = place, place + 1
            while start > 0 and not history[start].marks & OPENS_VISIT:
                start -= 1
            while end < len(history) and not history[end].marks & OPENS_VISIT:
                end += 1
            return start, place, end
        place += 1
    return 0, 0, 0
