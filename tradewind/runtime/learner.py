"""Adds up the shards' deltas, trains on them, watches the market, and publishes models."""

from __future__ import annotations

import numpy as np

from tradewind.graph.catalogue import Change
from tradewind.graph.items import LONG, MONTHLY
from tradewind.graph.users import member_of
from tradewind.market.monitor import Monitor
from tradewind.models.network_trainer import NetworkTrainer
from tradewind.models.ranker import RankerTrainer
from tradewind.models.spectrum import refine_spectrum
from tradewind.recommend.accuracy import Accuracy
from tradewind.recommend.features import first_blend
from tradewind.recommend.migration import migrate_ranker
from tradewind.recommend.outcomes import SUMS_SHAPE
from tradewind.recommend.scorer import Model
from tradewind.runtime.delta import Delta
from tradewind.runtime.replica import Replica
from tradewind.store.state import State

RANKER_SESSION = 20  # steps that must be owed before training is worth starting
RECOUNT_SHARE = 0.02  # of all links, that must have changed brand before audiences are recounted


class Learner:
    """For one thread at a time. It reads the replica, whose graph somebody else keeps current."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self.monitor = Monitor(replica.catalogue, replica.market_options)
        self.network, self.ranker = NetworkTrainer(), RankerTrainer(first_blend())
        self.accuracy = Accuracy()
        self.outcomes = np.zeros(SUMS_SHAPE)
        self.model = Model.untrained()
        self._rebranded = 0.0  # links whose item got another brand since the last recount

    def absorb(self, delta: Delta) -> None:
        self.monitor.absorb(delta.tally)
        self.network.absorb(delta.subgraphs, len(self._replica.catalogue.items))
        self.ranker.absorb(delta.lessons)
        if len(delta.outcomes):
            self.outcomes = self.outcomes + delta.outcomes
        if fall := self.accuracy.absorb(delta.accuracy):
            before, after = fall
            summary = f"Recommendation accuracy (NDCG@10) fell from {before:.3f} to {after:.3f}."
            evidence = {"before": before, "after": after}
            self.monitor.notice(self._replica.graph.clock.now, "accuracy", summary, evidence)

    def erase(self, key: int) -> None:
        self.network.erase(int(member_of(np.uint64(key))))

    def note_change(self, change: Change) -> None:
        takers = self._replica.graph.counts.items["takers"]
        self._rebranded += float(takers[[i for i in change.rebranded if i < len(takers)]].sum())

    @property
    def wants_recount(self) -> bool:
        takers = self._replica.graph.counts.items["takers"]
        return self._rebranded > 0 and self._rebranded > RECOUNT_SHARE * takers.sum()

    def replace_audience(self, recounts: list[State]) -> None:
        """Take every shard's `recount`."""
        self.monitor.replace_audience(recounts)
        self._rebranded = 0.0

    def train(self, most_steps: int = 1 << 30) -> bool:
        """Take the steps that are due, up to a limit for each model. Says if `model` changed."""
        catalogue, embeddings = self._replica.catalogue, self.model.embeddings
        size = len(catalogue.items)
        # Publishing costs in proportion to the catalogue, so a large one trains in longer sessions.
        session = 7 + size // 2_000 if self.network.steps else 4
        stale = embeddings.trained and size > 1.05 * embeddings.index.size + 256
        if self.network.owed >= session:
            steps = min(int(self.network.owed), max(most_steps, session))
            self.network.train(catalogue.traits[:size], len(catalogue.trait_names), steps)
            self._refine_spectrum(size, steps)
            stale = True
        if stale:
            self._publish_network()
        if due := self.ranker.owed >= RANKER_SESSION:
            self.ranker.train(min(int(self.ranker.owed), max(most_steps, RANKER_SESSION)))
            self.model = self.model._replace(ranker=self.ranker.publish())
        return stale or due

    def state(self) -> State:
        parts = {name: getattr(self, name).state() for name in _PARTS}
        return parts | {
            "outcomes": self.outcomes,
            "rebranded": self._rebranded,
            "model": self.model.state(),
        }

    def restore(self, state: State) -> None:
        state = state | {"ranker": migrate_ranker(state["ranker"])}
        for name in _PARTS:
            getattr(self, name).restore(state[name])
        self.outcomes, self._rebranded = state["outcomes"], state["rebranded"]
        self.model = Model.from_state(state["model"])

    def _refine_spectrum(self, size: int, steps: int) -> None:
        graph = self._replica.graph
        table, one = graph.items_of.table, graph.event_weight(LONG)
        spectrum = refine_spectrum(self.model.spectrum, table, size, one, steps)
        self.model = self.model._replace(spectrum=spectrum)

    def _publish_network(self) -> None:
        replica = self._replica
        with replica.lock:
            replica.graph.follow_catalogue()
            popularity = replica.graph.popularity(MONTHLY).copy()
        traits = replica.catalogue.traits[: len(popularity)]
        embeddings = self.network.publish(traits, popularity, self.model.embeddings)
        self.model = self.model._replace(embeddings=embeddings)


_PARTS = ("monitor", "network", "ranker", "accuracy")
