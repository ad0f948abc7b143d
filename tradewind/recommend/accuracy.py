"""Follows live accuracy, and tells when it falls."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Hashable, Iterable, Sequence
from math import log2
from statistics import fmean
from typing import TYPE_CHECKING

from tradewind.store.state import State

if TYPE_CHECKING:
    from river.drift import ADWIN

TOP = 10
_WORTH = [1 / log2(rank + 2) for rank in range(TOP)]
REMEMBERED = 4_000
SHOWN = 1_000
SERIOUS = 0.75  # of the earlier accuracy; a smaller fall is the ordinary change of seasons


def ndcg(ranked: Sequence[Hashable], right: Collection[Hashable]) -> float:
    gain = sum(worth for worth, item in zip(_WORTH, ranked, strict=False) if item in right)
    return gain / sum(_WORTH[: len(right)])


class Accuracy:
    """NDCG@10 of the lists that sampled visits would have got just before they began."""

    def __init__(self) -> None:
        self._scores: deque[float] = deque(maxlen=REMEMBERED)
        self._detector: ADWIN | None = None
        self.recent: float | None = None

    def absorb(self, scores: Iterable[float]) -> tuple[float, float] | None:
        """The accuracy before and after a fall, if these scores reveal one."""
        fall = None
        for score in scores:
            detector = self._detector or self._replay()
            detector.update(score)
            self._scores.append(score)
            if detector.drift_detected:
                seen = list(self._scores)
                kept = max(min(int(detector.width), len(seen) // 2), 1)
                before, after = fmean(seen[:-kept]), fmean(seen[-kept:])
                if after < SERIOUS * before:
                    fall = before, after
                    # One fall is one notice: the new level is the baseline from here on.
                    self._scores, self._detector = deque(seen[-kept // 2 :], REMEMBERED), None
            recent = score if self.recent is None else self.recent
            self.recent = recent + (score - recent) / min(len(self._scores), SHOWN)
        return fall

    def state(self) -> State:
        return {"scores": list(self._scores), "recent": self.recent}

    def restore(self, state: State) -> None:
        self._scores, self.recent = deque(state["scores"], REMEMBERED), state["recent"]

    def _replay(self) -> ADWIN:
        """river's state is not plain data, so a detector is rebuilt from its recent inputs."""
        from river.drift import ADWIN

        self._detector = ADWIN()
        for score in self._scores:
            self._detector.update(score)
        return self._detector
