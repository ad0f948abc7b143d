"""Brings what store format 1 saved up to date. Its ranker had only 93 features.

The others are the last columns. They get zeros, so a stored model answers as before until it
learns more.
"""

from __future__ import annotations

import numpy as np

from tradewind.models.spectrum import NO_SPECTRUM
from tradewind.recommend.features import WIDTH
from tradewind.store.state import State


def migrate_model(state: State) -> State:
    by_feature, others = state["ranker"][:5], state["ranker"][5:]
    ranker = [*(_widened(array, 0) for array in by_feature), *others]
    return {"spectrum": NO_SPECTRUM} | state | {"ranker": ranker}


def migrate_ranker(state: State) -> State:
    """The state of a `RankerTrainer`."""
    if state["spread"].shape[1] == WIDTH:
        return state
    weights = state["weights"]
    for named in (weights["values"], state["average"]):
        named |= {name: _widened(named[name], 0) for name in ("direct", "first")}
    for moments in weights["moments"]:
        moments[:2] = (_widened(moment, 0) for moment in moments[:2])
    state["memory"]["columns"] = migrate_lessons(state["memory"]["columns"])
    return state | {"spread": _widened(state["spread"], 1)}


def migrate_lessons(columns: list[np.ndarray]) -> list[np.ndarray]:
    return [_widened(columns[0], 2), *columns[1:]]


def _widened(array: np.ndarray, axis: int) -> np.ndarray:
    if array.shape[axis] == WIDTH:
        return array
    margins = [(0, 0)] * array.ndim
    margins[axis] = 0, WIDTH - array.shape[axis]
    return np.pad(array, margins)
