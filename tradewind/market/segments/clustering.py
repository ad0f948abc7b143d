"""k-means, with k at the elbow."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tradewind.errors import InputError
from tradewind.market.segments.result import ElbowPoint

MOST_SEGMENTS = 15
_MOST_POINTS_FITTED = 5_000
_RESTARTS = 10
_SHARP = 2  # the split that reaches an elbow gains this many times what the next ones do


@dataclass(frozen=True)
class Clusters:
    labels: np.ndarray
    members: list[np.ndarray]  # of each cluster, the nearest to its centre first
    elbow: list[ElbowPoint]


def cluster(
    points: np.ndarray, k: int | None = None, weights: np.ndarray | None = None
) -> Clusters:
    """Points of weight 0 get a label but shape nothing. The order of the rows has no effect."""
    from sklearn.cluster import KMeans

    weights = np.ones(len(points)) if weights is None else weights
    shaping = weights > 0
    distinct, copies = np.unique(points[shaping].round(9), axis=0, return_inverse=True)
    mass = np.bincount(copies.ravel(), weights[shaping])
    if len(distinct) > _MOST_POINTS_FITTED:
        sample = np.random.default_rng(0).choice(len(distinct), _MOST_POINTS_FITTED, replace=False)
        distinct, mass = distinct[sample], mass[sample]
    if k is not None and not 1 <= k <= len(distinct):
        raise InputError(f"k must be from 1 to {len(distinct)}, the number of distinct markets.")

    most = min(MOST_SEGMENTS, len(distinct), max(3, int(shaping.sum()) * 2 // 3))
    fits = {
        count: KMeans(count, n_init=_RESTARTS, random_state=0).fit(distinct, sample_weight=mass)
        for count in sorted({*range(1, most + 1), k or 1})
    }
    elbow = [ElbowPoint(count, round(float(fit.inertia_), 6)) for count, fit in fits.items()]
    if k is None and len(distinct) == most <= shaping.sum() / 2:
        k = most  # the markets are copies of a few kinds
    distances = fits[k or _elbow(np.array([point.inertia for point in elbow]))].transform(points)
    nearest, order = (
        distances.argmin(axis=1),
        np.argsort(distances.min(axis=1).round(9), stable=True),
    )
    members = [order[nearest[order] == label] for label in np.unique(nearest)]
    members.sort(key=len, reverse=True)
    labels = np.empty(len(points), np.int64)
    for label, rows in enumerate(members):
        labels[rows] = label
    return Clusters(labels, members, elbow)


def _elbow(inertia: np.ndarray) -> int:
    """The k at which the curve sags furthest below its chord.

    On a log scale, a large first split hides no later one. But a curve with no sharp bend is
    nearly straight there, and its lowest point is noise, so the plain scale decides for it.
    """
    if len(inertia) < 3:
        return len(inertia)
    logs = np.log(inertia + 1e-3 * inertia[0] + 1e-12)
    gains, k = -np.diff(logs), _sag(logs)
    return k if gains[k - 2] > _SHARP * gains[k - 1 : k + 2].mean() else _sag(inertia)


def _sag(curve: np.ndarray) -> int:
    return int((np.linspace(curve[0], curve[-1], len(curve)) - curve)[1:-1].argmax()) + 2
