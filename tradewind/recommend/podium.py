"""Keeps the few best of many offers, in arrays that the caller supplies."""

from __future__ import annotations

from typing import Any

import numpy as np

from tradewind.graph.kernel import brief_kernel, step

PLACE = np.dtype([("item", "<i4"), ("value", "<f4")])


@step
def vacate(podium: np.ndarray) -> None:
    for place in podium:
        place.item, place.value = -1, 0


@step
def offer(podium: np.ndarray, item: int, value: Any) -> float:
    """Insert an item that beats the last place. Gives the value that the next must beat."""
    place = len(podium) - 1
    while place > 0 and podium[place - 1].value < value:
        podium[place] = podium[place - 1]
        place -= 1
    podium[place].item, podium[place].value = item, value
    return podium[-1].value


@brief_kernel
def leaders(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores, best first. Of equal ones, the earlier leads."""
    podium, floor = np.empty(min(count, len(scores)), PLACE), -np.inf
    for index in range(len(podium)):
        podium[index].item, podium[index].value = 0, floor
    for index, score in enumerate(scores):
        if score > floor:
            floor = offer(podium, index, score)
    return np.array([podium[index].item for index in range(len(podium))])
