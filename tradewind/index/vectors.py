"""An inner-product index that is never changed once built: FAISS cannot add during a search."""

from __future__ import annotations

import faiss
import numpy as np

EXACT_UP_TO = 1_500_000  # numbers held; beyond it an exact scan takes over a tenth of a millisecond
LIST_LENGTH = 256
SCANNED = 6_000  # vectors that a partitioned search reads


class VectorIndex:
    def __init__(self, vectors: np.ndarray, like: VectorIndex | None = None) -> None:
        """Index rows by their numbers. An earlier index of similar vectors speeds the build."""
        vectors = np.ascontiguousarray(vectors, np.float32)
        self.size, dimensions = vectors.shape
        self._centres: np.ndarray | None = None
        if vectors.size <= EXACT_UP_TO or self.size <= 2 * SCANNED:
            self._index: faiss.Index = faiss.IndexFlatIP(dimensions)
        else:
            self._centres = _centres(vectors, None if like is None else like._centres)
            self._quantiser = faiss.IndexFlatIP(dimensions)
            self._quantiser.add(self._centres)
            lists = len(self._centres)
            self._index = partitioned = faiss.IndexIVFFlat(
                self._quantiser, dimensions, lists, faiss.METRIC_INNER_PRODUCT
            )
            partitioned.nprobe = max(SCANNED * lists // self.size, 16)
        self._index.add(vectors)

    def search(self, query: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows with the highest products, best first, and those products."""
        rows, scores = self.search_many(query[None], k)
        found = rows[0] >= 0
        return rows[0][found], scores[0][found]

    def search_many(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """A row of results for each query; short ones are padded with row -1."""
        faiss.omp_set_num_threads(1)  # holds for the calling thread alone
        scores, rows = self._index.search(queries, max(min(k, self.size), 1))
        return rows, scores


def _centres(vectors: np.ndarray, earlier: np.ndarray | None) -> np.ndarray:
    lists = min(len(vectors) // LIST_LENGTH, 2 * int(len(vectors) ** 0.5))
    if earlier is not None and len(earlier) > 0.7 * lists:
        lists = len(earlier)
    else:
        earlier = None
    faiss.omp_set_num_threads(1)
    clusters = faiss.Kmeans(
        vectors.shape[1],
        lists,
        niter=6 if earlier is None else 1,
        spherical=True,
        max_points_per_centroid=40,
    )
    clusters.train(vectors, init_centroids=earlier)
    return np.asarray(clusters.centroids)
