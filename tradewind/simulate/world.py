"""The invented brands, items and people of a simulated market."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

# Each trade has its usual price and its products. Products 0 and 1 go together, as do 2 and 3.
TRADES = {
    "Grocery": (6, ["Pasta", "Pasta Sauce", "Granola", "Yoghurt"]),
    "Electronics": (90, ["Tablet", "Tablet Case", "Speaker", "Charger"]),
    "Fashion": (45, ["Jacket", "Scarf", "Jeans", "Belt"]),
    "Outdoor": (60, ["Tent", "Sleeping Bag", "Boots", "Wool Socks"]),
    "Beauty": (18, ["Shampoo", "Conditioner", "Cleanser", "Moisturiser"]),
    "Home": (30, ["Duvet", "Pillow", "Lamp", "Bulb"]),
    "Coffee": (12, ["Filter Roast", "Paper Filters", "Espresso", "Cups"]),
    "Pets": (15, ["Dog Food", "Chews", "Cat Food", "Litter"]),
    "Toys": (22, ["Train Set", "Track Pack", "Paints", "Sketchbook"]),
    "Fitness": (35, ["Yoga Mat", "Blocks", "Trainers", "Insoles"]),
}
TIERS = {"Premium": 2.0, "Value": 0.6}
STYLES = ["Classic", "Everyday", "Signature", "Compact", "Deluxe", "Original", "Light", "Pro"]
REGIONS = ["Northport", "Eastvale", "Southmere", "Westbrook", "Midland", "Lakeside", "Highmoor"]
AGES = ["18-24", "25-34", "35-44", "45-54", "55-64", "65+"]
_OPENINGS = "Al Bram Cor Dun El Fen Gal Har Is Jun Kes Lor Mar Nor Os Pel Quil Ros Sel Tor Ul Ver"
_MIDDLES = "a e i o u"
_ENDINGS = "bury dale ford gate holm lund mere nix ra stead ton via wick worth zen"
TASTES = 3  # submarkets that a user shops in


@dataclass(frozen=True)
class World:
    """Brand b is in submarket b % submarkets, where its rank is b // submarkets."""

    brands: int
    submarkets: int
    items_per_brand: int
    tastes: np.ndarray  # users x TASTES submarkets, the strongest first
    activity: np.ndarray  # each user's share of all trips
    region: np.ndarray
    price: np.ndarray  # by item
    brand_table: pl.DataFrame
    item_table: pl.DataFrame
    user_table: pl.DataFrame

    def brand_in(self, submarket: np.ndarray, draw: np.ndarray) -> np.ndarray:
        """The brand that a uniform draw picks; leaders are picked more often."""
        size = (self.brands - 1 - submarket) // self.submarkets + 1
        return submarket + self.submarkets * (draw**1.5 * size).astype(np.int64)


def invent(
    users: int, brands: int, submarkets: int, items_per_brand: int, random: np.random.Generator
) -> World:
    age, region = random.integers(len(AGES), size=users), random.integers(len(REGIONS), size=users)
    wealthy = random.random(users) < 0.45
    # Age hints at one trade and region at another; income mostly decides the tier.
    trades = (submarkets + 1) // 2
    trade = random.integers(trades, size=(users, TASTES))
    for taste, (trait, values) in enumerate([(age, AGES), (region, REGIONS)]):
        hinted = (trait + random.random(users)) * trades / len(values)
        trade[:, taste] = np.where(random.random(users) < 0.6, hinted, trade[:, taste])
    value_tier = wealthy[:, None] == (random.random((users, TASTES)) < 0.15)
    activity = random.gamma(2.0, size=users)
    user_table = pl.DataFrame(
        {
            "user": "u" + pl.Series(np.arange(users)).cast(pl.String),
            "age": pl.Series(AGES).gather(age),
            "income": pl.Series(["lower", "higher"]).gather(wealthy.astype(np.int8)),
            "region": pl.Series(REGIONS).gather(region),
        }
    )
    brand_table = _brand_table(brands, submarkets)
    item_table = _item_table(brand_table, items_per_brand, random)
    return World(
        brands,
        submarkets,
        items_per_brand,
        np.minimum(2 * trade + value_tier, submarkets - 1),
        activity / activity.sum(),
        region,
        item_table["price"].to_numpy(),
        brand_table.select("brand", "name", "category", "tier"),
        item_table,
        user_table,
    )


def _brand_table(brands: int, submarkets: int) -> pl.DataFrame:
    words = [
        opening + middle + ending
        for opening in _OPENINGS.split()
        for middle in _MIDDLES.split()
        for ending in _ENDINGS.split()
    ]
    # The same names in every market, whatever its seed.
    words = np.random.default_rng(0).permutation(words).tolist()
    trades, tiers = list(TRADES), list(TIERS)
    rows = []
    for brand in range(brands):
        trade, tier = divmod(brand % submarkets, 2)
        kind = trades[trade % len(trades)]
        name = f"{_numbered(words, brand)} {kind}"
        rows.append((name, name, _numbered(trades, trade), tiers[tier], kind))
    return pl.DataFrame(rows, ["brand", "name", "category", "tier", "trade"], orient="row")


def _numbered(words: list[str], index: int) -> str:
    lap, place = divmod(index, len(words))
    return f"{words[place]} {lap + 1}" if lap else words[place]


def _item_table(brands: pl.DataFrame, each: int, random: np.random.Generator) -> pl.DataFrame:
    place = pl.col("number") % each
    usual = pl.col("trade").replace_strict({name: price for name, (price, _) in TRADES.items()})
    products = pl.col("trade").replace_strict({name: made for name, (_, made) in TRADES.items()})
    style = pl.lit(pl.Series(STYLES)).gather(place // 4 % len(STYLES))
    spread = random.lognormal(0, 0.25, len(brands) * each)
    return (
        brands[np.repeat(np.arange(len(brands)), each)]
        .with_row_index("number")
        .select(
            item=pl.format("sku-{}", "number"),
            brand="brand",
            category="category",
            title=pl.concat_str(
                pl.col("name").str.split(" ").list.first(),
                style,
                products.list.get(place % 4),
                separator=" ",
            ),
            price=(usual * pl.col("tier").replace_strict(TIERS) * spread).round(2),
        )
    )
