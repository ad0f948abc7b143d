"""The trained graph network as requests use it: product vectors, and a customer's on demand."""

from __future__ import annotations

import numpy as np

from tradewind.graph.catalogue import Catalogue
from tradewind.graph.history import ENTRY
from tradewind.graph.kernel import grown, kernel
from tradewind.index.vectors import VectorIndex
from tradewind.models.subgraphs import EDGES, choose_edges, describe_edges
from tradewind.models.tables import DIMENSIONS, sum_traits
from tradewind.store.state import State

# The index has one more axis, for popularity, which the network's scores leave out.
POPULARITY_SCALE = 0.1
POPULARITY_WEIGHT = 0.7 / POPULARITY_SCALE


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
        self._layers = [weights.get(name) for name in ("attention", "direct", "hidden", "output")]
        bias = np.log(popularity / max(popularity.max(initial=0), 1e-30) + 1e-4) + np.log(1e2)
        indexed = np.column_stack([vectors, (POPULARITY_SCALE * bias).astype(np.float32)])
        self.index = VectorIndex(indexed, earlier and earlier.index)

    @classmethod
    def untrained(cls) -> Embeddings:
        nothing = np.zeros((0, DIMENSIONS), np.float32)
        return cls(nothing, np.zeros(0, np.float32), nothing, nothing, {})

    @property
    def trained(self) -> bool:
        return bool(self._weights)

    def follow_catalogue(self, catalogue: Catalogue) -> None:
        """Give a vector from its traits to each product that the network has not met."""
        if self.size == len(catalogue.items) and not catalogue.redescribed:
            return
        self.vectors = grown(self.vectors, len(catalogue.items))
        items = np.array([*catalogue.redescribed, *range(self.size, len(catalogue.items))])
        items = items[(items >= self.index.size) | ~self.vectors[items].any(1)]
        own = np.zeros((len(items), DIMENSIONS), np.float32)
        self.vectors[items] = item_vectors(own, self._item_traits, catalogue.traits[items])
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


def item_vectors(own: np.ndarray, trait_vectors: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """Lengths approach 1, so that a product with little evidence keeps a short vector."""
    vectors = sum_traits(trait_vectors, traits)
    vectors += own
    vectors /= np.sqrt(1 + np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


@kernel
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
    edges = np.empty(EDGES, ENTRY)
    edges = edges[: choose_edges(history, cart, 512, edges)]
    gathered = np.zeros((attention.shape[1] + 1, DIMENSIONS), np.float32)
    gathered[-1] = sum_traits(user_traits, traits.reshape(1, -1))[0]
    if len(edges):
        logits = describe_edges(edges) @ attention
        for head in range(attention.shape[1]):
            shares = np.exp(logits[:, head] - logits[:, head].max())
            shares /= shares.sum()
            for index, edge in enumerate(edges):
                for axis in range(DIMENSIONS):
                    gathered[head, axis] += shares[index] * vectors[edge.item, axis]
    flat = gathered.reshape(-1)
    query = np.full(DIMENSIONS + 1, POPULARITY_WEIGHT, np.float32)
    query[:DIMENSIONS] = flat @ direct + np.maximum(flat @ hidden, np.float32(0)) @ output
    return query
