"""What every deployment can be asked. `Engine` adds a folder to it, and Kafka mode adds topics."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from tradewind.errors import InputError
from tradewind.graph.batch import WEIGHTS
from tradewind.graph.users import user_key
from tradewind.limits import MAX_CART, MAX_K
from tradewind.market.results import Alert, Neighbour
from tradewind.market.view import MarketView
from tradewind.recommend.lists import Recommendation
from tradewind.recommend.outcomes import Outcomes, in_holdout, summarise_outcomes
from tradewind.recommend.rules import Names, RuleOptions, Rules, as_names, check_count
from tradewind.recommend.scorer import Customer
from tradewind.runtime.replica import Replica
from tradewind.settings import Settings
from tradewind.streams.intake import Intake
from tradewind.streams.options import ReadOptions
from tradewind.streams.schema import FORGET, MERGE, IngestReport

if TYPE_CHECKING:
    from tradewind.market.segments import Segmentation

Id = str | int


@dataclass(frozen=True)
class Status:
    events: int
    users: int
    items: int
    brands: int
    time: datetime | None  # of the event-time clock
    accuracy: float | None  # NDCG@10 on recent visits, each tested before it was learned


class Service(ABC):
    """Every method may be called from any thread."""

    replica: Replica

    def __init__(self, settings: Settings, hash_key: bytes) -> None:
        self.settings = settings
        types = {*WEIGHTS, *settings.weights}
        self.intake = Intake(types, hash_key, ReadOptions(mapping=settings.mapping))

    def recommend(
        self,
        user: Id | None = None,
        k: int = 10,
        cart: Names | None = None,
        new_only: bool = False,
        kind: Literal["item", "brand"] = "item",
        **options: Unpack[RuleOptions],
    ) -> list[Recommendation]:
        """The user's next items or brands. With no user, a list for the cart alone."""
        if kind not in ("item", "brand"):
            raise InputError("kind must be 'item' or 'brand'.")
        rules, held = Rules(k, **options), as_names(cart, "cart", MAX_CART)
        with self.replica.lock:
            customer = self._customer_or_nobody(user)
            if kind == "brand":
                return self.replica.lists.brands_for_customer(customer, held, bool(new_only), rules)
            if user is not None and self.in_holdout(user):
                return self.replica.lists.trending(
                    rules, held, customer if new_only else Customer()
                )
            return self.replica.lists.for_customer(customer, held, bool(new_only), rules)

    def similar_items(
        self, item: Id, k: int = 10, **options: Unpack[RuleOptions]
    ) -> list[Recommendation]:
        with self.replica.lock:
            return self.replica.lists.similar(str(item), Rules(k, **options))

    def bought_together(
        self, item: Id, k: int = 10, **options: Unpack[RuleOptions]
    ) -> list[Recommendation]:
        with self.replica.lock:
            return self.replica.lists.together(str(item), Rules(k, **options))

    def trending(self, k: int = 10, **options: Unpack[RuleOptions]) -> list[Recommendation]:
        """The best sellers of the last days."""
        with self.replica.lock:
            return self.replica.lists.trending(Rules(k, **options), [])

    def rerank(
        self,
        user: Id | None,
        items: Names,
        k: int = MAX_K,
        cart: Names | None = None,
        **options: Unpack[RuleOptions],
    ) -> list[Recommendation]:
        """The caller's own list, such as search results, in the best order for the user."""
        names, held = as_names(items, "items", MAX_K), as_names(cart, "cart", MAX_CART)
        with self.replica.lock:
            customer = self._customer_or_nobody(user)
            return self.replica.lists.rerank(customer, names, held, Rules(k, **options))

    def item(self, item: Id) -> dict[str, Any]:
        """An item's catalogue row; empty if it has none."""
        catalogue = self.replica.catalogue
        number = catalogue.items.find(str(item))
        return catalogue.details(number) if number >= 0 else {}

    def nearest_brands(self, brand: Id, k: int = 10) -> list[Neighbour]:
        check_count("k", k, 1, MAX_K)
        return self.market.nearest_brands(str(brand), k)

    def alerts(self) -> list[Alert]:
        """Oldest first."""
        return self.market.alerts()

    def segments(self) -> Segmentation:
        """The stream's regions, grouped by their brand mix."""
        from tradewind.market.segments import segment_regions

        with self.replica.lock:
            replica = self.replica
            replica.graph.follow_catalogue()
            catalogue, mix = replica.catalogue, replica.graph.brand_mix()
            regions = list(catalogue.regions.names)
            brands = [catalogue.brand_name(brand) for brand in range(len(catalogue.brands))]
        return segment_regions(regions, brands, mix)

    def in_holdout(self, user: Id) -> bool:
        """Whether the user belongs to the group that sees best sellers."""
        share = self.settings.holdout
        return share > 0 and in_holdout(np.uint64(user_key(self.intake.conceal(user))), share)

    def outcomes(self) -> Outcomes:
        return summarise_outcomes(self._outcome_sums(), self.settings.holdout)

    def owner_address(self, user: Id) -> str | None:
        """The base URL of the worker that holds the user, or None if this process does."""
        return None

    def why_unready(self) -> str | None:
        """Why answers cannot be trusted yet, or None if they can."""
        return None

    @property
    @abstractmethod
    def market(self) -> MarketView:
        """The market as last published: brand profiles, the map, submarkets and movers."""

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def recent_users(self, count: int = 20) -> list[str]:
        """Some users who were lately active, as stored; any of them works in a query."""

    @abstractmethod
    def ingest(self, events: Any, options: ReadOptions | None = None) -> IngestReport:
        """Take a path, a frame, dicts or JSON bytes. Returns once the events are durable."""

    @abstractmethod
    def put_items(self, items: Any, options: ReadOptions | None = None) -> IngestReport: ...

    @abstractmethod
    def put_brands(self, brands: Any, options: ReadOptions | None = None) -> IngestReport: ...

    @abstractmethod
    def put_users(self, users: Any, options: ReadOptions | None = None) -> IngestReport: ...

    @abstractmethod
    def is_merged(self, user: Id) -> bool:
        """Whether the id has come to stand for another user."""

    def merge_users(self, user: Id, into: Id) -> None:
        """Give a visitor's history, and their later events, to the user they logged in as."""
        self._act({"type": MERGE, "user": user, "into": into})

    def forget(self, user: Id) -> None:
        """Erase a person, and block their earlier events from being imported again."""
        self._act({"type": FORGET, "user": user})

    @abstractmethod
    def _customer(self, user: str) -> Customer:
        """Called under the replica's lock, with a concealed id."""

    @abstractmethod
    def _outcome_sums(self) -> np.ndarray: ...

    def _act(self, record: dict[str, Any]) -> None:
        if problems := self.ingest([record]).problems:
            raise InputError(f"Cannot {record['type']} that user: {problems[0].reason}.")

    def _customer_or_nobody(self, user: Id | None) -> Customer:
        return Customer() if user is None else self._customer(self.intake.conceal(user))

    def _status(self, events: int, users: int, accuracy: float | None) -> Status:
        catalogue, now = self.replica.catalogue, self.replica.graph.clock.now
        time = datetime.fromtimestamp(now, UTC) if now else None
        return Status(events, users, catalogue.count_items(), len(catalogue.brands), time, accuracy)
