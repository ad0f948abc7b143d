"""How far a brand's recent customers differ from its earlier ones, partner by partner.

A partner's share is predicted from its earlier one and from how the whole market's has changed,
which removes traffic and season. That can be done by odds, which suits a common partner, or in
proportion, which suits a niche. Two changes that move every partner at once are also fitted:
heavier or lighter shoppers, and dilution toward the market, which is what a sale brings. Only a
share that lies beyond all of these predictions has changed.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.graph.kernel import kernel
from tradewind.market.shifts.visits import UNIT
from tradewind.market.shifts.windows import Split

# Single precision throughout, or the loops would run at half speed.
ZERO, ONE, TINY, NEARLY_ALL = np.float32(0), np.float32(1), np.float32(1e-6), np.float32(0.999)
ODDS_SLACK = np.float32(0.03**2)  # the variance of the log odds by which any share may wander
PRIOR = np.float32(2 * UNIT)  # weight with the market's shares, added to the earlier visits
LEAST_EXPECTED = np.float32(UNIT)  # the earlier weight that the market's share must predict


class Contrast(NamedTuple):
    """Arrays by row and partner. A partner that cannot be tested has zeros."""

    z: np.ndarray  # of `residual`, on the scale of the row's other partners
    residual: np.ndarray  # the change of share that is particular to the partner
    change: np.ndarray  # the same, with dilution left in
    predicted: np.ndarray  # the share if nothing had changed, by odds


def contrast(split: Split, own: np.ndarray, partners: np.ndarray) -> Contrast:
    """`own` is each row's own slot; `partners` marks the slots that may be tested."""
    recent, earlier = split.recent, split.earlier
    mass = np.maximum(recent.mass, 1).astype(np.float32)[:, None]
    result = np.empty((4, *recent.seen.shape), np.float32)
    _contrast(
        recent.seen / mass,
        recent.expected / mass,
        (1 / np.maximum(recent.size, 1e-3)).astype(np.float32),
        earlier.seen,
        earlier.expected,
        (earlier.size / np.maximum(earlier.mass, 1)).astype(np.float32),
        split.earlier_share.astype(np.float32),
        own,
        partners.astype(np.float32),
        result,
    )
    return Contrast(*result)


@kernel
def _contrast(
    shares: np.ndarray,
    market_shares: np.ndarray,
    per_visit: np.ndarray,
    old_seen: np.ndarray,
    old_expected: np.ndarray,
    old_visits_a_weight: np.ndarray,
    old_market_shares: np.ndarray,
    own: np.ndarray,
    partners: np.ndarray,
    result: np.ndarray,
) -> None:
    columns = shares.shape[1]
    lean, spread = np.empty(columns, np.float32), np.empty(columns, np.float32)
    noise, doubt = np.empty(columns, np.float32), np.empty(columns, np.float32)
    usable, precision = np.empty(columns, np.float32), np.empty(columns, np.float32)
    niche = np.empty(columns, np.float32)
    for row in range(len(shares)):
        z, residual = result[0, row], result[1, row]
        change, predicted = result[2, row], result[3, row]
        market, old_market = market_shares[row], old_market_shares[row % len(old_market_shares)]
        recent, visits = per_visit[row], old_visits_a_weight[row]
        common = (market.sum() + TINY) / (old_market.sum() + TINY)
        for j in range(columns):
            then, now = _share(old_market[j]), _share(market[j])
            exposure = old_expected[row, j] / then + PRIOR
            before = _share((old_seen[row, j] + PRIOR * then) / exposure)
            growth = now * (ONE - then) / (then * (ONE - now))
            share = before * growth / (ONE - before + before * growth)
            predicted[j], niche[j] = share, _share(before * now / then) - share
            lean[j], spread[j], change[j] = (
                share - now,
                share * (ONE - share),
                shares[row, j] - share,
            )
            noise[j] = recent + spread[j] / (
                before * (ONE - before) * exposure * visits + TINY * TINY
            )
            # No prediction is exact when a partner's reach changes more than the others'.
            drift = (now - then * common) / (now + then * common) * lean[j]
            doubt[j] = spread[j] * spread[j] * ODDS_SLACK + drift * drift + TINY * TINY
            usable[j] = np.float32(old_expected[row, j] >= LEAST_EXPECTED) * partners[j]
            # A partner expected in less than one visit tells nothing of the rest.
            telling = usable[j] * np.float32(spread[j] > noise[j])
            precision[j] = telling / (spread[j] * noise[j] + doubt[j])
        usable[own[row]] = precision[own[row]] = 0

        heavier, diluted, scale = _fit(change, spread, lean, precision)
        for j in range(columns):
            shift, gap = heavier * spread[j], change[j]
            low, high = shift + min(niche[j], ZERO), shift + max(niche[j], ZERO)
            change[j] = (gap - min(max(gap, low), high)) * usable[j]
            shift += diluted * lean[j]
            low, high = min(min(niche[j], ZERO), shift), max(max(niche[j], ZERO), shift)
            residual[j] = (gap - min(max(gap, low), high)) * usable[j]
            # With the variance taken this far between the two shares, z is very nearly the root
            # of the likelihood ratio, and needs no logarithm.
            between = (np.float32(2) - recent / noise[j]) * np.float32(1 / 3)
            share = _share(shares[row, j] - residual[j] * (ONE - between))
            z[j] = scale * residual[j] / np.sqrt(share * (ONE - share) * noise[j] + doubt[j])


@kernel
def _share(share: np.float32) -> np.float32:
    return min(max(share, TINY), NEARLY_ALL)


@kernel
def _fit(
    change: np.ndarray, first: np.ndarray, second: np.ndarray, precision: np.ndarray
) -> tuple[np.float32, np.float32, np.float32]:
    """Regress on two patterns, giving little say to the few partners that truly moved.

    Most partners have not moved, so what is left shows how noisy this brand's customers are. The
    third result scales scores down to that noise.
    """
    a = b = ZERO
    for _ in range(4):
        aa = bb = np.float32(10)  # a weak prior, for markets of a few brands
        ab = ay = by = ZERO
        for j in range(len(change)):
            miss = change[j] - a * first[j] - b * second[j]
            weight = precision[j] / (ONE + miss * miss * precision[j] * np.float32(0.15))
            aa += weight * first[j] * first[j]
            ab += weight * first[j] * second[j]
            bb += weight * second[j] * second[j]
            ay += weight * first[j] * change[j]
            by += weight * second[j] * change[j]
        determinant = max(aa * bb - ab * ab, TINY * aa * bb)
        a, b = (ay * bb - by * ab) / determinant, (by * aa - ay * ab) / determinant
    total = counted = np.float32(20)  # as if twenty partners had shown no excess
    for j in range(len(change)):
        miss = change[j] - a * first[j] - b * second[j]
        # Cut off at 4, a squared standard normal has a mean of 0.92.
        total += min(miss * miss * precision[j], np.float32(4)) / np.float32(0.92)
        counted += np.float32(precision[j] > 0)
    return a, b, np.sqrt(min(counted / total, ONE))
