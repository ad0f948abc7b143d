"""The market's clock: event time that no stray event can move, and in which silence is short."""

from __future__ import annotations

import numpy as np

from tradewind.graph.batch import DAY
from tradewind.graph.kernel import grown, kernel, step
from tradewind.store.state import State

VOTES = 5  # the clock follows the median time of this many latest visits
LONGEST_SILENCE = 3 * DAY  # a longer gap counts as this long
LATE = 3 * DAY

# Places in `Clock.dial`. The latest visits' times follow.
_NOW, _VISITS, _GAPS, _SKIPPED, _ORIGIN, _BALLOT = range(6)


class Clock:
    """Gives each moment a stamp: seconds of activity since the clock started.

    Everything decays by stamps, so a log from 2011 followed by live traffic has not aged.
    """

    def __init__(self) -> None:
        self.dial = np.zeros(_BALLOT + VOTES, np.int64)
        self.gaps = np.zeros((0, 2), np.int64)  # when each skipped stretch ended, and its length

    @property
    def now(self) -> int:
        """Seconds since 1970, or 0 until the clock has seen enough visits to start."""
        return int(self.dial[_NOW])

    @property
    def started(self) -> int:
        """The first time that the clock showed, or 0."""
        return int(self.dial[_ORIGIN])

    def advance(self, time: np.ndarray, opens_visit: np.ndarray) -> np.ndarray:
        """Move on with these events, and give the stamp of each."""
        room = int(self.dial[_GAPS]) + len(time)
        self.gaps = grown(self.gaps, room)
        return _advance(self.dial, self.gaps, time, opens_visit)

    def state(self) -> State:
        return {"dial": self.dial, "gaps": self.gaps[: self.dial[_GAPS]]}

    def restore(self, state: State) -> None:
        self.dial, self.gaps = state["dial"], state["gaps"]


@step
def now_of(dial: np.ndarray) -> int:
    return dial[_NOW]


@step
def present(dial: np.ndarray) -> int:
    """The stamp of now."""
    return dial[_NOW] - dial[_ORIGIN] - dial[_SKIPPED]


@step
def age_of(dial: np.ndarray, gaps: np.ndarray, time: int) -> int:
    """Seconds of activity since a time; 0 for one that the clock has not reached."""
    age = max(dial[_NOW] - time, 0)
    for gap in range(dial[_GAPS] - 1, -1, -1):
        if gaps[gap, 0] <= time:
            break
        age -= min(gaps[gap, 1], gaps[gap, 0] - time)
    return age


@kernel
def _advance(
    dial: np.ndarray, gaps: np.ndarray, time: np.ndarray, opens_visit: np.ndarray
) -> np.ndarray:
    stamps = np.empty(len(time), np.int64)
    for index in range(len(time)):
        if opens_visit[index]:
            dial[_BALLOT + dial[_VISITS] % VOTES] = time[index]
            dial[_VISITS] += 1
            if dial[_VISITS] >= VOTES and time[index] > dial[_NOW]:
                _move_to(dial, gaps, _median(dial[_BALLOT:]))
        stamps[index] = present(dial) - age_of(dial, gaps, time[index])
    return stamps


@step
def _median(times: np.ndarray) -> int:
    """The latest time that most of the votes have reached."""
    median = 0
    for time in times:
        reached = 0
        for other in times:
            reached += other >= time
        if reached > VOTES // 2:
            median = max(median, time)
    return median


@step
def _move_to(dial: np.ndarray, gaps: np.ndarray, time: int) -> None:
    if dial[_NOW] == 0:
        dial[_ORIGIN] = time
    elif time - dial[_NOW] > LONGEST_SILENCE:
        skipped = time - dial[_NOW] - LONGEST_SILENCE
        gaps[dial[_GAPS], 0], gaps[dial[_GAPS], 1] = time, skipped
        dial[_GAPS] += 1
        dial[_SKIPPED] += skipped
    dial[_NOW] = max(dial[_NOW], time)
