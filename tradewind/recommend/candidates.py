"""Gathers the two hundred or so items worth ranking, from several sources."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.graph.catalogue import BRAND_ITSELF, ON_SALE
from tradewind.graph.items import SPANS, WEEKLY, Counts
from tradewind.graph.kernel import step
from tradewind.models.tables import dot
from tradewind.recommend.newcomers import is_newcomer
from tradewind.recommend.podium import offer, vacate
from tradewind.recommend.workspace import (
    ACROSS_VISITS,
    BY_FACET,
    BY_LOOK_ALIKES,
    CLOSED,
    SAME_VISIT,
    Scratch,
    Shelf,
    close,
)

# How many candidates each source may add.
QUOTAS = {
    "own": 70,
    "cart": 40,
    "recent": 20,
    "lasting": 15,
    "facets": 15,
    "look-alikes": 28,
    "network": 22,
    "newest": 4,
    "trending": 36,
}
# With the user's own items ruled out, the other sources get their places.
NEW_ONLY_QUOTAS = QUOTAS | {
    "own": 0,
    "facets": 25,
    "look-alikes": 55,
    "network": 35,
    "trending": 54,
}
_OWN, _CART, _RECENT, _LASTING, _FACETS, _LOOK_ALIKES, _NETWORK, _NEWEST, _TRENDING = range(
    len(QUOTAS)
)
FAINT = 1e-12  # a score up to this is only rounding
NEWEST = 512  # items, by their place in the catalogue


class Question(NamedTuple):
    history: np.ndarray
    cart: np.ndarray
    region: int
    member: int
    new_only: bool
    brands: bool  # whether items stand for their brands
    taste: np.ndarray  # the graph network's vector for the user and cart
    nearest: np.ndarray  # what the index found for it, best first
    given: np.ndarray  # candidates to take whatever the sources say
    excluded: np.ndarray
    allowed: np.ndarray  # a flag for each item, or empty to allow all
    quotas: np.ndarray


@step
def gather(
    question: Question,
    own: np.ndarray,
    shelf: Shelf,
    counts: Counts,
    scratch: Scratch,
    found: np.ndarray,
) -> int:
    """Each source in turn adds its best items of those that the rules leave open. Counts them."""
    scores, touched, quotas = scratch.scores, scratch.touched, question.quotas
    for item in question.excluded:
        close(scratch, item)
    for row in own:
        if row.in_cart or question.new_only:
            close(scratch, row.item)
    size = _take(question.given, len(question.given), question, shelf, scratch, found, 0)

    for source in range(_TRENDING + SPANS):
        quota = quotas[min(source, _TRENDING)]
        if source >= _TRENDING:
            quota //= 3 if source == _TRENDING + WEEKLY else 6
        if not quota or (source == _CART and not len(question.cart)):
            continue
        if source == _NETWORK:
            size = _take(question.nearest, quota, question, shelf, scratch, found, size)
            continue
        podium, floor = scratch.podium[:quota], FAINT
        vacate(podium)
        if source == _OWN:
            for row in own:
                value = row.visits_lately + row.visits_season + 0.1 * row.visits + row.events_week
                if value > floor and _is_open(row.item, question, shelf, scratch):
                    floor = offer(podium, row.item, value)
        elif source <= _LOOK_ALIKES:
            first, second = SAME_VISIT + source - _CART, ACROSS_VISITS + source - _CART
            if source >= _FACETS:
                first = second = BY_FACET if source == _FACETS else BY_LOOK_ALIKES
            for item in touched[1 : touched[0] + 1]:
                value = scores[np.uint32(item), first] + scores[np.uint32(item), second]
                if value > floor and _is_open(item, question, shelf, scratch):
                    floor = offer(podium, item, value)
        elif source == _NEWEST:
            # The index favours what sells and lags the catalogue, so look at new products too.
            for item in range(max(shelf.size - NEWEST, 0), shelf.size):
                if is_newcomer(item, shelf, counts):
                    value = dot(question.taste, shelf.vectors[item])
                    if value > floor and _is_open(item, question, shelf, scratch):
                        floor = offer(podium, item, value)
        else:
            for board in counts.trending[source - _TRENDING]:
                for slot in board:
                    if slot.weight > floor and _is_open(slot.item, question, shelf, scratch):
                        floor = offer(podium, slot.item, slot.weight)
        for place in podium:
            if place.item >= 0:
                close(scratch, place.item)
                found[size] = place.item
                size += 1
    return size


@step
def _is_open(item: int, question: Question, shelf: Shelf, scratch: Scratch) -> bool:
    if scratch.status[item] == CLOSED:
        return False
    if len(question.allowed):
        return question.allowed[item]
    if question.brands and shelf.standing[item] == BRAND_ITSELF:
        return True
    return shelf.standing[item] == ON_SALE and (not question.brands or shelf.brand_of[item] >= 0)


@step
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
        if size < limit and item >= 0 and _is_open(item, question, shelf, scratch):
            close(scratch, item)
            found[size] = item
            size += 1
    return size
