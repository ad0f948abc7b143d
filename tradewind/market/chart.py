"""One embedding as readers see it: neighbours, submarkets and their names, and the flat map."""

from __future__ import annotations

from copy import copy
from functools import cached_property

import numpy as np

from tradewind.index.vectors import VectorIndex
from tradewind.market.atlas import NEIGHBOURS_KEPT, Embedding
from tradewind.market.layout import Layout, lay_out
from tradewind.market.results import COMPLEMENT, RIVAL, SHARED_AUDIENCE, Neighbour, Submarket
from tradewind.market.subjects import Subjects
from tradewind.models.kmeans import unit
from tradewind.store.state import State

LEAST_SHARED_CUSTOMERS = 3  # with fewer, the data shows no relation
NAMESAKES = 2


class Chart:
    """What is costly is worked out on first use, by the reader. Two readers may both do it."""

    def __init__(
        self,
        embedding: Embedding,
        subjects: Subjects,
        namesakes: dict[int, list[int]] | None = None,
        earlier_layout: Layout | None = None,
    ) -> None:
        self.embedding, self.subjects = embedding, subjects
        self._row_of = np.full(len(embedding.customers) + 1, -1)  # the last is for newer brands
        self._row_of[embedding.brands] = np.arange(len(embedding.brands))
        self._earlier_layout = earlier_layout
        self._layout: Layout | None = None
        self._categories = (-1, np.zeros(0, np.int32))
        self._namesakes = self._choose_namesakes(namesakes or {})

    def followed_by(self, embedding: Embedding) -> Chart:
        chart = Chart(embedding, self.subjects, self._namesakes)
        chart.start_from(self)
        return chart

    def start_from(self, earlier: Chart) -> None:
        """Draw the map from the last one that a reader saw."""
        self._earlier_layout = earlier._layout or earlier._earlier_layout or self._earlier_layout

    def with_tail(self, embedding: Embedding) -> Chart:
        """The same chart, with newer counts and companions."""
        chart = copy(self)
        chart.embedding = embedding
        return chart

    @property
    def layout(self) -> Layout:
        if self._layout is None:
            self._layout = lay_out(self.embedding, self._earlier_layout)
        return self._layout

    def rows(self, brands: np.ndarray) -> np.ndarray:
        """Each brand's row in the embedding, or -1."""
        return self._row_of.take(brands, mode="clip")

    def row(self, brand: int) -> int:
        return int(self._row_of[min(brand, len(self._row_of) - 1)])

    def customers(self, brand: int) -> int:
        customers = self.embedding.customers
        return int(customers[brand]) if brand < len(customers) else 0

    def category(self, brand: int) -> str | None:
        catalogue, (revision, main) = self.subjects.catalogue, self._categories
        if revision != catalogue.revision or brand >= len(main):
            revision = catalogue.revision
            main = self.subjects.categories(len(self.subjects.vocabulary))
            self._categories = revision, main
        return catalogue.categories.names[main[brand]] if main[brand] >= 0 else None

    def vector(self, brand: int) -> np.ndarray | None:
        """A brand with no row of its own lies among the brands that its few customers also have."""
        if (row := self.row(brand)) >= 0:
            return self.embedding.vectors[row]
        if not self.customers(brand):
            return None
        companions = self.embedding.companions[brand]
        rows = self.rows(companions[companions >= 0])
        rows = rows[rows >= 0]
        # Everyone has the giants, so they say the least.
        say = 1 / np.log(2 + self.embedding.customers[self.embedding.brands[rows]])
        return unit(say.astype(np.float32) @ self.embedding.vectors[rows]) if len(rows) else None

    def neighbours(self, brand: int, k: int) -> list[Neighbour]:
        embedding, k = self.embedding, max(k, 0)
        row, vector = self.row(brand), self.vector(brand)
        if vector is None:
            return []
        counted: dict[int, tuple[int, bool]] = {}
        if row >= 0:
            rows, scores = embedding.neighbours[row], embedding.similarities[row]
            counts = zip(embedding.shared[row].tolist(), embedding.together[row], strict=True)
            counted = dict(zip(embedding.brands[rows].tolist(), counts, strict=True))
        if row < 0 or k > NEIGHBOURS_KEPT:
            rows, scores = self._index.search(vector, k + 1)
            rows, scores = rows[rows != row], scores[rows != row]
        others = embedding.brands[rows[:k]].tolist()
        return [
            self._neighbour(brand, other, score, *counted.get(other, (None, False)))
            for other, score in zip(others, scores[:k].tolist(), strict=True)
        ]

    def submarkets(self) -> list[Submarket]:
        found = []
        for number in self._namesakes:
            brands = self._members(number)
            ids = [self.subjects.id(brand) for brand in brands.tolist()]
            customers = int(self.embedding.customers[brands].sum())
            found.append(Submarket(number, self.submarket_name(number), ids, customers))
        return sorted(found, key=lambda submarket: -submarket.customers)

    def submarket_name(self, number: int) -> str:
        """Its namesakes, after their category where its leaders mostly share it."""
        namesakes, leaders = self._namesakes[number], self._members(number)[:10].tolist()
        name, category = " & ".join(map(self.subjects.name, namesakes)), self.category(namesakes[0])
        alike = sum(self.category(brand) == category for brand in leaders)
        if category and self.subjects.level != "category" and 2 * alike >= len(leaders):
            return f"{category}: {name}"
        return name

    def state(self) -> State:
        layout = self._layout or self._earlier_layout
        return {
            "level": self.subjects.level,
            "embedding": list(self.embedding),
            "namesakes": [list(pair) for pair in self._namesakes.items()],
            "layout": layout and list(layout),
        }

    @classmethod
    def from_state(cls, state: State, subjects: Subjects) -> Chart:
        layout = state["layout"] and Layout(*state["layout"])
        return cls(Embedding(*state["embedding"]), subjects, dict(state["namesakes"]), layout)

    @cached_property
    def _index(self) -> VectorIndex:
        return VectorIndex(self.embedding.vectors)

    def _members(self, submarket: int) -> np.ndarray:
        return self.embedding.brands[self.embedding.submarkets == submarket]

    def _choose_namesakes(self, earlier: dict[int, list[int]]) -> dict[int, list[int]]:
        """A submarket is named for its largest brands, and keeps them while they stay large."""
        chosen = {}
        for number in np.unique(self.embedding.submarkets).tolist():
            brands = self._members(number)
            leaders = brands[: max(len(brands) // 4, 5)].tolist()
            staying = [brand for brand in earlier.get(number, []) if brand in leaders]
            chosen[number] = list(dict.fromkeys(staying + leaders))[:NAMESAKES]
        return chosen

    def _neighbour(
        self, brand: int, other: int, similarity: float, shared: int | None, together: bool
    ) -> Neighbour:
        ours, theirs = self.category(brand), self.category(other)
        relation = SHARED_AUDIENCE
        if ours and theirs and (shared or 0) >= LEAST_SHARED_CUSTOMERS and similarity > 0:
            # Audiences alone cannot tell a rival from a complement.
            relation = RIVAL if ours == theirs else COMPLEMENT if together else SHARED_AUDIENCE

        def share(of: int) -> float | None:
            return None if shared is None else round(min(shared / self.customers(of), 1), 4)

        return Neighbour(
            self.subjects.id(other),
            round(similarity, 4),
            relation,
            self.subjects.name(other),
            theirs,
            shared,
            share(brand),
            share(other),
        )
