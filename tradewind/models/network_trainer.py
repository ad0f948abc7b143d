"""Trains the graph network for link prediction, a few steps for each new subgraph."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from tradewind.graph.kernel import kernel
from tradewind.graph.traits import USER_TRAIT_SLOTS
from tradewind.models.adam import Weights
from tradewind.models.device import training_device
from tradewind.models.embeddings import Embeddings, item_vectors
from tradewind.models.memory import Memory
from tradewind.models.subgraphs import EDGE_FEATURES, Subgraphs, describe_edges, pose
from tradewind.models.tables import DIMENSIONS, Table, sum_traits, unshorten_gradients
from tradewind.store.state import State

if TYPE_CHECKING:
    from tradewind.models.network import EdgeAttention

HEADS = 3
HIDDEN = 128
BATCH = 256
RIVALS = 384
RATE = 0.0002  # of the dense layers, which overfit long before the tables do
RECENCY = 1.5  # see Memory.draw
PASSES, EARLY_PASSES = 0.6, 11  # over each new subgraph, on average
MOST_STEPS = 1_500  # owed at once
REMEMBERED = 100_000
HIDDEN_ITEMS = 0.25  # share of products that a step sees by their traits alone, as if new


class NetworkTrainer:
    def __init__(self) -> None:
        self._items, self._item_traits, self._user_traits = Table(0.15), Table(0.35), Table(0.2)
        self._user_traits.reserve(USER_TRAIT_SLOTS)
        self._weights = Weights(_first_weights())
        self._memory = Memory(Subgraphs.blank(0), REMEMBERED)
        self.owed = 0.0  # steps

    @property
    def steps(self) -> int:
        return self._weights.steps

    def absorb(self, subgraphs: Subgraphs, items: int) -> None:
        if not (count := len(subgraphs.member)):
            return
        self._memory.add(subgraphs)
        # Passes are many until each item has been a target a few times, which in a large catalogue
        # must be more times. From then on the network only has to keep up.
        targets = self._memory.added * np.count_nonzero(subgraphs.targets >= 0) / count
        passes = PASSES + EARLY_PASSES / (1 + targets / (2_500 + items**1.5 / 30))
        self.owed = min(self.owed + count * passes / BATCH, MOST_STEPS)

    def erase(self, member: int) -> None:
        held = Subgraphs(*self._memory.columns).take(slice(len(self._memory)))
        rows = held.member == member
        for column, blank in zip(held, Subgraphs.blank(1), strict=True):
            column[rows] = blank

    def train(self, traits: np.ndarray, trait_count: int, steps: int) -> None:
        """Take some of the steps that are owed. `traits` has a row for each item."""
        import torch

        from tradewind.models.network import embed_customers, link_loss

        self.owed -= steps
        self._items.reserve(len(traits))
        self._item_traits.reserve(trait_count)
        random = np.random.default_rng(self.steps)
        with training_device() as device, self._weights.training(device) as (weights, descend):
            for _ in range(steps):
                batch = Subgraphs(*self._memory.draw(BATCH, RECENCY, random))
                pose(batch.edges, batch.targets, random.random(BATCH))
                if batch.targets.max() < 0:
                    continue
                items, graph = _renumber(batch, len(traits), random)
                self._items.start_rows(items, random)
                described = traits[items]
                shown = (random.random(len(items)) > HIDDEN_ITEMS) | ~described.any(1)
                own = self._items.vectors.take(items, axis=0)
                own[~shown] = 0
                products, factors = item_vectors(own, self._item_traits.vectors, described)
                nodes = [
                    torch.from_numpy(vectors).to(device).requires_grad_()
                    for vectors in (products, sum_traits(self._user_traits.vectors, batch.traits))
                ]
                *edges, targets, rivals = (torch.from_numpy(array).to(device) for array in graph)
                tastes = embed_customers(_attention(), weights, *nodes, *edges)
                descend(link_loss(tastes, nodes[0], targets, rivals), RATE, 0.01)
                of_products, of_customers = (
                    node.grad.cpu().numpy() for node in nodes if node.grad is not None
                )
                unshorten_gradients(of_products, products, factors)
                self._items.learn(items[shown], of_products[shown])
                self._item_traits.learn_traits(described, of_products)
                self._user_traits.learn_traits(batch.traits, of_customers)

    def publish(
        self, traits: np.ndarray, popularity: np.ndarray, earlier: Embeddings
    ) -> Embeddings:
        self._items.reserve(len(traits))
        item_traits = self._item_traits.vectors.copy()
        vectors, _ = item_vectors(self._items.vectors[: len(traits)], item_traits, traits)
        user_traits = self._user_traits.vectors.copy()
        return Embeddings(
            vectors, popularity, item_traits, user_traits, self._weights.values, earlier
        )

    def state(self) -> State:
        return {"owed": self.owed} | {name: getattr(self, name).state() for name in _PARTS}

    def restore(self, state: State) -> None:
        self.owed = state["owed"]
        for name in _PARTS:
            getattr(self, name).restore(state[name])


_PARTS = ("_items", "_item_traits", "_user_traits", "_weights", "_memory")


@cache
def _attention() -> EdgeAttention:
    from tradewind.models.network import EdgeAttention

    return EdgeAttention()


def _first_weights() -> dict[str, np.ndarray]:
    """At first a customer is the mean of their products, with one head on the latest."""
    random, gathered = np.random.default_rng(0), (HEADS + 1) * DIMENSIONS
    attention = np.zeros((EDGE_FEATURES, HEADS))
    attention[0, 0], attention[8, 0], attention[1] = 2, -2, -0.5
    attention[8, 1] = -0.7
    return {
        "attention": attention,
        "direct": np.tile(np.eye(DIMENSIONS), (HEADS + 1, 1)) * 3,
        "hidden": random.normal(0, 2 / gathered**0.5, (gathered, HIDDEN)),
        "output": random.normal(0, 0.02, (HIDDEN, DIMENSIONS)),
    }


def _renumber(
    batch: Subgraphs, catalogue_size: int, random: np.random.Generator
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The batch's distinct items, and its edges, targets and rivals in terms of them."""
    is_edge, is_target = batch.edges["item"] >= 0, batch.targets >= 0
    width = np.flatnonzero(is_edge.any(0)).max(initial=0) + 1
    edges, is_edge = np.ascontiguousarray(batch.edges[:, :width]).ravel(), is_edge[:, :width]
    targets = batch.targets[is_target]
    rivals = random.choice(targets, RIVALS)
    # A few from the whole catalogue, or what never sells would never be marked down.
    rivals[: RIVALS // 16] = random.integers(catalogue_size, size=RIVALS // 16)
    mentions = np.concatenate(
        [np.where(is_edge.ravel(), edges["item"], targets[0]), targets, rivals]
    )
    items, local = _number(mentions, catalogue_size)
    sources, local_targets, local_rivals = np.split(local, [len(edges), -RIVALS])
    return items, [
        np.stack([sources, np.arange(len(edges)) // width]),
        describe_edges(edges),
        is_edge,
        np.stack([local_targets, is_target.nonzero()[0]]),
        local_rivals,
    ]


@kernel
def _number(mentions: np.ndarray, catalogue_size: int) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse, without the sort."""
    place, items, count = np.zeros(catalogue_size, np.int32), np.empty_like(mentions), 0
    local = np.empty(len(mentions), np.int64)
    for index in range(len(mentions)):
        item = mentions[index]
        if not place[item]:
            items[count] = item
            count += 1
            place[item] = count
        local[index] = place[item] - 1
    return items[:count], local
