"""What a user may set about the market monitor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from tradewind.errors import InputError

Level = Literal["brand", "category", "item"]


@dataclass(frozen=True)
class MarketOptions:
    false_alerts_a_month: float = 0.2  # over the whole market, when nothing changes
    dimensions: int = 300  # of a brand's embedding
    level: Level = "brand"  # what is mapped; a shop with one brand maps categories or items

    def __post_init__(self) -> None:
        if not 0 < self.false_alerts_a_month <= 30:
            raise InputError("false_alerts_a_month must be above 0 and at most 30")
        if not 2 <= self.dimensions <= 512:
            raise InputError("the brand embedding's dimensions must be from 2 to 512")
        if self.level not in get_args(Level):
            raise InputError(f"the market level must be one of {', '.join(get_args(Level))}")
