"""Proof of value: what shoppers did after they were shown lists, beside a hold-out group."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tradewind.graph.batch import CART, IMPRESSION, PURCHASE, RETURN, VIEW, Batch
from tradewind.graph.kernel import kernel, scramble
from tradewind.graph.users import GONE, KNOWN, VISITOR

# Shoppers are summed in random buckets. The spread between buckets gives honest intervals,
# however unevenly single shoppers click and spend, and the sums add up across shards.
BUCKETS = 64
_T_95 = 2.0  # Student's t at BUCKETS - 1 degrees of freedom
_SHOPPERS, _BUYERS, _IMPRESSIONS, _CLICKS, _CARTS, _PURCHASES, _REVENUE, _CITED = range(8)
SUMS_SHAPE = (2, BUCKETS, 8)
_UNSHOWN, _SHOWN, _BOUGHT = range(3)  # a user's stage


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float  # of a 95% interval
    high: float


@dataclass(frozen=True)
class GroupOutcomes:
    shoppers: int  # who were shown a list
    impressions: int
    clicks: int  # views that cite a list, as do carts and purchases
    carts: int
    purchases: int
    cited_revenue: float
    revenue: float  # all that these shoppers spent since their first list, less returns
    click_rate: Estimate | None  # per impression
    conversion: Estimate | None  # the share of shoppers who bought anything
    revenue_per_shopper: Estimate | None


@dataclass(frozen=True)
class Outcomes:
    holdout_share: float
    recommended: GroupOutcomes
    holdout: GroupOutcomes
    differences: dict[str, Estimate]  # recommended minus hold-out, for each rate


@kernel
def in_holdout(key: np.uint64, share: float) -> bool:
    return scramble(key) < share * 2.0**31  # type: ignore[arg-type]


@kernel
def tally_outcomes(users: np.ndarray, batch: Batch, cites: np.ndarray, share: float) -> np.ndarray:
    """Sums for one batch, or an empty array if it has nothing to add."""
    sums = np.zeros((0, BUCKETS, 8))
    for row, number in enumerate(batch.user):
        user, kind = users[number], batch.kind[row]
        if user.stage == _UNSHOWN and kind != IMPRESSION and not cites[row]:
            continue
        if not len(sums):
            sums = np.zeros(SUMS_SHAPE)
        bucket = sums[int(in_holdout(user.key, share)), np.int64(user.key >> np.uint64(58))]
        if user.standing == GONE:
            user.standing = VISITOR if batch.anonymous[row] else KNOWN
        bucket[_SHOPPERS] += user.stage == _UNSHOWN
        bucket[_BUYERS] += kind == PURCHASE and user.stage != _BOUGHT
        user.stage = _BOUGHT if kind == PURCHASE else max(user.stage, _SHOWN)
        bucket[_IMPRESSIONS] += kind == IMPRESSION
        spent = 0.0
        if kind in (PURCHASE, RETURN) and batch.price[row] > 0:
            price = batch.price[row] - (batch.discount[row] if batch.discount[row] > 0 else 0)
            spent = price * (batch.quantity[row] if batch.quantity[row] > 0 else 1)
        bucket[_REVENUE] += -spent if kind == RETURN else spent
        if cites[row]:
            bucket[_CLICKS] += kind == VIEW
            bucket[_CARTS] += kind == CART
            bucket[_PURCHASES] += kind == PURCHASE
            bucket[_CITED] += spent * (kind == PURCHASE)
    return sums


def summarise_outcomes(sums: np.ndarray, holdout_share: float) -> Outcomes:
    recommended, holdout = map(_group, sums)
    differences = {}
    for rate in ("click_rate", "conversion", "revenue_per_shopper"):
        ours, theirs = getattr(recommended, rate), getattr(holdout, rate)
        if ours and theirs:
            gap = ours.value - theirs.value
            margin = float(np.hypot(ours.high - ours.value, theirs.high - theirs.value))
            differences[rate] = Estimate(gap, gap - margin, gap + margin)
    return Outcomes(holdout_share, recommended, holdout, differences)


def _group(sums: np.ndarray) -> GroupOutcomes:
    total = sums.sum(0)
    return GroupOutcomes(
        shoppers=int(total[_SHOPPERS]),
        impressions=int(total[_IMPRESSIONS]),
        clicks=int(total[_CLICKS]),
        carts=int(total[_CARTS]),
        purchases=int(total[_PURCHASES]),
        cited_revenue=round(float(total[_CITED]), 2),
        revenue=round(float(total[_REVENUE]), 2),
        click_rate=_ratio(sums[:, _CLICKS], sums[:, _IMPRESSIONS]),
        conversion=_ratio(sums[:, _BUYERS], sums[:, _SHOPPERS]),
        revenue_per_shopper=_ratio(sums[:, _REVENUE], sums[:, _SHOPPERS]),
    )


def _ratio(part: np.ndarray, whole: np.ndarray) -> Estimate | None:
    if not (total := float(whole.sum())):
        return None
    value = float(part.sum()) / total
    spread = float(np.sqrt(np.square(part - value * whole).sum() * BUCKETS / (BUCKETS - 1)))
    # With next to no events the buckets agree by luck; the rule of three bounds the rate then.
    margin = max(_T_95 * spread, 3 * max(value, 1)) / total
    return Estimate(value, max(value - margin, min(value, 0)), value + margin)
