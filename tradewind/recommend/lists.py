"""Every kind of list: scored items, then the shop's rules, then a fallback to fill it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import msgspec
import numpy as np

from tradewind.graph.catalogue import BRAND_ITSELF, ON_SALE
from tradewind.graph.items import LONG, WEEKLY
from tradewind.graph.kernel import brief_kernel
from tradewind.models.tables import DIMENSIONS
from tradewind.recommend import reasons, related
from tradewind.recommend.podium import leaders
from tradewind.recommend.profile import OWN
from tradewind.recommend.quantity import expected_quantities
from tradewind.recommend.rules import Rules, flags, numbers
from tradewind.recommend.scorer import ALL_ALLOWED, NO_ITEMS, Customer, Scorer

NARROW_CANDIDATES = 100  # best sellers added when the rules leave the usual sources little
FIRST_FEW = 12
ITEMS_FOR_A_BRAND = 3  # that stand for it in a cart of brands

_NOBODY = Customer()
_NO_TASTE = np.zeros(DIMENSIONS + 1, np.float32)


class Recommendation(msgspec.Struct, frozen=True):
    item: str
    score: float  # from 0 to 1; comparable within one list
    quantity: float
    reason: str


class Grounds(NamedTuple):
    """What a list's reasons and quantities may draw on."""

    history: np.ndarray = _NOBODY.history
    own: np.ndarray = np.zeros(0, OWN)
    taste: np.ndarray = _NO_TASTE


Ranking = Iterator[tuple[int, float]]


class Lists:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self._graph, self._catalogue = scorer, scorer.graph, scorer.graph.catalogue

    def for_customer(
        self, customer: Customer, cart: list[str], new_only: bool, rules: Rules
    ) -> list[Recommendation]:
        held, excluded = (numbers(self._catalogue.items, names) for names in (cart, rules.exclude))
        closed = [held, excluded, customer.touched() if new_only else NO_ITEMS]
        allowed, given = ALL_ALLOWED, NO_ITEMS
        if rules.narrows:
            allowed = self._allowed(rules, closed)
            given = self._best_sellers(allowed, NARROW_CANDIDATES)
        scored = self._scorer.score(
            customer, held, new_only=new_only, given=given, excluded=excluded, allowed=allowed
        )
        shares = _shares(scored.scores)
        if not (len(scored.own) or customer.traits.any()):
            # Strangers are too rare among the ranker's lessons for it to beat best sellers here.
            counts = self._graph.popularity(WEEKLY)[scored.items]
            shares = counts / (counts.sum() or 1)
        ranking = chain(
            _ranked(scored.items, shares),
            self._rest(rules, [*closed, scored.items]),
        )
        return self._finish(ranking, rules, Grounds(customer.history, scored.own, scored.taste))

    def brands_for_customer(
        self, customer: Customer, cart: list[str], new_only: bool, rules: Rules
    ) -> list[Recommendation]:
        """A brand scores the sum of its items' chances, and of its own where it has events."""
        catalogue = self._catalogue
        closed = flags(catalogue.brands, cart) | flags(catalogue.brands, rules.exclude)
        if new_only:
            closed[catalogue.brand_of[customer.touched()]] = True
        allowed = self._allowed(rules, [], brands=True)
        allowed &= ~closed[catalogue.brand_of[: len(allowed)]]
        held = np.concatenate([NO_ITEMS, *map(self._stand_ins, numbers(catalogue.brands, cart))])
        given = self._best_sellers(allowed, NARROW_CANDIDATES) if rules.narrows else NO_ITEMS
        scored = self._scorer.score(
            customer, held, new_only=new_only, brands=True, given=given, allowed=allowed
        )
        order = np.argsort(-scored.scores, kind="stable")
        items, shares = scored.items[order], _shares(scored.scores)[order]
        _, best, brand = np.unique(
            catalogue.brand_of[items], return_index=True, return_inverse=True
        )
        ranking = chain(_ranked(items[best], np.bincount(brand, shares)), self._tail(allowed))
        rules.per_brand = 1
        page = self._page(ranking, rules)
        found = self._explain(page, Grounds(customer.history, scored.own, scored.taste))
        return [self._as_brand(item, entry) for (item, _), entry in zip(page, found, strict=True)]

    def trending(
        self, rules: Rules, cart: list[str], customer: Customer = _NOBODY
    ) -> list[Recommendation]:
        """Best sellers, less the cart and all that a customer has touched."""
        closed = [numbers(self._catalogue.items, names) for names in (cart, rules.exclude)]
        allowed = self._allowed(rules, [*closed, customer.touched()])
        total = self._graph.counts.market[WEEKLY] or 1
        counts = self._graph.popularity(WEEKLY)
        ranking = ((item, float(counts[item] / total)) for item, _ in self._tail(allowed))
        return self._finish(ranking, rules, Grounds())

    def similar(self, name: str, rules: Rules) -> list[Recommendation]:
        catalogue, item = self._catalogue, self._catalogue.items.find(name)
        if item < 0:
            return self.trending(rules, [])
        allowed = self._allowed(rules, [numbers(catalogue.items, rules.exclude), np.array([item])])
        extra = self._best_sellers(allowed, NARROW_CANDIDATES) if rules.narrows else NO_ITEMS
        # The end of the catalogue holds what the index has yet to meet.
        embeddings = self._scorer.model.embeddings
        extra = np.append(extra, np.arange(embeddings.index.size, len(allowed))[-2_000:])
        items, scores = related.similar(self._graph, embeddings, item, extra)
        found = self._around(item, items, scores, allowed, rules)
        reason = f"Similar to {catalogue.title(item)}"
        return [msgspec.structs.replace(r, reason=reason) if r.score else r for r in found]

    def together(self, name: str, rules: Rules) -> list[Recommendation]:
        item = self._catalogue.items.find(name)
        if item < 0:
            return self.trending(rules, [])
        excluded = numbers(self._catalogue.items, rules.exclude)
        allowed = self._allowed(rules, [excluded, np.array([item])])
        items, scores = related.together(self._graph, item)
        return self._around(item, items, scores / (1 + scores), allowed, rules)

    def rerank(
        self, customer: Customer, names: list[str], cart: list[str], rules: Rules
    ) -> list[Recommendation]:
        """Ids that the catalogue lacks keep their order at the end, unless a filter applies."""
        find = self._catalogue.items.find
        held, excluded = (numbers(self._catalogue.items, each) for each in (cart, rules.exclude))
        # Reversed, so that of several variants of one product the caller's first is echoed.
        name_of = {item: name for name in reversed(names) if (item := find(name)) >= 0}
        given = np.array(list(name_of), np.int32)
        allowed = self._allowed(rules, [])
        allowed &= np.bincount(given, minlength=len(allowed)) > 0
        scored = self._scorer.score(customer, held, given=given, excluded=excluded, allowed=allowed)
        page = list(self._capped(_ranked(scored.items, _shares(scored.scores)), rules))
        found = self._explain(page, Grounds(customer.history, scored.own, scored.taste))
        found = [
            msgspec.structs.replace(entry, item=name_of[item])
            for (item, _), entry in zip(page, found, strict=True)
        ]
        if not rules.narrows:
            barred = {*cart, *rules.exclude}  # type: ignore[misc]
            unknown = [name for name in dict.fromkeys(names) if find(name) < 0]
            found += [
                Recommendation(n, 0.0, 1.0, "As supplied") for n in unknown if n not in barred
            ]
        return found[rules.offset : rules.offset + rules.k]

    def _around(
        self, item: int, items: np.ndarray, scores: np.ndarray, allowed: np.ndarray, rules: Rules
    ) -> list[Recommendation]:
        """Related items first; then what a cart holding the item would get."""
        ranking = _ranked(items[allowed[items]], scores[allowed[items]])
        allowed[items] = False
        cart = np.array([item], np.int32)

        def fallback() -> Ranking:
            scored = self._scorer.score(_NOBODY, cart, allowed=allowed)
            yield from ((other, 0.0) for other, _ in _ranked(scored.items, scored.scores))
            allowed[scored.items] = False
            yield from self._tail(allowed)

        own = np.zeros(1, OWN)
        own["item"], own["in_cart"], own["is_seed"] = item, 1, 1
        return self._finish(chain(ranking, fallback()), rules, Grounds(own=own))

    def _allowed(self, rules: Rules, closed: list[np.ndarray], brands: bool = False) -> np.ndarray:
        self._scorer.shelf()
        allowed = rules.allowed(self._graph, brands)
        for items in closed:
            allowed[items] = False
        return allowed

    def _best_sellers(self, allowed: np.ndarray, count: int) -> np.ndarray:
        """By this week's count, then the year's, then the catalogue's order."""
        items = np.flatnonzero(allowed).astype(np.int32)
        counts = self._graph.counts.items["counts"]
        weekly = counts[items, WEEKLY]
        if len(items) > count:
            keep = weekly >= np.partition(weekly, -count)[-count]
            items, weekly = items[keep], weekly[keep]
        return items[np.lexsort((-counts[items, LONG], -weekly))[:count]]

    def _rest(self, rules: Rules, closed: list[np.ndarray]) -> Ranking:
        yield from self._tail(self._allowed(rules, closed))

    def _tail(self, allowed: np.ndarray) -> Ranking:
        """Every allowed item, best sellers first, sorted only as far as it is read."""
        done, count = 0, 64
        while len(items := self._best_sellers(allowed, count)) > done:
            yield from ((item, 0.0) for item in items[done:].tolist())
            done, count = len(items), count * 16

    def _stand_ins(self, brand: int) -> np.ndarray:
        catalogue = self._catalogue
        if catalogue.item_for_brand[brand] >= 0:
            return catalogue.item_for_brand[brand : brand + 1]
        return self._best_sellers(
            catalogue.brand_of[: len(catalogue.items)] == brand, ITEMS_FOR_A_BRAND
        )

    def _capped(self, ranking: Ranking, rules: Rules) -> Ranking:
        shown: Counter[int] = Counter()
        for item, score in ranking:
            if rules.per_brand and (brand := int(self._catalogue.brand_of[item])) >= 0:
                shown[brand] += 1
                if shown[brand] > rules.per_brand:
                    continue
            yield item, score

    def _page(self, ranking: Ranking, rules: Rules) -> list[tuple[int, float]]:
        capped = self._capped(ranking, rules) if rules.per_brand else ranking
        return list(islice(capped, rules.offset, rules.offset + rules.k))

    def _finish(self, ranking: Ranking, rules: Rules, grounds: Grounds) -> list[Recommendation]:
        return self._explain(self._page(ranking, rules), grounds)

    def _explain(self, page: list[tuple[int, float]], grounds: Grounds) -> list[Recommendation]:
        graph, catalogue = self._graph, self._catalogue
        items = np.array([item for item, _ in page], np.int32)
        now = max(graph.clock.now, int(grounds.history["time"][-1]) if len(grounds.history) else 0)
        tables = graph.same_visit.table, graph.across_visits.table
        why = reasons.find_reasons(
            items, *grounds, now, self._scorer.shelf(), graph.counts, *tables
        )
        quantities = expected_quantities(items, grounds.history, graph.counts.items).tolist()
        names = catalogue.items.names
        return [
            Recommendation(names[item], score, quantity, reasons.phrase(catalogue, item, *reason))
            for (item, score), quantity, reason in zip(page, quantities, why.tolist(), strict=True)
        ]

    def _as_brand(self, item: int, entry: Recommendation) -> Recommendation:
        catalogue = self._catalogue
        if catalogue.standing[item] == BRAND_ITSELF:
            return entry
        assert catalogue.standing[item] == ON_SALE
        reason = f"{catalogue.title(item)}: {entry.reason[0].lower()}{entry.reason[1:]}"
        return Recommendation(
            catalogue.brands.names[catalogue.brand_of[item]], entry.score, 1.0, reason
        )


@brief_kernel
def _shares(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - (scores.max() if len(scores) else np.float32(0)))
    return odds / odds.sum()


def _ranked(items: np.ndarray, scores: np.ndarray) -> Ranking:
    """Best first. Most pages end within the first few, so the others are sorted only on need."""
    scores = scores.astype(np.float32, copy=False)
    order = leaders(scores, FIRST_FEW)
    yield from zip(items.take(order).tolist(), scores.take(order).tolist(), strict=True)
    order = (-scores).argsort(kind="stable")[FIRST_FEW:]
    yield from zip(items.take(order).tolist(), scores.take(order).tolist(), strict=True)
