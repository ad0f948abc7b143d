"""A market to replay, and whom to show."""

from __future__ import annotations

from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Scene:
    name: str
    title: str
    about: str
    events: pl.DataFrame  # in time order
    items: pl.DataFrame
    brands: pl.DataFrame
    users: pl.DataFrame
    brand: str  # whose neighbours are shown
    planted: list[str] = field(default_factory=list)  # what a simulation did, in sentences
    holdout: float = 0.0  # with one, shoppers at a storefront are simulated too

    @property
    def regulars(self) -> list[str]:
        """Users busier than four in five."""
        users = self.events.group_by("user").len().sort("len", "user")["user"]
        return users[len(users) * 4 // 5 :].to_list()
