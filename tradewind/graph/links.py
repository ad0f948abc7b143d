"""Writes events into histories, and describes each to the items' side without naming its user."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tradewind.graph.batch import (
    DAY,
    PURCHASE,
    RETURN,
    VISIT_GAP,
    Batch,
    price_code,
    quantity_code,
    quantity_of,
)
from tradewind.graph.history import (
    MAX_LENGTH,
    OPENS_VISIT,
    RETURNED,
    RETURNED_WEIGHT,
    Histories,
    insert,
)
from tradewind.graph.kernel import flat_kernel, scramble, step
from tradewind.graph.users import KNOWN, VISITOR, Users, member_of

COMPANIONS = 12  # of each sort, for each event
BUSY_DAY = 200  # a user's events count less from this many a day, and not at all at five times it

LINK = np.dtype(
    [
        ("member", "<u4"),  # see member_of
        ("item", "<i4"),
        ("time", "<u4"),
        ("weight", "<f4"),  # 0 if it says nothing new; negative if it undoes a purchase
        ("price", "<f4"),  # as paid, or 0
        ("region", "<i4"),
        ("gap", "<u4"),  # seconds since the user took it on an earlier visit, or 0 for never
        ("quantity", "<u2"),
        ("kind", "u1"),
        ("opens_visit", "?"),
        ("bought_before", "?"),  # on an earlier visit; known for purchases only
    ]
)


class Links(NamedTuple):
    """A row for each event. Companions are other items of the same user, padded with -1."""

    events: np.ndarray  # LINK
    same_visit: np.ndarray
    earlier_visits: np.ndarray

    def part(self, start: int, stop: int | None = None) -> Links:
        return Links(*(column[start:stop] for column in self))


def record(users: Users, histories: Histories, batch: Batch, kind_weights: np.ndarray) -> Links:
    histories.reserve(batch.user)
    size = len(batch.user)
    links = Links(np.zeros(size, LINK), *np.full((2, size, COMPANIONS), -1, np.int32))
    outgrown = np.full(size, -1, np.int32)
    _record(batch, kind_weights, users.rows, *histories.arena, links, outgrown)
    if len(rows := np.flatnonzero(outgrown >= 0)):
        for user in np.unique(batch.user[rows]).tolist():
            histories.note_outgrown(user, outgrown[rows[batch.user[rows] == user]])
    return links


@flat_kernel
def _record(
    batch: Batch,
    kind_weights: np.ndarray,
    users: np.ndarray,
    entries: np.ndarray,
    start: np.ndarray,
    length: np.ndarray,
    links: Links,
    outgrown: np.ndarray,
) -> None:
    for row in range(len(batch.user)):
        number, link = batch.user[row], links.events[row]
        user, history = users[number], entries[start[number] :]
        link.item, link.time, link.kind = batch.item[row], batch.time[row], batch.kind[row]
        if batch.region[row] >= 0:
            user.region = batch.region[row]
        link.member, link.region = member_of(user.key), user.region
        passing = batch.anonymous[row] and link.kind != PURCHASE and user.standing != KNOWN
        user.standing = VISITOR if passing else KNOWN
        if link.kind == RETURN:
            _undo(history[: length[number]], link, batch.quantity[row], kind_weights[PURCHASE])
            continue

        if length[number] == MAX_LENGTH:
            outgrown[row] = history[0].item if history[0].time <= link.time else link.item
        place, length[number] = insert(history, length[number], link.time)
        link.weight, link.quantity = batch.weight[row], quantity_code(batch.quantity[row])
        if batch.price[row] > 0:
            link.price = batch.price[row]
        if place < 0:  # older than all that a full history keeps
            continue
        basket = batch.basket[row]
        link.opens_visit = (
            place == 0
            or link.time - history[place - 1].time > VISIT_GAP
            or (basket != 0 and user.basket != 0 and basket != user.basket)
        )
        if basket or link.opens_visit:
            user.basket = basket
        _write(history[place], link, batch.discount[row])
        if place + 1 < length[number] and history[place + 1].time - link.time <= VISIT_GAP:
            history[place + 1].marks &= ~OPENS_VISIT

        visit = place
        while visit > 0 and not history[visit].marks & OPENS_VISIT:
            visit -= 1
        _weigh(history, visit, place, link, kind_weights)
        if passing and place == 0:  # crawlers look like this, in any number
            link.weight = 0
        if link.weight > 0:
            draw = scramble(np.int64(link.time) * 8191 + link.item)
            _spread(history[visit:place], draw, links.same_visit[row])
            if not link.gap:  # a habit says nothing new about which tastes go together
                _reach_back(history[:visit], draw, links.earlier_visits[row])


@step
def _write(entry: Any, link: np.record, discount: float) -> None:
    entry.item, entry.time, entry.kind = link.item, link.time, link.kind
    entry.quantity, entry.price = link.quantity, price_code(link.price)
    entry.marks = OPENS_VISIT if link.opens_visit else 0
    if discount > 0 and link.price > 0:
        entry.marks |= min(int(15 * discount / link.price + 0.5), 15) << 4


@step
def _weigh(
    history: np.ndarray, visit: int, place: int, link: np.record, kind_weights: np.ndarray
) -> None:
    """A visit counts once for an item, at its strongest event, and a bot soon stops counting."""
    crowd = 0
    while crowd < min(place, 5 * BUSY_DAY) and link.time - history[place - crowd - 1].time < DAY:
        crowd += 1
    if crowd == 5 * BUSY_DAY:
        link.weight = 0
        return
    strongest = 0.0
    for index in range(place - 1, -1, -1):
        if history[index].item == link.item:
            if index >= visit:
                strongest = max(strongest, kind_weights[history[index].kind])
                continue
            if not link.gap:
                link.gap = max(link.time - history[index].time, 1)
            link.bought_before = history[index].kind == PURCHASE
            if link.bought_before or link.kind != PURCHASE:
                break
    link.weight = max(link.weight - strongest, 0) * min(1, BUSY_DAY / (crowd + 1)) ** 2


@step
def _spread(entries: np.ndarray, draw: int, companions: np.ndarray) -> None:
    """Take all the entries' items, or an even spread of them if there are too many."""
    count, size = len(entries), len(companions)
    for index in range(min(count, size)):
        entry = entries[index if count <= size else (index * count + draw % count) // size]
        _enlist(entry, companions, index)


@step
def _reach_back(history: np.ndarray, draw: int, companions: np.ndarray) -> None:
    """Items from all of a history, more of them from its recent part."""
    for index in range(min(len(history), len(companions))):
        share = (index + draw % 1024 / 1024) / len(companions)
        entry = history[len(history) - 1 - max(index, int(len(history) * share * share))]
        _enlist(entry, companions, index)


@step
def _enlist(entry: Any, companions: np.ndarray, index: int) -> None:
    """An item is a companion once, or one person's repeats would pass for many people's."""
    for other in companions[:index]:
        if other == entry.item:
            return
    if not entry.marks & RETURNED:
        companions[index] = entry.item


@step
def _undo(history: np.ndarray, link: np.record, quantity: float, purchase_weight: float) -> None:
    """Weaken the latest purchase of the item, as of the time when it was made."""
    for index in range(len(history) - 1, -1, -1):
        entry = history[index]
        if entry.item != link.item or entry.kind != PURCHASE or entry.time > link.time:
            continue
        if entry.marks & RETURNED:
            continue
        bought = quantity_of(entry.quantity)
        share = quantity / bought if quantity < 0.999 * bought else 1.0
        if share == 1.0:
            entry.marks |= RETURNED
        else:
            entry.quantity = quantity_code(bought - quantity)
        link.time, link.weight = entry.time, -purchase_weight * share * (1 - RETURNED_WEIGHT)
        return
