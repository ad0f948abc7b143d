"""A segmentation as plain data; `dataclasses.asdict` makes it ready for JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

_MARKETS_NAMED = 3


@dataclass(frozen=True)
class Trait:
    """One way in which a segment stands out. For a category or a brand, values are shares."""

    column: str
    phrase: str  # such as "high income"
    value: float
    overall: float
    is_share: bool

    def __str__(self) -> str:
        return f"{self.phrase} ({self._show(self.value)} against {self._show(self.overall)})"

    def _show(self, value: float) -> str:
        if self.is_share:
            return f"{value:.0%}" if value >= 0.1 or value == 0 else f"{value:.1%}"
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Segment:
    label: int
    name: str
    size: int
    markets: list[str]  # the most typical first
    profile: str
    traits: list[Trait]

    @classmethod
    def described(cls, label: int, markets: Sequence[str], traits: list[Trait]) -> Segment:
        name = ", ".join(trait.phrase for trait in traits[:2]) or "near the average"
        examples = ", ".join(markets[:_MARKETS_NAMED])
        who = f"{len(markets):,} market{'s' * (len(markets) != 1)}"
        who += f", such as {examples}" if len(markets) > _MARKETS_NAMED else f" ({examples})"
        profile = f"{who}: {'; '.join(map(str, traits)) or name}."
        return cls(label, name[0].upper() + name[1:], len(markets), list(markets), profile, traits)


@dataclass(frozen=True)
class ElbowPoint:
    k: int
    inertia: float


@dataclass(frozen=True)
class Segmentation:
    k: int
    labels: list[int]  # one per input row; segment 0 is the largest
    markets: list[str]  # the market of each input row
    segments: list[Segment]
    elbow: list[ElbowPoint]
    columns: list[str]  # those used
    left_out: dict[str, str] = field(default_factory=dict)  # column: why
    notes: list[str] = field(default_factory=list)
