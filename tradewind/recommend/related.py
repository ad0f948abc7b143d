"""Scores items against one item: those like it, and those that share its baskets."""

from __future__ import annotations

import numpy as np

from tradewind.graph.items import LONG, ItemGraph
from tradewind.graph.neighbours import Neighbours, slots_of
from tradewind.graph.traits import FACETS
from tradewind.models.embeddings import Embeddings

DEPTH = 200
# How much a shared trait says about likeness, in the order of `item_traits`.
_TRAIT_WEIGHTS = np.array([1, 4, 1, 1, 1.5, 1, 1, 0.5, 0.5, 0.5] + [0.7] * 6, np.float32)


def together(graph: ItemGraph, item: int) -> tuple[np.ndarray, np.ndarray]:
    return _partners(graph, graph.same_visit, item)


def similar(
    graph: ItemGraph, embeddings: Embeddings, item: int, extra: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Likeness is the learned vectors' cosine, shared traits and shared customers, summed."""
    traits, vector = graph.catalogue.traits, embeddings.vectors[item]
    facets = traits[item, :FACETS]
    leaders = graph.counts.leaders[facets[facets > 0]].ravel()
    nearest, _ = embeddings.index.search(np.append(vector, np.float32(0)), DEPTH)
    partners, closeness = _partners(graph, graph.across_visits, item)
    items = np.unique(
        np.concatenate([leaders["item"][leaders["weight"] > 0], nearest, partners, extra])
    )

    vectors = embeddings.vectors[items]
    scores = vectors @ vector / (np.linalg.norm(vectors, axis=1) * np.linalg.norm(vector) + 0.05)
    weights = _TRAIT_WEIGHTS * (traits[item] > 0)
    shared = (traits[items][:, None, :] == traits[item][:, None]).any(2)
    scores += shared @ weights / (weights.sum() + 1)
    scores[items.searchsorted(partners)] += 0.3 * closeness / closeness.max(initial=1e-9)
    return items[scores > 0.1], scores[scores > 0.1] / 2.3


def _partners(graph: ItemGraph, table: Neighbours, item: int) -> tuple[np.ndarray, np.ndarray]:
    slots = slots_of(table.table, item)
    slots = slots[slots["weight"] > 0]
    one, stats = graph.event_weight(LONG), graph.counts.items
    scores = slots["weight"] * graph.counts.damping[slots["item"]]
    scores *= (stats["counts"][item, LONG] + one) ** -0.7
    # A single meeting is weak evidence, however rare the two items are.
    return slots["item"], scores * slots["weight"] / (slots["weight"] + one)
