"""How far a brand's recent customers differ from its earlier ones, partner by partner.

Each partner's share is first predicted from its earlier odds ratio over the market's share, which
removes traffic and season. Two changes that move every partner at once are then fitted and removed:
heavier or lighter shoppers, and dilution toward the market, which is what a sale brings.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.graph.kernel import kernel
from tradewind.market.shifts.visits import UNIT
from tradewind.market.shifts.windows import Split

SLACK = 0.03  # the log odds by which any share may wander
PRIOR_VISITS = 2  # with the market's shares, added to the earlier ones
LEAST_EXPECTED = 1.0  # earlier visits with the partner that the market's share must predict


class Contrast(NamedTuple):
    """Arrays by row and partner. A partner that cannot be tested has zeros."""

    z: np.ndarray  # of `residual`, on the scale of the row's other partners
    residual: np.ndarray  # the change of share that is particular to the partner
    change: np.ndarray  # the same, with dilution left in
    predicted: np.ndarray  # the share if nothing had changed


def contrast(split: Split, own: np.ndarray, partners: np.ndarray) -> Contrast:
    """`own` is each row's own slot; `partners` marks the slots that may be tested."""
    recent, earlier = split.recent, split.earlier
    result = np.empty((4, *recent.seen.shape), np.float32)
    _contrast(
        recent.seen,
        recent.expected,
        np.maximum(recent.mass, 1).astype(np.float32),
        np.maximum(recent.size, 1e-3).astype(np.float32),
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
    seen: np.ndarray,
    expected: np.ndarray,
    mass: np.ndarray,
    size: np.ndarray,
    old_seen: np.ndarray,
    old_expected: np.ndarray,
    old_visits_a_weight: np.ndarray,
    old_shares: np.ndarray,
    own: np.ndarray,
    partners: np.ndarray,
    result: np.ndarray,
) -> None:
    # Single precision throughout, or the loops would run at half speed.
    one, tiny, third = np.float32(1), np.float32(1e-6), np.float32(1 / 3)
    most, slack = np.float32(0.999), np.float32(SLACK**2)
    prior, least = np.float32(PRIOR_VISITS * UNIT), np.float32(LEAST_EXPECTED * UNIT)
    columns = seen.shape[1]
    precision, lean = np.empty(columns, np.float32), np.empty(columns, np.float32)
    noise = np.empty(columns, np.float32)
    spread, doubt = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for row in range(len(seen)):
        z, residual = result[0, row], result[1, row]
        change, predicted = result[2, row], result[3, row]
        old_share = old_shares[row % len(old_shares)]
        per_mass, per_visit, visits = one / mass[row], one / size[row], old_visits_a_weight[row]
        common = (expected[row].sum() * per_mass + tiny) / (old_share.sum() + tiny)
        for j in range(columns):
            then = min(max(old_share[j], tiny), most)
            now = min(max(expected[row, j] * per_mass, tiny), most)
            exposure = old_expected[row, j] / then + prior
            before = min((old_seen[row, j] + prior * then) / exposure, most)
            growth = now * (one - then) / (then * (one - now))
            share = before * growth / (one - before + before * growth)
            predicted[j], lean[j], spread[j] = share, share - now, share * (one - share)
            change[j] = seen[row, j] * per_mass - share
            # The odds ratio is only roughly constant when a partner's own reach changes.
            # What all partners' changes have in common is fitted below.
            drift = (now - then * common) / (now + then * common) * lean[j]
            doubt[j] = spread[j] * spread[j] * slack + drift * drift + tiny * tiny
            per_old_visit = spread[j] / (before * (one - before) * exposure * visits + tiny * tiny)
            noise[j] = per_visit + per_old_visit
            usable = np.float32(old_expected[row, j] >= least) * partners[j]
            precision[j] = usable / (spread[j] * noise[j] + doubt[j])
        precision[own[row]] = 0
        heavier, diluted = _fit(change, spread, lean, precision)
        total = counted = np.float32(0)
        for j in range(columns):
            usable = np.float32(precision[j] > 0)
            change[j] = (change[j] - heavier * spread[j]) * usable
            residual[j] = (change[j] - diluted * lean[j]) * usable
            share = predicted[j] + heavier * spread[j] + diluted * lean[j]
            # With the variance taken this far between the two shares, z is very nearly the root
            # of the likelihood ratio, and needs no logarithm.
            between = (one + one - per_visit / noise[j]) * third
            share = min(max(max(share, predicted[j] * third) + residual[j] * between, tiny), most)
            z[j] = residual[j] / np.sqrt(share * (one - share) * noise[j] + doubt[j])
            telling = usable * np.float32(spread[j] > noise[j])
            total += telling * min(z[j] * z[j], np.float32(4))
            counted += telling
        # Most partners have not moved, so they show how noisy this brand's customers are.
        scale = one / np.float32(np.sqrt(max((total / 0.92 + 20) / (counted + 20), 1)))
        for j in range(columns):
            z[j] *= scale


@kernel
def _fit(
    change: np.ndarray, first: np.ndarray, second: np.ndarray, precision: np.ndarray
) -> tuple[np.float32, np.float32]:
    """Regress on two patterns, giving little say to the few partners that truly moved."""
    a = b = np.float32(0)
    for _ in range(4):
        aa = bb = np.float32(10)  # a weak prior, for markets of a few brands
        ab = ay = by = np.float32(0)
        for j in range(len(change)):
            miss = change[j] - a * first[j] - b * second[j]
            weight = precision[j] / (np.float32(1) + miss * miss * precision[j] * np.float32(0.15))
            aa += weight * first[j] * first[j]
            ab += weight * first[j] * second[j]
            bb += weight * second[j] * second[j]
            ay += weight * first[j] * change[j]
            by += weight * second[j] * change[j]
        determinant = max(aa * bb - ab * ab, np.float32(1e-6) * aa * bb)
        a, b = (ay * bb - by * ab) / determinant, (by * aa - ay * ab) / determinant
    return a, b
