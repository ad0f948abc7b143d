"""What the learner publishes in the shared folder, as this process last saw it."""

from __future__ import annotations

import logging
import time
from pathlib import Path

import numpy as np

from tradewind.cluster.checkpoints import offset_of, seconds_since
from tradewind.cluster.journal import Journal
from tradewind.cluster.site import Site
from tradewind.errors import StoreError
from tradewind.market.monitor import Monitor
from tradewind.market.view import MarketView
from tradewind.recommend.outcomes import SUMS_SHAPE
from tradewind.recommend.scorer import NO_ITEMS, Customer, Model
from tradewind.store.state import State

MODEL, MARKET, RESULTS = "model", "market", "results"
LOOK_SECONDS = 0.5

logger = logging.getLogger("tradewind")


class Published:
    def __init__(self, site: Site, journal: Journal) -> None:
        self._site, self._journal, self._replica = site, journal, journal.replica
        self.market = Monitor(self._replica.catalogue, self._replica.market_options).view
        self.results: State = {"outcomes": np.zeros(SUMS_SHAPE), "accuracy": None, "events": 0}
        self._held: dict[str, Path] = {}

    @property
    def age(self) -> float | None:
        """Seconds since the learner was last heard from."""
        return seconds_since(self._held[RESULTS]) if RESULTS in self._held else None

    def offer(self, name: str, offset: int, value: Model | MarketView | State) -> None:
        """For the leader. While it is behind what was published before, that stands."""
        checkpoints = self._site.checkpoints
        if offset >= offset_of(checkpoints.latest(name)):
            state = value if isinstance(value, dict) else value.state()
            state = state | {"journal": self._journal.settled_offset()}
            if path := checkpoints.save(name, offset, state):
                self._held[name] = path
            self._use(value)

    def watch(self) -> None:
        time.sleep(LOOK_SECONDS)
        self.refresh()

    def refresh(self) -> None:
        checkpoints = self._site.checkpoints
        for name in (MODEL, MARKET, RESULTS):
            if not (path := checkpoints.latest(name)) or path == self._held.get(name):
                continue
            self._held[name] = path
            try:
                state = checkpoints.load(name)
            except StoreError as error:
                logger.error("Waiting for the learner to publish again: %s", error)
                continue
            if state is None:
                continue
            # It may name items and brands that were numbered after this replica's place.
            self._journal.reach(state.pop("journal"))
            if name == MODEL:
                self._use(Model.from_state(state, self._replica.scorer.model))
            elif name == MARKET:
                self._use(MarketView.from_state(state, self._replica.catalogue, self.market))
            else:
                self._use(state)

    def _use(self, value: Model | MarketView | State) -> None:
        if isinstance(value, Model):
            nobody = Customer()  # the first call compiles, which must not happen under the lock
            value.embeddings.taste(nobody.history, NO_ITEMS, nobody.traits)
            self._replica.use(value)
        elif isinstance(value, MarketView):
            self.market = value
        else:
            self.results = value
