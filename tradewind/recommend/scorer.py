"""Puts one question to the graph and the models, and gets scored candidates back."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tradewind.graph.history import ENTRY
from tradewind.graph.items import ItemGraph
from tradewind.graph.traits import USER_TRAITS
from tradewind.models.embeddings import Embeddings
from tradewind.models.ranker import Ranker, RankerTrainer
from tradewind.models.spectrum import NO_SPECTRUM
from tradewind.recommend.candidates import NEW_ONLY_QUOTAS, QUOTAS, Question
from tradewind.recommend.features import FEATURES, GROUPS, describe, first_blend
from tradewind.recommend.migration import migrate_model
from tradewind.recommend.workspace import BY_FACET, BY_LOOK_ALIKES, SOURCES, Scratch, Shelf
from tradewind.store.state import State

NO_ITEMS = np.zeros(0, np.int32)
ALL_ALLOWED = np.zeros(0, bool)
SEARCH_DEPTH = 56  # more than the quota, since other sources will have taken many


class Customer(NamedTuple):
    history: np.ndarray = np.zeros(0, ENTRY)
    traits: np.ndarray = np.zeros(USER_TRAITS + 1, np.int32)
    region: int = -1
    member: int = 0  # see member_of
    outgrown: np.ndarray = NO_ITEMS  # items of events that no longer fit in the history

    def touched(self) -> np.ndarray:
        return np.concatenate([self.history["item"], self.outgrown])


class Model(NamedTuple):
    """What the learner publishes."""

    embeddings: Embeddings
    ranker: Ranker
    spectrum: np.ndarray = NO_SPECTRUM

    @classmethod
    def untrained(cls) -> Model:
        return cls(Embeddings.untrained(), RankerTrainer(first_blend()).publish())

    def state(self) -> State:
        return self._asdict() | {"embeddings": self.embeddings.state(), "ranker": list(self.ranker)}

    @classmethod
    def from_state(cls, state: State, earlier: Model | None = None) -> Model:
        state = migrate_model(state)
        embeddings = Embeddings(
            **state["embeddings"], earlier=earlier.embeddings if earlier else None
        )
        return cls(embeddings, Ranker(*state["ranker"]), state["spectrum"])


class Scored(NamedTuple):
    items: np.ndarray
    scores: np.ndarray
    features: np.ndarray
    own: np.ndarray
    taste: np.ndarray


class Scorer:
    """Not safe for two threads at once, since questions share one scratch space."""

    def __init__(self, graph: ItemGraph) -> None:
        self.graph = graph
        self.model = Model.untrained()
        self._scratch = Scratch.empty()
        self._quotas = _quotas_without([])
        self._kept_features: np.ndarray | None = None
        self._fitted_to: tuple[int, Model | None] = -1, None

    def leave_out(self, sources: Collection[str]) -> None:
        """Do without some sources' candidates and features, to measure what they add."""
        names = {"neighbours": ("cart", "recent", "lasting"), "network": ("network", "newest")}
        dropped = [name for source in sources for name in names.get(source, [source])]
        self._quotas = _quotas_without(dropped)
        columns = {"facets": [BY_FACET], "look-alikes": [BY_LOOK_ALIKES]}
        columns["neighbours"] = [c for c in range(SOURCES) if c not in (BY_FACET, BY_LOOK_ALIKES)]
        kept = np.ones(1, FEATURES)
        for source in sources:
            for name in GROUPS.get(source, ()):
                kept[name] = 0
            for name in GROUPS["sources"]:
                kept[name][:, columns.get(source, [])] = 0
        self._kept_features = kept.view(np.float32)

    def shelf(self) -> Shelf:
        """The arrays as they stand, with every part caught up with the catalogue."""
        catalogue, clock, model = self.graph.catalogue, self.graph.clock, self.model
        if catalogue.revision != self._fitted_to[0] or model is not self._fitted_to[1]:
            self._fitted_to = catalogue.revision, model
            self.graph.follow_catalogue()
            model.embeddings.follow_catalogue(catalogue)
            self._scratch = self._scratch.fitted(len(catalogue.items), len(catalogue.trait_names))
        return Shelf(
            len(catalogue.items),
            catalogue.standing,
            catalogue.brand_of,
            catalogue.price,
            catalogue.traits,
            model.embeddings.vectors,
            model.spectrum,
            catalogue.kind_weights,
            clock.dial,
            clock.gaps,
        )

    def score(
        self,
        customer: Customer,
        cart: np.ndarray = NO_ITEMS,
        *,
        new_only: bool = False,
        brands: bool = False,
        given: np.ndarray = NO_ITEMS,
        excluded: np.ndarray = NO_ITEMS,
        allowed: np.ndarray = ALL_ALLOWED,
    ) -> Scored:
        shelf, graph, (embeddings, ranker, _) = self.shelf(), self.graph, self.model
        if new_only and len(customer.outgrown):
            excluded = np.concatenate([excluded, customer.outgrown])
        taste = embeddings.taste(customer.history, cart, customer.traits)
        found, _ = embeddings.index.search_many(taste[None], SEARCH_DEPTH * (1 + new_only))
        question = Question(
            history=customer.history,
            cart=cart,
            region=customer.region,
            member=customer.member,
            new_only=new_only,
            brands=brands,
            taste=taste,
            nearest=found[0].astype(np.int32),
            given=given,
            excluded=excluded,
            allowed=allowed,
            quotas=self._quotas[new_only],
        )
        tables = graph.same_visit.table, graph.across_visits.table, graph.by_region.table
        items, features, own = describe(
            question, shelf, graph.counts, *tables, graph.panel, self._scratch
        )
        if self._kept_features is not None:
            features *= self._kept_features
        return Scored(items, ranker.score(features), features, own, taste)


def _quotas_without(dropped: Collection[str]) -> list[np.ndarray]:
    """For any list, then for one of new items only."""
    return [
        np.array([0 if name in dropped else quota for name, quota in quotas.items()])
        for quotas in (QUOTAS, NEW_ONLY_QUOTAS)
    ]
