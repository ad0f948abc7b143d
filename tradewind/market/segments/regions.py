"""Regions by their brand mix: correspondence analysis, then the same k-means as for a table."""

from __future__ import annotations

from typing import Any

import numpy as np

from tradewind.market.segments.clustering import cluster
from tradewind.market.segments.result import Segment, Segmentation, Trait

_MOST_BRANDS = 300
_MOST_AXES = 14
_LEAST_EVENTS = 30  # a smaller region joins a segment but does not shape one
_LEAST_BRAND_EVENTS = 10
_NOISE_MARGIN = 1.15
_TRAITS = 4


def segment_regions(regions: list[str], brands: list[str], counts: Any) -> Segmentation:
    """Group the rows of a regions-by-brands matrix. Regions that differ by chance stay together."""
    from scipy.sparse import csc_array

    if not regions:
        return Segmentation(0, [], [], [], [], [])
    matrix = csc_array(counts, dtype=np.float64)
    totals = matrix.sum(axis=0)
    busiest = np.argsort(-totals, stable=True)[:_MOST_BRANDS]
    busiest = busiest[totals[busiest] >= _LEAST_BRAND_EVENTS]
    names = [brands[brand] for brand in busiest]
    mix = matrix[:, busiest].toarray().clip(0)
    sizes = mix.sum(axis=1)
    shaping = sizes >= _LEAST_EVENTS

    points = _coordinates(mix, shaping)
    if points.size:
        # Above the median, a region's mix is known well enough, and its size earns it no more say.
        weights = np.minimum(sizes / np.median(sizes[shaping]), 1) * shaping
        clusters = cluster(points, weights=weights)
    else:
        clusters = cluster(np.zeros((len(regions), 1)))
    events = matrix.sum(axis=1)
    segments = [
        Segment.described(
            label,
            [regions[row] for row in rows[np.argsort(~shaping[rows], stable=True)]],
            _traits(names, mix[rows].sum(axis=0) / max(events[rows].sum(), 1), totals, busiest)
            if len(clusters.members) > 1
            else [],
        )
        for label, rows in enumerate(clusters.members)
    ]
    notes = []
    if tiny := int((~shaping).sum()):
        notes.append(f"Regions with under {_LEAST_EVENTS} events, whose segment is unsure: {tiny}.")
    if len(segments) == 1 and len(regions) > 1:
        notes.append("The regions' brand mixes differ by no more than chance.")
    labels = clusters.labels.tolist()
    return Segmentation(
        len(segments), labels, list(regions), segments, clusters.elbow, names, {}, notes
    )


def _coordinates(mix: np.ndarray, shaping: np.ndarray) -> np.ndarray:
    """Each region's shares along the axes on which regions differ by more than sampling noise."""
    mix = mix[:, mix[shaping].sum(axis=0) > 0]
    if min(mix[shaping].shape) < 2:
        return np.empty((len(mix), 0))
    sizes = mix.sum(axis=1, keepdims=True)
    overall = mix[shaping].sum(axis=0) / sizes[shaping].sum()
    departures = (mix - sizes * overall) / np.maximum(sizes, 1) / np.sqrt(overall)
    residuals = (departures * np.sqrt(sizes))[shaping]
    _, strengths, axes = np.linalg.svd(residuals, full_matrices=False)
    noise = np.sqrt(residuals.shape).sum()  # the largest singular value of pure noise
    return departures @ axes[strengths > _NOISE_MARGIN * noise][:_MOST_AXES].T


def _traits(
    names: list[str], shares: np.ndarray, totals: np.ndarray, busiest: np.ndarray
) -> list[Trait]:
    overall = totals[busiest] / totals.sum()
    gaps = (shares - overall) / np.sqrt(overall)
    # What a segment buys more of says more than what it lacks.
    ranked = np.argsort(-np.maximum(gaps, -gaps / 2), stable=True)[:_TRAITS]
    return [
        Trait(
            names[brand],
            f"{'more' if gaps[brand] > 0 else 'less'} {names[brand]}",
            round(float(shares[brand]), 6),
            round(float(overall[brand]), 6),
            is_share=True,
        )
        for brand in ranked
    ]
