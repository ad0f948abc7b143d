"""A process's copy of what all users share: the catalogue, the item graph and the models."""

from __future__ import annotations

import threading

import numpy as np

from tradewind.graph.catalogue import Catalogue
from tradewind.graph.items import ItemGraph
from tradewind.market.options import MarketOptions
from tradewind.models.subgraphs import sample_subgraphs
from tradewind.recommend.lessons import Notes
from tradewind.recommend.lists import Lists
from tradewind.recommend.scorer import Model, Scorer
from tradewind.recommend.teacher import Teacher, teachable
from tradewind.runtime.delta import Delta
from tradewind.runtime.shard import Applied, Shard
from tradewind.settings import Settings
from tradewind.store.state import State


class Replica:
    def __init__(self, settings: Settings) -> None:
        # Guards this replica and its process's shards. Held for milliseconds, never for training.
        self.lock = threading.RLock()
        self.catalogue = Catalogue(settings.weights, settings.market_level == "category")
        self.graph = ItemGraph(self.catalogue)
        self.scorer = Scorer(self.graph)
        self.lists, self.teacher = Lists(self.scorer), Teacher(self.scorer)
        knob = settings.false_alerts_a_month
        self.market_options = MarketOptions(
            level=settings.market_level,
            dimensions=settings.brand_dimensions,
            false_alerts_a_month=knob or MarketOptions.false_alerts_a_month,
        )
        self._holdout = settings.holdout

    def new_shard(self) -> Shard:
        return Shard(self.catalogue, self.market_options, self._holdout)

    def use(self, model: Model) -> None:
        with self.lock:
            self.scorer.model = model

    def teach(self, shard: Shard, applied: Applied, *, follow: bool, pace: float = 1.0) -> Delta:
        """Complete a batch's delta with training data, before the item graph has seen the batch.

        With `follow`, the graph also takes the batch's links, up to each picked moment in turn,
        so that a lesson from a long batch sees the market as it stood at that moment.
        `pace` scales how many visits become lessons.
        """
        events, teacher = applied.links.events, self.teacher
        times, done = np.maximum.accumulate(events["time"]), 0  # a return has its purchase's time
        teacher.earn()
        picked = teacher.lessons.pick(events, pace)
        if len(picked):
            picked = teachable(*shard.histories.arena, applied.user, events, picked, int(times[0]))
        notes = Notes(len(picked))
        for row in picked.tolist():
            with self.lock:
                if follow and (moment := int(times.searchsorted(times[row]))) > done:
                    self.graph.apply(applied.links.part(done, moment))
                    done = moment
                teacher.quiz(shard.customer(applied.user[row]), events[row], notes)
        if follow:
            with self.lock:
                self.graph.apply(applied.links.part(done))
        rows = teacher.subgraphs.pick(events, 1.0)
        subgraphs = sample_subgraphs(shard.users, shard.histories, applied.user[rows], events[rows])
        sums = applied.links, applied.tally, applied.outcomes
        return Delta(*sums, subgraphs, notes.lessons, notes.accuracy)

    def state(self) -> State:
        return {name: getattr(self, name).state() for name in _PARTS}

    def restore(self, state: State) -> None:
        for name in _PARTS:
            getattr(self, name).restore(state[name])


_PARTS = ("catalogue", "graph", "teacher")
