"""An inner-product index that is never changed once built: FAISS cannot add during a search."""

from __future__ import annotations

import faiss
import numpy as np

WHOLE_SCAN = 20_000  # vectors; with more, a search reads only the nearest partitions
LANES = 16  # FAISS scans rounded vectors many times faster at a multiple of this
LIST_LENGTH = 256
FEWEST_READ = 48  # partitions; with an eighteenth of them, recall is above 0.95


class VectorIndex:
    def __init__(
        self, vectors: np.ndarray, like: VectorIndex | None = None, rounded: bool = False
    ) -> None:
        """Index rows by their numbers. An earlier index of similar vectors speeds the build.

        Rounded to a byte a number, a scan leaves room in the cache for the rest of a request.
        """
        self.size, rounded = len(vectors), rounded and len(vectors) > 0
        self._dimensions = vectors.shape[1] + (-vectors.shape[1] % LANES if rounded else 0)
        vectors, codes = self._padded(vectors), "SQ8" if rounded else "Flat"
        self._centres: np.ndarray | None = None
        faiss.omp_set_num_threads(1)
        if self.size > WHOLE_SCAN:
            self._centres = _centres(vectors, None if like is None else like._centres)
            codes = f"IVF{len(self._centres)},{codes}"
        self._index = faiss.index_factory(self._dimensions, codes, faiss.METRIC_INNER_PRODUCT)
        if self._centres is not None:
            partitioned = faiss.extract_index_ivf(self._index)
            partitioned.quantizer.add(self._centres)
            partitioned.nprobe = max(len(self._centres) // 18, FEWEST_READ)
            partitioned.by_residual = False
        self._index.train(vectors)
        self._index.add(vectors)

    def search(self, query: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows with the highest products, best first, and those products."""
        rows, scores = self.search_many(query[None], k)
        found = rows[0] >= 0
        return rows[0][found], scores[0][found]

    def search_many(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """A row of results for each query; short ones are padded with row -1."""
        faiss.omp_set_num_threads(1)  # holds for the calling thread alone
        scores, rows = self._index.search(self._padded(queries), max(min(k, self.size), 1))
        return rows, scores

    def _padded(self, vectors: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(vectors), self._dimensions), np.float32)
        padded[:, : vectors.shape[1]] = vectors
        return padded


def _centres(vectors: np.ndarray, earlier: np.ndarray | None) -> np.ndarray:
    lists = min(len(vectors) // LIST_LENGTH, 2 * int(len(vectors) ** 0.5))
    if earlier is not None and len(earlier) > 0.7 * lists:
        lists = len(earlier)
    else:
        earlier = None
    clusters = faiss.Kmeans(
        vectors.shape[1],
        lists,
        niter=6 if earlier is None else 1,
        spherical=True,
        max_points_per_centroid=40,
    )
    clusters.train(vectors, init_centroids=earlier)
    return np.asarray(clusters.centroids)
