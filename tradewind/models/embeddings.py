"""The trained graph network as requests use it: product vectors, and a customer's on demand."""

from __future__ import annotations

import numpy as np

from tradewind.graph.catalogue import Catalogue
from tradewind.graph.kernel import brief_kernel, grown, prefetch, step
from tradewind.index.vectors import VectorIndex
from tradewind.models.subgraphs import describe_edges, serving_edges
from tradewind.models.tables import DIMENSIONS, add_scaled, dot, shorten, sum_traits
from tradewind.store.state import State

# The index has one more axis, for popularity, which the network's scores leave out.
POPULARITY_SCALE = 0.1
POPULARITY_WEIGHT = 0.7 / POPULARITY_SCALE
_LAYERS = ("attention", "direct", "hidden", "output")


class Embeddings:
    def __init__(
        self,
        vectors: np.ndarray,
        popularity: np.ndarray,
        item_traits: np.ndarray,
        user_traits: np.ndarray,
        weights: dict[str, np.ndarray],
        earlier: Embeddings | None = None,
    ) -> None:
        self.vectors, self.size = vectors, len(vectors)
        self._popularity, self._weights = popularity, weights
        self._item_traits, self._user_traits = item_traits, user_traits
        self._layers = [weights[name] for name in _LAYERS if weights]
        self.index: VectorIndex = VectorIndex(
            self.indexed_vectors(), earlier.index if earlier else None, rounded=True
        )

    @classmethod
    def untrained(cls) -> Embeddings:
        nothing = np.zeros((0, DIMENSIONS), np.float32)
        return cls(nothing, np.zeros(0, np.float32), nothing, nothing, {})

    @property
    def trained(self) -> bool:
        return bool(self._weights)

    def indexed_vectors(self) -> np.ndarray:
        share = self._popularity / max(self._popularity.max(initial=0), 1e-30)
        bias = POPULARITY_SCALE * np.log(100 * share + 0.01, dtype=np.float32)
        return np.column_stack([self.vectors[: len(bias)], bias])

    def follow_catalogue(self, catalogue: Catalogue) -> None:
        """Give a vector from its traits to each product that the network has not met."""
        if self.size == len(catalogue.items) and not catalogue.redescribed:
            return
        self.vectors = grown(self.vectors, len(catalogue.items))
        items = np.array([*catalogue.redescribed, *range(self.size, len(catalogue.items))])
        items = items[(items >= self.index.size) | ~self.vectors[items].any(1)]
        self.vectors[items], _ = item_vectors(0.0, self._item_traits, catalogue.traits[items])
        self.size = len(catalogue.items)
        catalogue.redescribed.clear()

    def taste(self, history: np.ndarray, cart: np.ndarray, traits: np.ndarray) -> np.ndarray:
        """The customer's vector, as a query for the index."""
        if not self.trained:
            return np.zeros(DIMENSIONS + 1, np.float32)
        return _taste(history, cart, traits, self.vectors, self._user_traits, *self._layers)

    def state(self) -> State:
        return {
            "vectors": self.vectors[: self.index.size],
            "popularity": self._popularity,
            "item_traits": self._item_traits,
            "user_traits": self._user_traits,
            "weights": self._weights,
        }


def item_vectors(
    own: np.ndarray | float, trait_vectors: np.ndarray, traits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Products' vectors, and the factors by which they were shortened."""
    vectors, factors = sum_traits(trait_vectors, traits), np.empty(len(traits), np.float32)
    vectors += own
    shorten(vectors, factors)
    return vectors, factors


@brief_kernel
def _taste(
    history: np.ndarray,
    cart: np.ndarray,
    traits: np.ndarray,
    vectors: np.ndarray,
    user_traits: np.ndarray,
    attention: np.ndarray,
    direct: np.ndarray,
    hidden: np.ndarray,
    output: np.ndarray,
) -> np.ndarray:
    edges = serving_edges(history, cart)
    for edge in edges:
        prefetch(vectors, edge.item)
    gathered = np.zeros(len(direct), np.float32)
    sum_into = gathered.reshape(-1, DIMENSIONS)
    add_scaled(sum_into[-1], sum_traits(user_traits, traits.reshape(1, -1))[0], np.float32(1))
    _attend(edges, describe_edges(edges), attention, vectors, sum_into)
    query, units = np.zeros(DIMENSIONS + 1, np.float32), np.zeros(len(output), np.float32)
    _add_product(units, gathered, hidden, -np.inf)
    _add_product(query[:DIMENSIONS], gathered, direct, -np.inf)
    _add_product(query[:DIMENSIONS], units, output, 0.0)
    query[DIMENSIONS] = POPULARITY_WEIGHT
    return query


@step
def _attend(
    edges: np.ndarray,
    features: np.ndarray,
    attention: np.ndarray,
    vectors: np.ndarray,
    heads: np.ndarray,
) -> None:
    for head in range(attention.shape[1]):
        total = 1e-30
        for index in range(len(edges)):
            weight = np.exp(min(dot(features[index], attention[:, head]), np.float32(60)))
            add_scaled(heads[head], vectors[edges[index].item], weight)
            total += weight
        for axis in range(heads.shape[1]):
            heads[head, axis] /= total


@step
def _add_product(total: np.ndarray, vector: np.ndarray, matrix: np.ndarray, floor: float) -> None:
    """Add vector @ matrix, leaving out elements at or below the floor."""
    for row in range(len(vector)):
        if vector[row] > floor:
            add_scaled(total, matrix[row], vector[row])
