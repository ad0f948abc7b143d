"""A simulated market's shopping, as frames in the layouts that the engine takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from tradewind.simulate.shifts import Shift, Shopping
from tradewind.simulate.world import REGIONS, TASTES, World, invent

START = datetime(2025, 1, 6, tzinfo=UTC)
TYPES = {"view": 0.15, "like": 0.15, "comment": 0.07, "cart": 0.05, "purchase": 0.58}
WEEK = np.array([0.9, 0.85, 0.9, 0.95, 1.1, 1.25, 1.05])
LINES_A_TRIP = 3
COMPANION_CHANCE = 0.25  # that a purchase brings the product that goes with it
FAVOURITES = 3  # brands that a user returns to in each submarket


@dataclass(frozen=True)
class SimulatedMarket:
    events: pl.DataFrame  # in time order
    items: pl.DataFrame
    brands: pl.DataFrame
    users: pl.DataFrame
    shifts: tuple[Shift, ...]

    def brand(self, number: int) -> str:
        """The id of a brand that a shift gives by number."""
        return self.brands["brand"][number]


def simulate(
    *,
    users: int = 2_000,
    brands: int = 48,
    days: int = 120,
    events: int = 100_000,
    submarkets: int | None = None,
    items_per_brand: int = 8,
    shifts: Sequence[Shift] = (),
    start: datetime = START,
    seed: int = 0,
) -> SimulatedMarket:
    """A market of about that many events. Brand b is in submarket b % submarkets.

    Submarkets 2t and 2t + 1 are the premium and the value end of one category.
    """
    random = np.random.default_rng(seed)
    submarkets = min(submarkets or 2 * max(round(brands**0.5 / 2), 1), brands)
    world = invent(users, brands, submarkets, items_per_brand, random)
    lines = events / (1 + TYPES["purchase"] * COMPANION_CHANCE)
    shopping = _shop(world, days, max(round(lines / LINES_A_TRIP), 1), random)
    for shift in shifts:
        shopping.plant(shift)
    frame = _events(shopping, start.replace(tzinfo=start.tzinfo or UTC), random)
    return SimulatedMarket(
        frame, world.item_table, world.brand_table, world.user_table, tuple(shifts)
    )


def story(seed: int = 0) -> SimulatedMarket:
    """Half a year in which two things happen, given as the market's two `shifts`.

    A value electronics brand buys a premium grocer, whose customers take it up. Later a premium
    fashion house moves down-market.
    """
    takeover = Shift("convergence", day=105, brand=3, partner=0, strength=0.6)
    down_market = Shift("repositioning", day=133, brand=12, partner=5)
    return simulate(
        users=6_000,
        brands=64,
        submarkets=8,
        days=182,
        events=300_000,
        shifts=[takeover, down_market],
        seed=seed,
    )


def _habit(*keys: np.ndarray) -> np.ndarray:
    """A uniform draw that is the same whenever its keys are."""
    mixed = np.zeros(len(keys[0]), np.uint64)
    for key in keys:
        mixed = (mixed + key.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xD6E8FEB86659FD93)
    return (mixed >> np.uint64(11)) / 2.0**53


def _shop(world: World, days: int, trips: int, random: np.random.Generator) -> Shopping:
    rhythm = np.resize(WEEK, days)
    day = np.repeat(np.arange(days), random.multinomial(trips, rhythm / rhythm.sum()))
    user = random.choice(len(world.activity), trips, p=world.activity)
    errand = world.tastes[user, random.choice(TASTES, trips, p=[0.55, 0.3, 0.15])]
    trip = np.repeat(np.arange(trips), 1 + random.poisson(LINES_A_TRIP - 1, trips))
    mood, draw = random.random((2, len(trip)))
    submarket = np.where(
        mood < 0.08, random.integers(world.submarkets, size=len(trip)), errand[trip]
    )
    favourite = _habit(user[trip], submarket, random.integers(FAVOURITES, size=len(trip)))
    brand = world.brand_in(submarket, np.where(mood > 0.5, favourite, draw))
    return Shopping(world, user, day, trip, brand, random)


def _events(shopping: Shopping, start: datetime, random: np.random.Generator) -> pl.DataFrame:
    world, trip, brand = shopping.world, shopping.trip, shopping.brand
    each, names = world.items_per_brand, list(TYPES)
    kind = random.choice(len(TYPES), len(trip), p=list(TYPES.values()))
    mood, draw = random.random((2, len(trip)))
    draw = np.where(mood < 0.6, _habit(shopping.user[trip], brand), draw)
    product = (draw**2 * each).astype(np.int64)
    second = random.integers(8 * 3_600, 22 * 3_600, len(shopping.day)) + shopping.day * 86_400
    second = second[trip] + random.integers(600, size=len(trip))

    paired = (kind == names.index("purchase")) & (random.random(len(trip)) < COMPANION_CHANCE)
    line = np.append(np.arange(len(trip)), np.flatnonzero(paired))
    product = np.append(product, np.minimum(product[paired] ^ 1, each - 1))
    order = np.argsort(second[line], kind="stable")
    line, item = line[order], (brand[line] * each + product)[order]
    user = shopping.user[trip[line]]

    bought = pl.col("type") == "purchase"
    on_brand_page = pl.col("type").is_in(["like", "comment"]) & pl.Series(
        random.random(len(line)) < 0.5
    )
    return pl.DataFrame(
        {
            "user": world.user_table["user"].gather(user),
            "type": pl.Series(names).gather(kind[line]),
            "item": world.item_table["item"].gather(item),
            "brand": world.brand_table["brand"].gather(brand[line]),
            "time": (second[line] + int(start.timestamp())) * 1_000_000,
            "quantity": random.geometric(0.75, len(line)),
            "price": world.price[item],
            "order": trip[line],
            "region": pl.Series(REGIONS).gather(world.region[user]),
        }
    ).with_columns(
        item=pl.when(~on_brand_page).then("item"),
        time=pl.col("time").cast(pl.Datetime("us", "UTC")),
        quantity=pl.when(bought).then("quantity"),
        price=pl.when(bought).then("price"),
        order=pl.when(bought).then(pl.format("o{}", "order")),
    )
