"""Spreads a user's interest from their own items to neighbours, facets and look-alikes.

The inner loops never ask whether a slot is free: it is quicker to let it add nothing.
"""

from __future__ import annotations

import numpy as np

from tradewind.graph.clock import present
from tradewind.graph.items import LONG, Counts, growth
from tradewind.graph.kernel import prefetch, step
from tradewind.graph.neighbours import BUCKET, Table
from tradewind.graph.panel import Panel
from tradewind.graph.traits import FACETS
from tradewind.recommend.podium import offer, vacate
from tradewind.recommend.workspace import (
    ACROSS_VISITS,
    BY_FACET,
    BY_LOOK_ALIKES,
    FROM_CART,
    FROM_LASTING,
    FROM_RECENT,
    OPEN,
    SAME_VISIT,
    SOURCES,
    UNTOUCHED,
    Scratch,
    Shelf,
)

# How many own items lend their neighbours.
CART_SEEDS, RECENT_SEEDS, LASTING_SEEDS = 20, 10, 12
DESCRIBED = 400  # of the latest own items, whose traits count
COMPARED = 80  # and by which look-alikes are found
LOOK_ALIKES = 64
# Buckets read to find look-alikes, and to learn what they took. Only dense markets reach these,
# and there the spectrum says the same for less.
FINDING, ASKING = 320, 640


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
    affinity = scratch.affinity
    in_cart = recent = lasting = 1e-9
    for row in own[:DESCRIBED]:
        in_cart, recent, lasting = in_cart + row.in_cart, recent + row.recent, lasting + row.lasting
    for row in own[:DESCRIBED]:
        parts = row.in_cart / in_cart, row.recent / recent, row.lasting / lasting
        for trait in shelf.traits[row.item]:
            if trait:
                for source in range(3):
                    affinity[np.uint32(trait), source] += np.float32(parts[source])

    choose_seeds(own, scratch.podium)
    one = growth(counts, LONG, present(shelf.dial))
    for row in own:
        if row.is_seed:
            fetch_row(same_visit, row.item)
            fetch_row(across_visits, row.item)
    for row in own:
        if not row.is_seed:
            continue
        damping = (counts.items[row.item].counts[LONG] + one) ** -0.7
        shares = (
            np.float32(damping * row.in_cart / np.sqrt(in_cart)),
            np.float32(damping * row.recent / np.sqrt(recent)),
            np.float32(damping * np.sqrt(row.lasting / lasting)),
        )
        _add_neighbours(same_visit, row.item, shares, SAME_VISIT, scratch)
        _add_neighbours(across_visits, row.item, shares, ACROSS_VISITS, scratch)
        for trait in shelf.traits[row.item, :FACETS]:
            if trait and not affinity[trait, BY_FACET]:
                affinity[trait, BY_FACET] = 1  # done
                _add_leaders(trait, counts, scratch)


@step
def damp_popular(counts: Counts, scratch: Scratch) -> None:
    scores = scratch.scores
    for number in scratch.touched[1 : scratch.touched[0] + 1]:
        item = np.uint32(number)
        damping = counts.damping[item]
        for source in range(3):
            scores[item, SAME_VISIT + source] *= damping
            scores[item, ACROSS_VISITS + source] *= damping


@step
def clear(own: np.ndarray, traits: np.ndarray, alike: int, scratch: Scratch) -> None:
    for seat in scratch.seats[:alike]:
        scratch.likeness[seat] = 0
    for index, row in enumerate(own):
        scratch.place[row.item] = 0
        if not (row.is_seed or index < DESCRIBED):
            continue
        for trait in traits[row.item]:
            for column in range(4):
                scratch.affinity[trait, column] = 0
    for item in scratch.touched[1 : scratch.touched[0] + 1]:
        scratch.status[item] = UNTOUCHED
        for column in range(SOURCES):
            scratch.scores[item, column] = 0
    scratch.touched[0] = 0


@step
def _add_neighbours(
    table: Table, seed: int, shares: tuple[np.float32, ...], half: int, scratch: Scratch
) -> None:
    scores, row = scratch.scores, table.rows[seed]
    for bucket in table.slots[row.start : row.start + row.buckets]:
        for slot in range(BUCKET):
            item, weight = _holder(bucket, slot), bucket[slot].weight
            scratch.status[np.uint32(bucket[slot].item)] = OPEN
            if shares[FROM_CART]:
                scores[item, half + FROM_CART] += weight * shares[FROM_CART]
            scores[item, half + FROM_RECENT] += weight * shares[FROM_RECENT]
            scores[item, half + FROM_LASTING] += weight * shares[FROM_LASTING]


@step
def _holder(bucket: np.ndarray, slot: int) -> np.uint32:
    """Free slots stand for different items, so that no sum has to wait for the one before."""
    return np.uint32(bucket[slot].item or slot * (bucket[slot].weight == 0))


@step
def fetch_row(table: Table, row: int) -> int:
    """Start bringing a row into the cache, and give its number of buckets."""
    header = table.rows[row]
    for bucket in range(header.buckets):
        prefetch(table.slots, header.start + bucket)
    return header.buckets


@step
def ask_look_alikes(
    own: np.ndarray, member: int, shelf: Shelf, counts: Counts, panel: Panel, scratch: Scratch
) -> int:
    """Score what was taken by the panel's members who most resemble the user.

    Counts the seats that are left with a likeness.
    """
    likeness, seats, count = scratch.likeness, scratch.seats, 0
    one, size = growth(counts, LONG, present(shelf.dial)), 1e-9
    compared = read = 0
    while compared < min(len(own), COMPARED) and read < FINDING:
        read += fetch_row(panel.seats_with, own[compared].item)
        compared += 1
    for row in own[:compared]:
        share = np.sqrt(row.lasting) + 2 * row.in_cart + 0.3 * row.recent
        size += share * share
        share *= (counts.items[row.item].counts[LONG] / one + 1) ** -0.15
        takers = panel.seats_with.rows[row.item]
        for bucket in panel.seats_with.slots[takers.start : takers.start + takers.buckets]:
            for slot in range(BUCKET):
                seat = _holder(bucket, slot)
                added = np.float32(share) * np.sqrt(bucket[slot].weight)
                seats[np.uint32(count)] = seat
                count += (likeness[seat] == 0) & (added > 0)
                likeness[seat] += added

    podium, floor = scratch.podium[:LOOK_ALIKES], 0.0
    vacate(podium)
    for seat in seats[:count]:
        shared = likeness[seat] * (panel.seats[seat].member != member)
        likeness[seat] = shared / (panel.seats[seat].weight + 2 * one)
        if shared * likeness[seat] > floor * size:
            floor = offer(podium, seat, shared * likeness[seat] / size)
    asked = read = 0
    while asked < len(podium) and podium[asked].item >= 0 and read < ASKING:
        read += fetch_row(panel.items_of, podium[asked].item)
        asked += 1
    for place in podium[:asked]:
        part = np.float32(2 * place.value / np.sqrt(panel.seats[place.item].weight + 2 * one))
        taken = panel.items_of.rows[place.item]
        for bucket in panel.items_of.slots[taken.start : taken.start + taken.buckets]:
            for slot in range(BUCKET):
                scratch.status[np.uint32(bucket[slot].item)] = OPEN
                added = part * np.sqrt(bucket[slot].weight)
                scratch.scores[_holder(bucket, slot), BY_LOOK_ALIKES] += added
    return count


@step
def size_up_takers(
    panel: Panel, item: int, likeness: np.ndarray, one: np.float32
) -> tuple[np.float32, np.float32]:
    """How like the user an item's takers are on average, and how choosy, however few they are."""
    header, view = panel.seats_with.rows[item], one / np.float32(4)
    alike, choosy, takers = np.float32(0), np.float32(0), 2 * view
    for bucket in panel.seats_with.slots[header.start : header.start + header.buckets]:
        for slot in range(BUCKET):
            seat, part = np.uint32(bucket[slot].item), min(bucket[slot].weight, view)
            alike += part * likeness[seat]
            choosy += part * one / (panel.seats[seat].weight + 8 * one)
            takers += part
    return alike / takers, choosy / (takers - view)


@step
def _add_leaders(trait: int, counts: Counts, scratch: Scratch) -> None:
    affinity = scratch.affinity[trait]
    fondness = affinity[FROM_CART] + affinity[FROM_RECENT] + affinity[FROM_LASTING]
    for leader in counts.leaders[trait]:
        if leader.weight > 0:
            scratch.status[leader.item] = OPEN
            share = leader.weight / max(counts.facets[trait].count, leader.weight)
            scratch.scores[leader.item, BY_FACET] += fondness * share
