"""The flat map: t-SNE of the embedding, started from the map before it so that it stays put."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tradewind.market.history import Frame

if TYPE_CHECKING:
    from tradewind.market.atlas import Embedding

MAX_POINTS = 2_000
FEWEST_FOR_TSNE = 12
ANCHORS = 8  # the neighbours by which a brand is placed
STILL = 0.5  # a brand that has kept this share of its neighbours has not moved
MOSTLY_STILL = 0.85  # while this share of brands has not moved, the map is not drawn again


class Layout(NamedTuple):
    brands: np.ndarray
    points: np.ndarray  # within -1 and 1
    anchors: np.ndarray  # each brand's neighbours when it was last placed


def lay_out(embedding: Embedding, earlier: Layout | None) -> Layout:
    brands, vectors = embedding.brands[:MAX_POINTS], embedding.vectors[:MAX_POINTS]
    if len(brands) < 2:
        return Layout(brands, np.zeros((len(brands), 2)), np.zeros((len(brands), 0), np.int32))
    ranked = _nearest(vectors, 2 * ANCHORS)
    anchors = brands[ranked[:, :ANCHORS]]
    if earlier is None or earlier.anchors.shape[1] != anchors.shape[1]:
        return Layout(brands, _draw(vectors, None), anchors)

    _, rows, old = np.intersect1d(brands, earlier.brands, return_indices=True)
    kept = (earlier.anchors[old][:, :, None] == brands[ranked[rows]][:, None]).any(2).mean(1)
    rows, old = rows[kept >= STILL], old[kept >= STILL]
    if len(rows) < 3:
        return Layout(brands, _draw(vectors, None), anchors)
    points = _among(vectors @ vectors[rows].T, earlier.points[old])
    points += np.random.default_rng(0).normal(0, 0.01, points.shape)  # or twins would coincide
    points[rows] = earlier.points[old]
    if len(rows) < MOSTLY_STILL * len(brands):
        return Layout(brands, _draw(vectors, points), anchors)
    anchors[rows] = earlier.anchors[old]
    return Layout(brands, points.clip(-1, 1), anchors)


def as_in(frame: Frame, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """The layout's rows that a frame has, and their places then.

    A brand stays where it is today unless its neighbours of the time lie elsewhere on the map.
    """
    _, rows, then = np.intersect1d(layout.brands, frame.brands, return_indices=True)
    points, vectors = layout.points[rows], frame.vectors[then].astype(np.float32)
    if len(rows) < 3:
        return rows, points
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    near = points[_nearest(vectors, ANCHORS)]
    distance = np.sort(np.linalg.norm(near - points[:, None], axis=2), 1)[:, near.shape[1] // 4]
    pull = np.clip((distance - 0.25) / 0.25, 0, 1)[:, None]
    return rows, points + pull * (_among(similarity, points) - points)


def _nearest(vectors: np.ndarray, count: int) -> np.ndarray:
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    return np.argsort(-similarity, axis=1)[:, : min(count, len(vectors) - 1)]


def _among(similarity: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each row, the middle of the points that it is most like."""
    return np.median(points[np.argsort(-similarity, axis=1)[:, :4]], axis=1)


def _draw(vectors: np.ndarray, start: np.ndarray | None) -> np.ndarray:
    centred = (vectors - vectors.mean(0)).astype(np.float64)
    if start is None:
        points = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    else:
        points = start
    if len(vectors) >= FEWEST_FOR_TSNE:
        from openTSNE import TSNE

        tsne = TSNE(
            perplexity=min(30, (len(vectors) - 1) / 4),
            initialization=points / (points.std() + 1e-9) * (1e-4 if start is None else 5),
            early_exaggeration_iter=100 if start is None else 0,
            n_iter=250,
            metric="cosine",
            neighbors="exact",
            negative_gradient_method="bh",
            random_state=0,
        )
        points = np.asarray(tsne.fit(vectors))
    points = points - (points.max(0) + points.min(0)) / 2
    return points / max(np.abs(points).max(), 1e-9)
