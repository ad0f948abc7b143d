"""What is mapped. The monitor says "brand" for it, even in a shop that maps categories or items."""

from __future__ import annotations

import numpy as np

from tradewind.graph.catalogue import Catalogue
from tradewind.graph.vocabulary import Vocabulary
from tradewind.market.options import Level


class Subjects:
    def __init__(self, catalogue: Catalogue, level: Level) -> None:
        self.catalogue, self.level = catalogue, level

    @property
    def vocabulary(self) -> Vocabulary:
        catalogue = self.catalogue
        if self.level == "brand":
            return catalogue.brands
        return catalogue.categories if self.level == "category" else catalogue.items

    def of_item(self) -> np.ndarray:
        """Each item's subject, negative for none. Empty where items stand for themselves."""
        if self.level == "item":
            return self.catalogue.brand_of[:0]
        return self.catalogue.brand_of if self.level == "brand" else self.catalogue.category_of

    def id(self, brand: int) -> str:
        return self.vocabulary.names[brand]

    def name(self, brand: int) -> str:
        if self.level == "brand":
            return self.catalogue.brand_name(brand)
        return self.catalogue.title(brand) if self.level == "item" else self.id(brand)

    def categories(self, brands: int) -> np.ndarray:
        """The main category of each of the first brands, by its number of items; -1 for none."""
        catalogue, main = self.catalogue, np.full(brands, -1, np.int32)
        if self.level == "category":
            return np.arange(brands, dtype=np.int32)
        items = len(catalogue.items)
        category = catalogue.category_of[:items]
        brand = catalogue.brand_of[:items] if self.level == "brand" else np.arange(items)
        known = (brand >= 0) & (brand < brands) & (category >= 0)
        pairs, counts = np.unique(
            brand[known].astype(np.int64) << 32 | category[known], return_counts=True
        )
        pairs = pairs[np.argsort(counts, kind="stable")]
        main[pairs >> 32] = pairs & 0xFFFFFFFF
        if self.level == "brand":
            # What the user says of a brand outranks what its items suggest.
            for number in range(brands):
                stated = catalogue.categories.find(catalogue.brand_details(number).get("category"))
                if stated >= 0:
                    main[number] = stated
        return main
