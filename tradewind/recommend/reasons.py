"""Says why an item is on a list. Each reason is checked against the data before it is given."""

from __future__ import annotations

import numpy as np

from tradewind.graph.batch import CART, COMMENT, DAY, LIKE, PURCHASE, VIEW, VISIT_GAP
from tradewind.graph.catalogue import Catalogue
from tradewind.graph.clock import present
from tradewind.graph.history import RETURNED
from tradewind.graph.items import LONG, WEEKLY, Counts, growth
from tradewind.graph.kernel import brief_kernel, kernel, step
from tradewind.graph.neighbours import Table, weight_of
from tradewind.graph.traits import BRAND, CATEGORY
from tradewind.models.tables import dot
from tradewind.recommend.workspace import Shelf

(
    BOUGHT_REGULARLY,
    ENGAGED,
    BOUGHT_WITH,
    CHOSEN_WITH,
    CHOSEN_AFTER,
    SAME_BRAND,
    SAME_CATEGORY,
    POPULAR,
    TASTE,
    UNTRIED,
    OTHER,
) = range(11)
OFTEN = 2.5  # decayed meetings of a pair
POPULAR_AMONG = 100

_DID = {
    VIEW: "Viewed",
    LIKE: "Liked",
    COMMENT: "Commented on",
    CART: "Added to the cart",
    PURCHASE: "Bought",
}
_FIXED = {
    POPULAR: "Popular now",
    TASTE: "Suits your taste",
    UNTRIED: "Yet to be discovered",
    OTHER: "Also in the range",
}


def phrase(catalogue: Catalogue, item: int, reason: int, detail: int, days: int) -> str:
    """The sentence for one row of `find_reasons`."""
    if reason == BOUGHT_REGULARLY:
        return f"Bought every {'day' if detail == 1 else f'{detail} days'}, last {_ago(days)}"
    if reason == ENGAGED:
        return f"{_DID.get(detail, 'Chosen')} {_ago(days)}"
    if reason in (BOUGHT_WITH, CHOSEN_WITH):
        verb = "bought" if reason == BOUGHT_WITH else "chosen"
        return f"Often {verb} with {catalogue.title(detail)}"
    if reason == CHOSEN_AFTER:
        return f"Customers who chose {catalogue.title(detail)} also chose this"
    if reason == SAME_BRAND:
        return f"More from {catalogue.brand_name(catalogue.brand_of[item])}"
    if reason == SAME_CATEGORY:
        return f"More in {catalogue.categories.names[catalogue.category_of[item]]}"
    return _FIXED[reason]


def _ago(days: int) -> str:
    return "today" if days == 0 else "yesterday" if days == 1 else f"{days} days ago"


@brief_kernel
def find_reasons(
    items: np.ndarray,
    history: np.ndarray,
    own: np.ndarray,
    taste: np.ndarray,
    now: int,
    shelf: Shelf,
    counts: Counts,
    same_visit: Table,
    across_visits: Table,
) -> np.ndarray:
    """For each item, the most telling reason that holds, its detail, and an age in days."""
    reasons = _from_history(items, history, now)
    seeds = np.array([row for row in range(len(own)) if own[row].is_seed])
    one = growth(counts, LONG, present(shelf.dial))
    one_lately = growth(counts, WEEKLY, present(shelf.dial))
    for index, item in enumerate(items):
        row, stats = reasons[index], counts.items[item]
        if row[0] != OTHER:
            continue
        partner = _partner(item, own, seeds, same_visit, counts, one)
        forerunner = -1 if partner >= 0 else _partner(item, own, seeds, across_visits, counts, one)
        if partner >= 0:
            bought = _is_mostly_bought(stats) and _is_mostly_bought(counts.items[partner])
            row[0], row[1] = BOUGHT_WITH if bought else CHOSEN_WITH, partner
        elif forerunner >= 0:
            row[0], row[1] = CHOSEN_AFTER, forerunner
        elif _shares(item, own, seeds, shelf.traits, BRAND):
            row[0] = SAME_BRAND
        elif _shares(item, own, seeds, shelf.traits, CATEGORY):
            row[0] = SAME_CATEGORY
        elif _is_popular(stats.counts[WEEKLY], one_lately, counts.trending[WEEKLY]):
            row[0] = POPULAR
        elif dot(taste, shelf.vectors[item]) > 1:
            row[0] = TASTE
        elif stats.takers == 0:
            row[0] = UNTRIED
    return reasons


@kernel
def _from_history(items: np.ndarray, history: np.ndarray, now: int) -> np.ndarray:
    reasons = np.zeros((len(items), 3), np.int64)
    reasons[:, 0] = OTHER
    bought = np.zeros((len(items), 3), np.int64)  # on how many visits, first and last
    for entry in history:
        for index in range(len(items)):
            if items[index] == entry.item and not entry.marks & RETURNED:
                days = max(now // DAY - entry.time // DAY, 0)
                reasons[index, 0], reasons[index, 1], reasons[index, 2] = ENGAGED, entry.kind, days
                if entry.kind == PURCHASE and entry.time > bought[index, 2] + VISIT_GAP:
                    bought[index, 1] = bought[index, 1] or entry.time
                    bought[index, 0], bought[index, 2] = bought[index, 0] + 1, entry.time
    for index in range(len(items)):
        times, first, last = bought[index, 0], bought[index, 1], bought[index, 2]
        gap = round((last - first) / (times - 1) / DAY) if times >= 3 else 0
        if gap and _is_regular(items[index], history, (last - first) / (times - 1)):
            days = max(now // DAY - last // DAY, 0)
            reasons[index, 0], reasons[index, 1], reasons[index, 2] = BOUGHT_REGULARLY, gap, days
    return reasons


@step
def _is_regular(item: int, history: np.ndarray, mean_gap: float) -> bool:
    """Whether most gaps between purchases are within a factor of two of their mean."""
    votes, last = 0, 0
    for entry in history:
        bought = entry.item == item and entry.kind == PURCHASE and not entry.marks & RETURNED
        if bought and entry.time > last + VISIT_GAP:
            if last:
                votes += 1 if mean_gap / 2 <= entry.time - last <= 2 * mean_gap else -1
            last = entry.time
    return votes > 0


@step
def _partner(
    item: int, own: np.ndarray, seeds: np.ndarray, table: Table, counts: Counts, one: float
) -> int:
    """The own item that most often leads to this one, the cart's first; -1 if none does often."""
    partner, best = -1, 0.0
    for seed in seeds:
        row = own[seed]
        weight = weight_of(table, row.item, item)
        if weight > OFTEN * one and not row.returned:
            share = weight / (counts.items[row.item].counts[LONG] + one) * (1 + 99 * row.in_cart)
            if share > best:
                partner, best = row.item, share
    return partner


@step
def _is_mostly_bought(stats: np.record) -> bool:
    return stats.purchases > 0.7 * (stats.takers + stats.repeats)


@step
def _shares(item: int, own: np.ndarray, seeds: np.ndarray, traits: np.ndarray, facet: int) -> bool:
    for seed in seeds:
        if traits[item, facet] and traits[own[seed].item, facet] == traits[item, facet]:
            return True
    return False


@step
def _is_popular(count: float, one: float, boards: np.ndarray) -> bool:
    ahead = 0
    for board in boards:
        for slot in board:
            ahead += slot.weight > count
    return count > 1.5 * one and ahead < POPULAR_AMONG
