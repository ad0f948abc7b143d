"""Have two submarkets merged, or one split? Many small pair changes are pooled to tell."""

from __future__ import annotations

import numpy as np

from tradewind.market.shifts.finding import Finding, surprise

CLIP = 3.0  # so that no single pair can speak for a submarket
LEAST_BRANDS = 3
MOST_SAY = 12  # brands of one submarket share customers, so more of them add no evidence
LEAST_PAIR_Z = 0.7  # the typical pair must itself have moved this far


def regroupings(z: np.ndarray, slots: np.ndarray, groups: np.ndarray, days: int) -> list[Finding]:
    """`z` has a row for each of `slots`, which are in order of size, and a column for all."""
    ids, sizes = np.unique(groups[groups >= 0], return_counts=True)
    members = [np.flatnonzero(groups == group) for group in ids[sizes >= LEAST_BRANDS]]
    z = z.take(slots, axis=1)
    np.clip(z, -CLIP, CLIP, out=z)
    findings = [_split(z[np.ix_(rows, rows)], slots[rows], days, len(members)) for rows in members]
    if len(members) > 1:
        findings.append(_merge(z, slots, members, days))
    return [finding for finding in findings if finding is not None]


def _merge(
    z: np.ndarray, slots: np.ndarray, members: list[np.ndarray], days: int
) -> Finding | None:
    sizes = np.array([len(rows) for rows in members])
    pooling = np.zeros((len(z), len(members)), np.float32)
    for group, rows in enumerate(members):
        pooling[rows, group] = 1 / len(rows)
    toward = z @ pooling
    # Partners in one submarket share customers, so their scores are far from independent.
    noise = np.maximum(np.median(np.abs(toward), 0) / 0.6745, sizes**-0.5)
    # The median is that of the typical member: one brand on the move is no merge.
    typical = np.array([np.sort(toward[rows], 0)[(len(rows) - 1) // 2] for rows in members])
    scores = typical / noise * np.sqrt(np.minimum(sizes, MOST_SAY))[:, None] / 1.25
    scores = np.minimum((scores + scores.T) / 2, 1.5 * np.minimum(scores, scores.T))
    scores *= (typical + typical.T > 2 * LEAST_PAIR_Z) & ~np.eye(len(sizes), dtype=bool)
    first, second = np.unravel_index(scores.argmax(), scores.shape)
    if scores[first, second] <= 0:
        return None
    chance = surprise(scores[first, second]) - np.log(len(sizes) * (len(sizes) - 1) / 2)
    sides = slots[members[first]], slots[members[second]]
    return _finding("merge", sides, days, chance, (typical + typical.T)[first, second] / 2)


def _split(z: np.ndarray, slots: np.ndarray, days: int, tried: int) -> Finding | None:
    z = (z + z.T) / 2
    centred = z - z.mean(0) - z.mean(1)[:, None] + z.mean()
    axis = centred[np.abs(centred).sum(1).argmax()]
    shift = np.abs(centred).sum(1).mean() / 2  # makes the top eigenvalue win, not the lowest
    for _ in range(12):
        axis = centred @ axis + shift * axis
        axis /= np.linalg.norm(axis) + 1e-9
    side = (axis > 0) == (axis[0] > 0)
    if min(side.sum(), (~side).sum()) < 2:
        return None
    across = z[np.ix_(side, ~side)]
    if across.mean() > -LEAST_PAIR_Z / 2:
        return None
    typical = -max(np.median(np.median(across, 0)), np.median(np.median(across, 1)))
    within = (z.sum() - 2 * across.sum()) / (len(z) * (len(z) - 1) - 2 * across.size)
    gap = min(1.5 * typical, (typical + within) / 1.4)
    if gap < LEAST_PAIR_Z:
        return None
    # The halves were chosen from the data, so every way of choosing them counts as tried.
    chance = surprise(gap * min(across.size, MOST_SAY**2 / 6) ** 0.5)
    chance -= min(len(z), MOST_SAY) * np.log(2) + np.log(tried)
    return _finding("split", (slots[side], slots[~side]), days, chance, -typical)


def _finding(
    kind: str, sides: tuple[np.ndarray, np.ndarray], days: int, chance: np.ndarray, z: float
) -> Finding:
    first, second = (side.tolist() for side in sides)
    facts = {"test": "submarkets", "z": float(z), "sides": [first, second]}
    return Finding(kind, [first[0], second[0]], days, float(chance), facts, first + second)
