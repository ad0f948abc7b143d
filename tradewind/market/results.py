"""What the monitor answers. Brands are given by id; `name` is what to show to people."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any

STRUCTURAL = ("convergence", "divergence", "repositioning", "entrant", "exit", "merge", "split")
NOTICES = ("volume", "data")

RIVAL, COMPLEMENT, SHARED_AUDIENCE = "rival", "complement", "shared audience"
WARMING_UP, WATCHED, TOO_SMALL = "warming up", "watched", "too small"


@dataclass(frozen=True)
class Alert:
    id: str
    kind: str  # one of STRUCTURAL or NOTICES
    time: datetime  # the event time at which it was raised
    brands: list[str]  # the brand that moved, then its partner; empty for most data notices
    summary: str
    evidence: dict[str, Any]  # frozen when it was raised; docs/market.md lists the keys


@dataclass(frozen=True)
class Neighbour:
    brand: str
    similarity: float  # cosine of the embeddings
    relation: str  # RIVAL, COMPLEMENT or SHARED_AUDIENCE
    name: str
    category: str | None
    # The three counts are None for a brand too small to have its pairs counted.
    shared_customers: int | None
    share_of_ours: float | None  # of the asked brand's audience, who are also the neighbour's
    share_of_theirs: float | None  # of the neighbour's audience


@dataclass(frozen=True)
class Closeness:
    """How alike two brands' customers were in one four-week window."""

    brand: str
    name: str
    similarity: float


@dataclass(frozen=True)
class Trend:
    """Closeness to one brand at each of the `dates` beside it; None where it was not watched."""

    brand: str
    name: str
    similarities: list[float | None]


@dataclass(frozen=True)
class AlertTrends:
    dates: list[datetime]
    trends: list[Trend]


@dataclass(frozen=True)
class BrandProfile:
    brand: str
    name: str
    category: str | None
    customers: int
    visits_a_week: float  # a visit is one customer's day with the brand
    submarket: int | None
    submarket_name: str | None
    status: str  # WARMING_UP, WATCHED or TOO_SMALL
    # The rise in a typical partner's share of this brand's customers that four weeks would
    # reveal: 0.08 is eight points. None unless the brand is watched.
    smallest_shift: float | None
    neighbours: list[Neighbour]
    partnership_leads: list[Neighbour]  # neighbours in other categories
    dates: list[datetime]
    trends: list[Trend]
    embedding: list[float]


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    visits_a_week: float
    neighbours: list[Closeness]


@dataclass(frozen=True)
class Change:
    brand: str
    name: str
    before: float | None
    after: float | None


@dataclass(frozen=True)
class Comparison:
    """A brand before and after a date. A side is None where the brand was not watched."""

    brand: str
    name: str
    date: datetime
    before: Period | None
    after: Period | None
    changes: list[Change]  # the neighbours of either side, the largest gain first


@dataclass(frozen=True)
class Submarket:
    id: int  # lasts while the submarket does, and is never used again
    name: str
    brands: list[str]  # largest audience first
    customers: int  # summed over its brands


@dataclass(frozen=True)
class Point:
    brand: str
    name: str
    x: float  # x and y lie within -1 and 1
    y: float
    submarket: int
    customers: int
    category: str | None


@dataclass(frozen=True)
class MarketMap:
    date: datetime | None  # of the frame shown; None for the present map
    dates: list[datetime]  # those that have frames, oldest first
    points: list[Point]
    submarkets: list[Submarket]


@dataclass(frozen=True)
class Mover:
    """A brand whose customers have changed more than most, whether or not it raised an alert."""

    brand: str
    name: str
    distance: float  # 0 is no move; 1 is a wholly new set of neighbours
    since: datetime
    toward: Closeness
    away_from: Closeness
