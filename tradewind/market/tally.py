"""A shard's part in the monitor: events become anonymous trips, which the learner adds up.

A trip is one user's day, and a visit is that day's first event with a brand. A trip's context is
the user's brands in the 90 days up to their previous trip. Pair counts are the products of these
lists, so the lists are sent in their place: they are many times shorter.

    trips    a row for each trip, with the columns below
    known    each trip's brands of earlier days, latest first, starting with its context
    today    each trip's brands of the day, in order
    repeats  for each of `today`, its visits within the context, or FIRST for a new customer
    floods   the days on which a user reached FLOOD events
"""

from __future__ import annotations

import numpy as np

from tradewind.graph.batch import DAY, RETURN, Batch
from tradewind.graph.catalogue import Catalogue
from tradewind.graph.history import MAX_LENGTH, Histories
from tradewind.graph.kernel import kernel, scramble
from tradewind.market.options import MarketOptions
from tradewind.market.subjects import Subjects
from tradewind.store.state import State

# Columns of `trips`. TOKEN is a hash of the context, by which a trip cut in two is rejoined.
# KNOWN, CONTEXT and TODAY are lengths. The first COUNTED of `today` were in an earlier tally.
# ACTIVE is the user's number of trips within the context.
DATE, TOKEN, KNOWN, CONTEXT, TODAY, COUNTED, ACTIVE = range(7)
COLUMNS = 7
FIRST = -1
LIFETIME = -1  # the date of a row that lists a user's brands of all days

CONTEXT_DAYS = 90
MAX_KNOWN = 320
FLOOD = 1_000
# Together these fit in a history, so a trip reads the same however the stream was cut.
DAY_EVENTS = 512
LOOK_BACK = MAX_LENGTH - DAY_EVENTS


def tally(
    histories: Histories, batch: Batch, catalogue: Catalogue, options: MarketOptions
) -> State:
    """The trips of a batch that is not yet in the histories."""
    subjects = Subjects(catalogue, options.level)
    brands = len(subjects.vocabulary)
    rows = np.flatnonzero(batch.kind != RETURN) if brands else np.zeros(0, np.int64)
    trips, known, today, repeats, floods = _tally(
        rows[np.argsort(batch.user[rows], kind="stable")],
        batch.user,
        batch.item,
        batch.time,
        batch.kind,
        *histories.arena,
        subjects.of_item(),
        catalogue.kind_weights,
        brands,
    )
    narrow = np.min_scalar_type(brands)
    return {
        "trips": trips,
        "known": known.astype(narrow),
        "today": today.astype(narrow),
        "repeats": repeats,
        "floods": floods,
    }


def recount(histories: Histories, catalogue: Catalogue, options: MarketOptions) -> State:
    """The whole shard's audiences, for `Monitor.replace_audience`."""
    subjects = Subjects(catalogue, options.level)
    held = histories.state(len(histories.length))
    entries, user = held["entries"], np.repeat(np.arange(len(held["length"])), held["length"])
    brand = entries["item"] if options.level == "item" else subjects.of_item()[entries["item"]]
    counts = (brand >= 0) & (catalogue.kind_weights[entries["kind"]] > 0)
    user, brand, day = user[counts], brand[counts], entries["time"][counts] // DAY
    trip = np.cumsum((np.diff(user, prepend=-1) != 0) | (np.diff(day, prepend=0) != 0))
    tables, lists, marks = [], [], []
    for group, date, mark in ((user, LIFETIME, FIRST), (trip, 0, 0)):
        firsts = np.sort(np.unique(group << 32 | brand, return_index=True)[1])
        sizes = np.unique(group[firsts], return_counts=True)[1]
        table = np.zeros((len(sizes), COLUMNS), np.int32)
        table[:, DATE], table[:, TODAY] = date, sizes
        tables.append(table)
        lists.append(brand[firsts])
        marks.append(np.full(len(firsts), mark, np.int8))
    return {
        "trips": np.concatenate(tables),
        "known": np.zeros(0, np.int32),
        "today": np.concatenate(lists),
        "repeats": np.concatenate(marks),
        "floods": np.zeros(0, np.int32),
    }


@kernel
def _tally(
    rows: np.ndarray,
    user: np.ndarray,
    item: np.ndarray,
    time: np.ndarray,
    kind: np.ndarray,
    entries: np.ndarray,
    start: np.ndarray,
    length: np.ndarray,
    of_item: np.ndarray,
    weights: np.ndarray,
    brands: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    # One user's history and batch together, in day order.
    brand_at = np.empty(MAX_LENGTH + len(rows), np.int32)
    day_at = np.empty(MAX_LENGTH + len(rows), np.int32)
    joined = 0  # the time of the user's first event, which tells apart trips with no context
    # A set of brands that is emptied by forgetting its size: `place` needs no clearing.
    seen, place = np.empty(len(brand_at), np.int32), np.empty(brands, np.uint32)
    visits, last_day = np.empty(len(brand_at), np.int8), np.empty(len(brand_at), np.int32)

    trips, floods = np.empty((len(rows), COLUMNS), np.int32), np.empty(len(rows), np.int32)
    known, today = np.empty(4_096, np.int32), np.empty(4_096, np.int32)
    repeats = np.empty(4_096, np.int8)
    n_trips = n_known = n_today = n_floods = held = row = 0
    while row < len(rows):
        who, day = user[rows[row]], np.int32(time[rows[row]] // DAY)
        if row == 0 or user[rows[row - 1]] != who:
            held = length[who] if who < len(length) else 0
            joined = entries[start[who]].time if held else time[rows[row]]
            for index in range(held):
                entry = entries[start[who] + index]
                brand_at[index] = _brand(entry.item, weights[entry.kind], of_item)
                day_at[index] = entry.time // DAY
        stop = row
        while stop < len(rows) and user[rows[stop]] == who and time[rows[stop]] // DAY == day:
            stop += 1
        opens = int(np.searchsorted(day_at[:held], day))
        fresh = int(np.searchsorted(day_at[:held], day + 1))
        closes = fresh + stop - row
        for index in range(held - 1, fresh - 1, -1):  # only a late event has entries after it
            brand_at[index + stop - row] = brand_at[index]
            day_at[index + stop - row] = day_at[index]
        for index in range(fresh, closes):
            event = rows[row + index - fresh]
            brand_at[index], day_at[index] = _brand(item[event], weights[kind[event]], of_item), day
        held, row = held + stop - row, stop
        if fresh - opens < FLOOD <= closes - opens:
            floods[n_floods] = day
            n_floods += 1
        if fresh - opens >= DAY_EVENTS:
            continue

        size, context, active, token = _recall(
            brand_at, day_at, opens, closes, held, seen, place, visits, last_day
        )
        if not context:
            token = scramble(np.int64(joined) * 65_537 + brand_at[opens])
        known, today = _room(known, n_known + MAX_KNOWN), _room(today, n_today + DAY_EVENTS)
        repeats = _room(repeats, n_today + DAY_EVENTS)
        listed, counted, earlier, newcomer = 0, 0, size, False
        for index in range(opens, min(closes, opens + DAY_EVENTS)):
            brand = brand_at[index]
            if brand < 0:
                continue
            spot = place[brand]
            if spot >= size or seen[spot] != brand:
                spot, size = np.uint32(size), size + 1
                seen[spot], place[brand], visits[spot] = brand, spot, FIRST
                newcomer |= index >= fresh
            elif last_day[spot] == day:
                continue
            last_day[spot] = day
            today[n_today + listed], repeats[n_today + listed] = brand, visits[spot]
            listed += 1
            counted += index < fresh
        if listed > counted:
            sent = min(earlier if newcomer else context, MAX_KNOWN)
            for index in range(sent):
                known[n_known + index] = seen[index]
            trip = trips[n_trips]
            trip[DATE], trip[TOKEN], trip[ACTIVE] = day, token, active
            trip[KNOWN], trip[CONTEXT] = sent, min(context, sent)
            trip[TODAY], trip[COUNTED] = listed, counted
            n_trips, n_known, n_today = n_trips + 1, n_known + sent, n_today + listed
    return trips[:n_trips], known[:n_known], today[:n_today], repeats[:n_today], floods[:n_floods]


@kernel
def _recall(
    brand_at: np.ndarray,
    day_at: np.ndarray,
    opens: int,
    closes: int,
    held: int,
    seen: np.ndarray,
    place: np.ndarray,
    visits: np.ndarray,
    last_day: np.ndarray,
) -> tuple[int, int, int, int]:
    """List a user's brands of other days. Gives their number, the context's, ACTIVE and TOKEN."""
    size = context = active = 0
    digest, previous = np.uint64(day_at[opens]), -1
    oldest = day_at[opens - 1] - CONTEXT_DAYS if opens else 0
    before = min(opens, LOOK_BACK)
    for step in range(before + held - closes):
        index = opens - 1 - step if step < before else closes + step - before
        brand, day = brand_at[index], day_at[index]
        if brand < 0:
            continue
        spot = place[brand]
        if spot >= size or seen[spot] != brand:
            spot, size = np.uint32(size), size + 1
            seen[spot], place[brand], visits[spot], last_day[spot] = brand, spot, 0, -1
        if step < before and day > oldest:
            visits[spot] += last_day[spot] != day
            active += previous != day
            last_day[spot], previous, context = day, day, size
            digest = (digest + np.uint64(brand * 65_537 + day)) * np.uint64(0x9E3779B97F4A7C15)
    return size, context, active, np.int64(digest >> np.uint64(33))  # type: ignore[return-value]


@kernel
def _brand(item: int, weight: float, of_item: np.ndarray) -> int:
    if weight <= 0:
        return -1
    return of_item[item] if len(of_item) else item


@kernel
def _room(array: np.ndarray, size: int) -> np.ndarray:
    if size <= len(array):
        return array
    larger = np.empty(2 * len(array), array.dtype)
    for index, value in enumerate(array):
        larger[index] = value
    return larger
