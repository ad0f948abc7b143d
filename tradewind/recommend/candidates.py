"""Gathers the two hundred or so items worth ranking, from several sources."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.graph.catalogue import BRAND_ITSELF, ON_SALE
from tradewind.graph.clock import present
from tradewind.graph.items import LONG, WEEKLY, Counts, growth
from tradewind.graph.kernel import kernel
from tradewind.graph.neighbours import Table, slots_of
from tradewind.graph.traits import FACETS
from tradewind.models.tables import DIMENSIONS
from tradewind.recommend.profile import Profile
from tradewind.recommend.workspace import (
    ACROSS_VISITS,
    BY_FACET,
    CLOSED,
    FROM_CART,
    FROM_LASTING,
    FROM_RECENT,
    OPEN,
    SAME_VISIT,
    STATUS,
    UNTOUCHED,
    Scratch,
    Shelf,
)

# How many candidates each source may add.
QUOTAS = {
    "own": 70,
    "cart": 40,
    "recent": 25,
    "lasting": 35,
    "facets": 20,
    "network": 30,
    "newest": 4,
    "trending": 36,
}
_OWN, _CART, _RECENT, _LASTING, _FACETS, _NETWORK, _NEWEST, _TRENDING = range(len(QUOTAS))
# How many own items lend their neighbours.
CART_SEEDS, RECENT_SEEDS, LASTING_SEEDS = 20, 12, 24
NEWEST = 512  # items, by their place in the catalogue


class Question(NamedTuple):
    history: np.ndarray
    cart: np.ndarray
    region: int
    new_only: bool
    brands: bool  # whether items stand for their brands
    taste: np.ndarray  # the graph network's vector for the user and cart
    nearest: np.ndarray  # what the index found for it, best first
    given: np.ndarray  # candidates to take whatever the sources say
    excluded: np.ndarray
    allowed: np.ndarray  # a flag for each item, or empty to allow all
    quotas: np.ndarray


@kernel
def choose_seeds(own: np.ndarray) -> np.ndarray:
    """The rows of the own items that lend their neighbours."""
    chosen = np.zeros(len(own), np.bool_)
    in_cart = 0
    recent, lasting = _podium(RECENT_SEEDS), _podium(LASTING_SEEDS)
    for row in range(len(own)):
        in_cart += own[row].in_cart > 0
        if own[row].recent > recent[1][-1]:
            _offer(recent, row, own[row].recent)
        if own[row].lasting > lasting[1][-1]:
            _offer(lasting, row, own[row].lasting)
    for index in range(min(in_cart, CART_SEEDS)):
        chosen[index * in_cart // min(in_cart, CART_SEEDS)] = True
    for rows, weights in (recent, lasting):
        chosen[rows[weights > 0]] = True
    return np.flatnonzero(chosen)


@kernel
def spread_scores(
    own: np.ndarray,
    shelf: Shelf,
    counts: Counts,
    same_visit: Table,
    across_visits: Table,
    scratch: Scratch,
) -> None:
    """Score the neighbours of own items, and the leaders of their facets."""
    totals = np.full(3, 1e-9, np.float32)
    for row in own:
        totals[FROM_CART] += row.in_cart
        totals[FROM_RECENT] += row.recent
        totals[FROM_LASTING] += row.lasting
    for row in own:
        for trait in shelf.traits[row.item]:
            scratch.affinity[trait, FROM_CART] += row.in_cart / totals[FROM_CART]
            scratch.affinity[trait, FROM_RECENT] += row.recent / totals[FROM_RECENT]
            scratch.affinity[trait, FROM_LASTING] += row.lasting / totals[FROM_LASTING]
    scratch.affinity[0] = 0

    one = growth(counts, LONG, present(shelf.dial))
    for seed in choose_seeds(own):
        row = own[seed]
        damping = (counts.items[row.item].counts[LONG] + one) ** -0.7
        shares = (
            np.float32(damping * row.in_cart / np.sqrt(totals[FROM_CART])),
            np.float32(damping * row.recent / np.sqrt(totals[FROM_RECENT])),
            np.float32(damping * np.sqrt(row.lasting / totals[FROM_LASTING])),
        )
        _add_neighbours(slots_of(same_visit, row.item), shares, SAME_VISIT, scratch)
        _add_neighbours(slots_of(across_visits, row.item), shares, ACROSS_VISITS, scratch)
        for trait in shelf.traits[row.item, :FACETS]:
            if trait and not scratch.affinity[trait, BY_FACET]:
                scratch.affinity[trait, BY_FACET] = 1  # done
                fondness = scratch.affinity[trait, :BY_FACET].sum()
                for leader in counts.leaders[trait]:
                    if leader.weight > 0:
                        _touch(scratch.scores, scratch.touched, leader.item)
                        share = leader.weight / max(counts.facets[trait].count, leader.weight)
                        scratch.scores[leader.item, BY_FACET] += fondness * share

    for item in scratch.touched[1 : scratch.touched[0] + 1]:
        damping = counts.items[item].damping
        for source in range(3):
            scratch.scores[item, SAME_VISIT + source] *= damping
            scratch.scores[item, ACROSS_VISITS + source] *= damping


@kernel
def gather(
    question: Question, profile: Profile, shelf: Shelf, counts: Counts, scratch: Scratch
) -> np.ndarray:
    """Each source in turn adds its best items of those that the rules leave open."""
    scores, touched, quotas = scratch.scores, scratch.touched, question.quotas
    for item in question.excluded:
        _close(scratch, item)
    for row in profile.own:
        if row.in_cart or question.new_only:
            _close(scratch, row.item)
    found = np.empty(quotas.sum() + len(question.given), np.int32)
    size = _take(question.given, len(question.given), question, shelf, scratch, found, 0)

    best = _podium(quotas[_OWN])
    for row in profile.own:
        value = row.visits_lately + row.visits_season + 0.1 * row.visits + row.events_week
        if value > best[1][-1] and _is_open(row.item, question, shelf, scores):
            _offer(best, row.item, value)
    size = _take(best[0], quotas[_OWN], question, shelf, scratch, found, size)

    for source in range(_CART, _FACETS + 1):
        if source == _CART and not len(question.cart):
            continue
        best = _podium(quotas[source])
        floor = best[1][-1]
        first, second = SAME_VISIT + source - _CART, ACROSS_VISITS + source - _CART
        if source == _FACETS:
            first = second = BY_FACET
        for index in range(1, touched[0] + 1):
            item = touched[index]
            value = scores[item, first] + scores[item, second]
            if value > floor and _is_open(item, question, shelf, scores):
                _offer(best, item, value)
                floor = best[1][-1]
        size = _take(best[0], quotas[source], question, shelf, scratch, found, size)

    size = _take(question.nearest, quotas[_NETWORK], question, shelf, scratch, found, size)

    # The index favours what sells and lags the catalogue, so new products get a look of their own.
    best = _podium(quotas[_NEWEST])
    for item in range(max(shelf.size - NEWEST, 0), shelf.size):
        if counts.items[item].takers < 5:
            value = liking(question.taste, shelf.vectors, item)
            if value > best[1][-1] and _is_open(item, question, shelf, scores):
                _offer(best, item, value)
    size = _take(best[0], quotas[_NEWEST], question, shelf, scratch, found, size)

    for span in range(len(counts.trending)):
        quota = quotas[_TRENDING] // (3 if span == WEEKLY else 6)
        best = _podium(quota)
        for slot in counts.trending[span].reshape(-1):
            if slot.weight > best[1][-1] and _is_open(slot.item, question, shelf, scores):
                _offer(best, slot.item, slot.weight)
        size = _take(best[0], quota, question, shelf, scratch, found, size)
    return found[:size]


@kernel
def clear(own: np.ndarray, traits: np.ndarray, scratch: Scratch) -> None:
    for row in own:
        scratch.place[row.item] = 0
        for trait in traits[row.item]:
            for column in range(4):
                scratch.affinity[trait, column] = 0
    for item in scratch.touched[1 : scratch.touched[0] + 1]:
        for column in range(8):
            scratch.scores[item, column] = 0
    scratch.touched[0] = 0


@kernel
def liking(taste: np.ndarray, vectors: np.ndarray, item: int) -> np.float32:
    total = np.float32(0)
    for axis in range(DIMENSIONS):
        total += taste[axis] * vectors[item, axis]
    return total


@kernel
def _add_neighbours(
    slots: np.ndarray, shares: tuple[float, float, float], half: int, scratch: Scratch
) -> None:
    scores, touched = scratch.scores, scratch.touched
    for index in range(len(slots)):
        item, weight = slots[index].item, slots[index].weight
        if weight > 0:
            _touch(scores, touched, item)
            scores[item, half + FROM_CART] += weight * shares[FROM_CART]
            scores[item, half + FROM_RECENT] += weight * shares[FROM_RECENT]
            scores[item, half + FROM_LASTING] += weight * shares[FROM_LASTING]


@kernel
def _touch(scores: np.ndarray, touched: np.ndarray, item: int) -> None:
    if scores[item, STATUS] == UNTOUCHED:
        scores[item, STATUS] = OPEN
        touched[0] += 1
        touched[touched[0]] = item


@kernel
def _close(scratch: Scratch, item: int) -> None:
    _touch(scratch.scores, scratch.touched, item)
    scratch.scores[item, STATUS] = CLOSED


@kernel
def _is_open(item: int, question: Question, shelf: Shelf, scores: np.ndarray) -> bool:
    if scores[item, STATUS] == CLOSED:
        return False
    if len(question.allowed):
        return question.allowed[item]
    if question.brands and shelf.standing[item] == BRAND_ITSELF:
        return True
    return shelf.standing[item] == ON_SALE and (not question.brands or shelf.brand_of[item] >= 0)


@kernel
def _take(
    items: np.ndarray,
    quota: int,
    question: Question,
    shelf: Shelf,
    scratch: Scratch,
    found: np.ndarray,
    size: int,
) -> int:
    limit = size + quota
    for item in items:
        if size < limit and item >= 0 and _is_open(item, question, shelf, scratch.scores):
            _close(scratch, item)
            found[size] = item
            size += 1
    return size


@kernel
def _podium(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Items and their values, highest first. An offer must beat the last value."""
    return np.full(max(size, 1), -1, np.int32), np.zeros(max(size, 1), np.float32)


@kernel
def _offer(best: tuple[np.ndarray, np.ndarray], item: int, value: float) -> None:
    items, values = best
    place = len(items) - 1
    while place > 0 and values[place - 1] < value:
        items[place], values[place] = items[place - 1], values[place - 1]
        place -= 1
    items[place], values[place] = item, value
