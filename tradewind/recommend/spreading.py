"""Spreads a user's interest from their own items to neighbours and to facets."""

from __future__ import annotations

import numpy as np

from tradewind.graph.clock import present
from tradewind.graph.items import LONG, Counts, growth
from tradewind.graph.kernel import step
from tradewind.graph.neighbours import BUCKET, Table
from tradewind.graph.traits import FACETS
from tradewind.recommend.podium import offer, vacate
from tradewind.recommend.workspace import (
    ACROSS_VISITS,
    BY_FACET,
    FROM_CART,
    FROM_LASTING,
    FROM_RECENT,
    SAME_VISIT,
    Scratch,
    Shelf,
    touch,
)

# How many own items lend their neighbours.
CART_SEEDS, RECENT_SEEDS, LASTING_SEEDS = 20, 12, 24


@step
def choose_seeds(own: np.ndarray, podium: np.ndarray) -> None:
    recent, lasting = podium[:RECENT_SEEDS], podium[RECENT_SEEDS : RECENT_SEEDS + LASTING_SEEDS]
    vacate(podium[: RECENT_SEEDS + LASTING_SEEDS])
    in_cart = 0
    for row in range(len(own)):
        in_cart += own[row].in_cart > 0
        if own[row].recent > recent[-1].value:
            offer(recent, row, own[row].recent)
        if own[row].lasting > lasting[-1].value:
            offer(lasting, row, own[row].lasting)
    for index in range(min(in_cart, CART_SEEDS)):
        own[index * in_cart // min(in_cart, CART_SEEDS)].is_seed = True
    for place in podium[: RECENT_SEEDS + LASTING_SEEDS]:
        if place.item >= 0:
            own[place.item].is_seed = True


@step
def spread(
    own: np.ndarray,
    shelf: Shelf,
    counts: Counts,
    same_visit: Table,
    across_visits: Table,
    scratch: Scratch,
) -> None:
    scores, touched, affinity = scratch.scores, scratch.touched, scratch.affinity
    in_cart = recent = lasting = 1e-9
    for row in own:
        in_cart, recent, lasting = in_cart + row.in_cart, recent + row.recent, lasting + row.lasting
    for row in own:
        for trait in shelf.traits[row.item]:
            if trait:
                affinity[trait, FROM_CART] += row.in_cart / np.float32(in_cart)
                affinity[trait, FROM_RECENT] += row.recent / np.float32(recent)
                affinity[trait, FROM_LASTING] += row.lasting / np.float32(lasting)

    choose_seeds(own, scratch.podium)
    one = growth(counts, LONG, present(shelf.dial))
    for row in own:
        if not row.is_seed:
            continue
        damping = (counts.items[row.item].counts[LONG] + one) ** -0.7
        shares = (
            np.float32(damping * row.in_cart / np.sqrt(in_cart)),
            np.float32(damping * row.recent / np.sqrt(recent)),
            np.float32(damping * np.sqrt(row.lasting / lasting)),
        )
        _add_neighbours(same_visit, row.item, shares, SAME_VISIT, scores, touched)
        _add_neighbours(across_visits, row.item, shares, ACROSS_VISITS, scores, touched)
        for trait in shelf.traits[row.item, :FACETS]:
            if trait and not affinity[trait, BY_FACET]:
                affinity[trait, BY_FACET] = 1  # done
                _add_leaders(trait, counts, scratch)

    for item in touched[1 : touched[0] + 1]:
        damping = counts.damping[item]
        for source in range(3):
            scores[item, SAME_VISIT + source] *= damping
            scores[item, ACROSS_VISITS + source] *= damping


@step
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


@step
def _add_neighbours(
    table: Table,
    seed: int,
    shares: tuple[float, float, float],
    half: int,
    scores: np.ndarray,
    touched: np.ndarray,
) -> None:
    start = table.rows[seed].start
    for bucket in range(start, start + table.rows[seed].buckets):
        for slot in range(BUCKET):
            item, weight = (
                np.uint32(table.slots[bucket, slot].item),
                table.slots[bucket, slot].weight,
            )
            if weight > 0:
                touch(scores, touched, item)
                scores[item, half + FROM_CART] += weight * shares[FROM_CART]
                scores[item, half + FROM_RECENT] += weight * shares[FROM_RECENT]
                scores[item, half + FROM_LASTING] += weight * shares[FROM_LASTING]


@step
def _add_leaders(trait: int, counts: Counts, scratch: Scratch) -> None:
    affinity = scratch.affinity[trait]
    fondness = affinity[FROM_CART] + affinity[FROM_RECENT] + affinity[FROM_LASTING]
    for leader in counts.leaders[trait]:
        if leader.weight > 0:
            touch(scratch.scores, scratch.touched, leader.item)
            share = leader.weight / max(counts.facets[trait].count, leader.weight)
            scratch.scores[leader.item, BY_FACET] += fondness * share
