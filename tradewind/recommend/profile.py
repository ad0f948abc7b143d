"""Sums up one user's history and cart, item by item, for one question."""

from __future__ import annotations

import numpy as np

from tradewind.graph.batch import DAY, HOUR, PURCHASE, VIEW
from tradewind.graph.clock import age_of, now_of
from tradewind.graph.history import OPENS_VISIT, RETURNED, RETURNED_WEIGHT
from tradewind.graph.kernel import step

OWN = np.dtype(
    [("item", "<i4"), ("last_visit", "<i4"), ("first_visit", "<i4"), ("is_seed", "<i4")]
    + [
        (name, "<f4")
        for name in (
            "in_cart",
            "recent",  # weight as a source of neighbours, by how lately it was taken
            "lasting",  # and by how much
            "visits",
            "visits_day",  # decayed at a half-life of a day
            "visits_week",
            "visits_season",
            "visits_latest",  # decayed by the user's visits since, and not by time
            "visits_lately",
            "visits_small",  # counting for more where the visit held little else
            "visits_same_hour",  # as the clock's
            "visits_same_weekday",
            "events_week",
            "views",
            "purchases",
            "others",
            "returned",
            "last_bought",  # 1 if its latest event is a purchase
            "last_age",  # in days
            "previous_age",
            "first_age",
            "since_last_event",  # the user's events since
        )
    ]
)
HABITS = np.dtype(
    [
        (name, "<f4")
        for name in (
            "events",
            "visits",
            "visits_season",
            "visits_same_hour",
            "repeat_share",
            "last_age",
            "first_age",
            "price_level",  # the mean price code, or 0
        )
    ]
)


@step
def summarise(
    history: np.ndarray,
    cart: np.ndarray,
    dial: np.ndarray,
    gaps: np.ndarray,
    kind_weights: np.ndarray,
    place: np.ndarray,
    own: np.ndarray,
    habits: np.ndarray,
) -> int:
    """Fill `own` with the cart's items and then the history's, latest first, and count them.

    The last three arguments must be all zero. `place` is left with each own item's row plus one.
    """
    user, size = habits[0], 0
    for item in cart:
        if not place[item]:
            own[size].item, own[size].in_cart = item, 1
            size += 1
            place[item] = size

    visit, time, taken, repeated, priced = 1, -1, 0, 0, 0
    age = day = week = season = 0.0
    latest = lately = 1.0
    small = same_hour = same_weekday = 0.0
    now, visit_start = now_of(dial), len(history)
    for back in range(len(history)):
        entry = history[len(history) - 1 - back]
        if len(history) - 1 - back < visit_start:
            visit_start = len(history) - 1 - back
            while visit_start > 0 and not history[visit_start].marks & OPENS_VISIT:
                visit_start -= 1
            small = 1 / np.sqrt(len(history) - back - visit_start)
            hours_apart = abs((now - entry.time + DAY // 2) % DAY - DAY // 2) / HOUR
            same_hour = max(1 - hours_apart / 4, 0)
            same_weekday = (now - entry.time + DAY // 2) // DAY % 7 == 0
        if entry.time != time:
            time, age = entry.time, age_of(dial, gaps, entry.time) / DAY
            day, week, season = np.exp2(-age), np.exp2(-age / 7), np.exp2(-age / 45)
            if back == 0:
                user.last_age = age
        if not place[entry.item]:
            own[size].item = entry.item
            size += 1
            place[entry.item] = size
        row = own[place[entry.item] - 1]
        weight = kind_weights[entry.kind]
        if entry.marks & RETURNED:
            row.returned += 1
            weight *= RETURNED_WEIGHT
        if row.visits == 0:
            row.last_visit, row.last_age, row.since_last_event = visit, age, back
            row.last_bought = entry.kind == PURCHASE
            row.recent = weight * latest / (1 + back / 20)
        if row.first_visit != visit:
            if row.visits == 1:
                row.previous_age = age
            taken, repeated = taken + 1, repeated + (row.visits > 0)
            row.first_visit, row.first_age = visit, age
            row.visits += 1
            row.visits_day += day
            row.visits_week += week
            row.visits_season += season
            row.visits_latest += latest
            row.visits_lately += lately
            row.visits_small += small * (0.1 + season)
            row.visits_same_hour += same_hour * (0.3 + season)
            row.visits_same_weekday += same_weekday * (0.3 + season)
        row.lasting += weight * (0.1 + season)
        row.events_week += week
        if entry.kind == VIEW:
            row.views += season
        elif entry.kind == PURCHASE:
            row.purchases += 1
        else:
            row.others += season
        if entry.price:
            priced += 1
            user.price_level += (entry.price - user.price_level) / priced
        if entry.marks & OPENS_VISIT or back == len(history) - 1:
            user.visits += 1
            user.visits_season += season
            user.visits_same_hour += same_hour * (0.3 + season)
            visit, latest, lately = visit + 1, latest * 0.6, lately * 0.92
    user.events, user.first_age, user.repeat_share = len(history), age, repeated / (taken + 1)
    return size
