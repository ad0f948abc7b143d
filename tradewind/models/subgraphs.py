"""A customer's sampled neighbourhood: what the graph network reads, in training and in use."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.graph.batch import CART, DAY, HOUR, ONE, PURCHASE, VIEW
from tradewind.graph.history import ENTRY, IN_CART, RETURNED, Histories
from tradewind.graph.kernel import flat_kernel, kernel, scramble, step
from tradewind.graph.traits import USER_TRAITS
from tradewind.graph.users import Users, traits_of
from tradewind.graph.visits import locate

EDGES = 32
SERVING_EDGES = 64  # a larger sample of the same shape, for a steadier vector
TARGETS = 12
HIDDEN_SHARE = 0.4  # of subgraphs that are asked for their own edges
EDGE_FEATURES = 12


class Subgraphs(NamedTuple):
    """A row for each customer at one moment, with the links that they made next."""

    member: np.ndarray  # see member_of
    traits: np.ndarray
    edges: np.ndarray  # ENTRY, newest first, with the age in `time`; padded with item -1
    targets: np.ndarray  # padded with -1

    @classmethod
    def blank(cls, size: int) -> Subgraphs:
        edges = np.zeros((size, EDGES), ENTRY)
        edges["item"] = -1
        return cls(
            np.zeros(size, np.uint32),
            np.zeros((size, USER_TRAITS + 1), np.int32),
            edges,
            np.full((size, TARGETS), -1, np.int32),
        )

    def take(self, rows: np.ndarray | slice) -> Subgraphs:
        return Subgraphs(*(column[rows] for column in self))


def sample_subgraphs(
    users: Users, histories: Histories, user: np.ndarray, events: np.ndarray
) -> Subgraphs:
    """The subgraph just before each of these events, which are in the histories already."""
    subgraphs = Subgraphs.blank(len(user))
    size = _sample(users.rows, users.traits, *histories.arena, user, events, subgraphs)
    return subgraphs.take(slice(size))


@step
def choose_edges(history: np.ndarray, cart: np.ndarray, draw: int, edges: np.ndarray) -> int:
    """Fill `edges` from a cart and a history, and give their number.

    Ages count back from the user's own latest event, so that silence changes nothing.
    """
    size = min(len(cart), len(edges) // 2)
    for index in range(size):
        edge = edges[index]
        edge.item, edge.kind, edge.marks = cart[index * len(cart) // size], CART, IN_CART
        edge.time = edge.quantity = edge.price = 0
    latest = len(edges) * 5 // 16  # kept for the newest events; the others spread over the older
    older, slots = len(history) - latest, len(edges) - size - latest
    for back in range(min(len(history), len(edges) - size)):
        if back >= latest and older > slots:
            # Denser among the recent events, and repeats weigh by their number.
            share = (back - latest + draw % 1024 / 1024) / slots
            back = max(back, latest + int(older * share**1.5))
        edges[size] = history[len(history) - 1 - back]
        edges[size].time = history[-1].time - edges[size].time
        size += 1
    for index in range(size, len(edges)):
        edges[index].item = -1
    return size


@kernel
def serving_edges(history: np.ndarray, cart: np.ndarray) -> np.ndarray:
    """The same choice every time, so that a list changes only when something has happened."""
    edges = np.empty(SERVING_EDGES, ENTRY)
    return edges[: choose_edges(history, cart, 512, edges)]


@flat_kernel
def pose(edges: np.ndarray, targets: np.ndarray, draws: np.ndarray) -> None:
    """Make each subgraph a question about taste, which a repeat of one of its edges is not.

    Some are asked for a few of their own edges, which are then hidden, in place of their next
    links: a history has far more to teach than one visit does.
    """
    for row in range(len(edges)):
        held = left = 0
        for edge in edges[row]:
            held += edge.item >= 0
        for place in range(TARGETS):
            for edge in edges[row]:
                if edge.item == targets[row, place]:
                    targets[row, place] = -1
            left += targets[row, place] >= 0
        if held < 4 or (left and draws[row] > HIDDEN_SHARE):
            continue
        for place in range(TARGETS):
            spot = scramble(int(draws[row] * 2**40) + place) % held
            targets[row, place] = edges[row, spot].item if place < held // 4 else -1
            for edge in edges[row]:
                if edge.item == targets[row, place]:
                    edge.item = -1


@kernel
def describe_edges(edges: np.ndarray) -> np.ndarray:
    features = np.empty((len(edges), EDGE_FEATURES), np.float32)
    _describe(edges, features)
    return features


@step
def _describe(edges: np.ndarray, features: np.ndarray) -> None:
    for index, edge in enumerate(edges):
        row = features[index]
        row[0] = edge.marks & IN_CART != 0
        row[1] = edge.kind == VIEW
        row[2] = edge.kind == PURCHASE
        row[3] = edge.kind == CART and not row[0]
        row[4] = edge.marks & RETURNED != 0
        row[5] = (edge.quantity - ONE) / 8192 if edge.quantity else 0
        row[6] = (edge.price - 80.0) / 32 if edge.price else 0
        row[7] = (edge.marks >> 4) / 8
        row[8] = np.log(np.float32(1 + edge.time / DAY)) / 2
        row[9] = 1 / (1 + edge.time / HOUR)
        row[10] = 1 / (1 + edge.time / (7 * DAY))
        row[11] = 1 / (1 + edge.time / 120)


@kernel
def _sample(
    users: np.ndarray,
    traits: np.ndarray,
    entries: np.ndarray,
    start: np.ndarray,
    length: np.ndarray,
    user: np.ndarray,
    events: np.ndarray,
    out: Subgraphs,
) -> int:
    size = 0
    for row, number in enumerate(user):
        history = entries[start[number] : start[number] + length[number]]
        visit, place, end = locate(history, events[row])
        if place == end:
            continue
        draw = scramble(events[row].time + place)
        cart = np.array([entry.item for entry in history[visit:place]], np.int32)
        # Mid-visit, the visit so far is sometimes a cart and sometimes plain history.
        if draw % 4 == 0 and history[visit].time < history[place].time:
            visit, cart = place, cart[:0]
        choose_edges(history[:visit], cart, draw >> 2, out.edges[size])
        count = min(end - place, TARGETS)
        for index in range(count):
            spot = place + (index * (end - place) + draw % (end - place)) // count
            out.targets[size, index] = history[spot].item
        out.member[size] = events[row].member
        for slot, trait in enumerate(traits_of(users, traits, number)):
            out.traits[size, slot] = trait
        size += 1
    return size
