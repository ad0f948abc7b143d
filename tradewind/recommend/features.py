"""Describes each candidate to the ranker. Every feature ends up on a signed log scale."""

from __future__ import annotations

import numpy as np

from tradewind.graph.batch import DAY, price_code
from tradewind.graph.catalogue import BRAND_ITSELF
from tradewind.graph.clock import present
from tradewind.graph.items import LONG, MONTHLY, SPANS, WEEKLY, Counts, growth
from tradewind.graph.kernel import brief_kernel, prefetch, step
from tradewind.graph.neighbours import Table, weight_of
from tradewind.graph.panel import Panel
from tradewind.graph.traits import CATEGORY, FACETS, FIRST_WORD, ITEM_TRAITS
from tradewind.models.spectrum import BANDS, PATTERNS
from tradewind.models.tables import add_scaled, dot
from tradewind.recommend.candidates import Question, gather
from tradewind.recommend.newcomers import find_records
from tradewind.recommend.profile import HABITS, OWN, summarise
from tradewind.recommend.spreading import (
    DESCRIBED,
    ask_look_alikes,
    clear,
    damp_popular,
    fetch_row,
    size_up_takers,
    spread,
)
from tradewind.recommend.workspace import (
    FROM_CART,
    FROM_LASTING,
    FROM_RECENT,
    SOURCES,
    WORD,
    Scratch,
    Shelf,
    list_touched,
)

# Features by the source that they come from, with their widths.
GROUPS: dict[str, dict[str, int]] = {
    "own": {
        "visits": 7,
        "timing": 2,
        "events": 4,
        "returned": 1,
        "last_bought": 1,
        "ages": 3,
        "since": 2,
        "gap": 1,
        "due": 2,
        "visit_share": 1,
        "comeback": 1,
        "one_off": 1,
    },
    "trending": {"shares": SPANS, "counts": 2, "region": 1},
    "item": {"repeat_rates": 3, "item_ages": 2, "prices": 3, "is_brand": 1, "is_newcomer": 1},
    "sources": {"scores": SOURCES, "relative_scores": SOURCES},
    "facets": {"near": FACETS, "lasting": FACETS, "expected": FACETS, "words": 2},
    "network": {"liking": 1, "relative_liking": 1},
    "question": {"habits": 6, "cart_size": 1, "new_only": 1},
    "spectrum": {"patterns": 2 * len(BANDS)},  # of the cart or latest items, then of all
    "look-alikes": {"takers": 2},  # for lists of new items only, which have little else to go by
}
FEATURES = np.dtype(
    [
        (name, "<f4", (width,) if width > 1 else ())
        for group in GROUPS.values()
        for name, width in group.items()
    ]
)
WIDTH = FEATURES.itemsize // 4


def first_blend() -> np.ndarray:
    """The weights that rank a shop's lists until the ranker has learned better ones."""
    blend = np.zeros(1, FEATURES)
    blend["comeback"], blend["one_off"] = 0.6, -1.0
    blend["returned"], blend["is_newcomer"] = -0.5, -0.5
    blend["shares"] = [0, 0.03, 0.1, 0.1, 0.1]
    blend["relative_scores"] = [0.6, 0.15, 0.05, 0.1, 0.1, 0.05, 0.05, 0.3]
    blend["liking"], blend["patterns"] = 0.2, np.repeat([0.05, 0.1], len(BANDS))
    return blend.view(np.float32)


@brief_kernel
def describe(
    question: Question,
    shelf: Shelf,
    counts: Counts,
    same_visit: Table,
    across_visits: Table,
    by_region: Table,
    panel: Panel,
    scratch: Scratch,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The candidates, their features, and the user's own items."""
    history, cart = question.history, question.cart
    # A record does not keep its array alive, so `habits` itself is what gets passed on.
    own, habits = np.zeros(len(history) + len(cart), OWN), np.zeros(1, HABITS)
    clock = shelf.dial, shelf.gaps
    own = own[: summarise(history, cart, *clock, shelf.kind_weights, scratch.place, own, habits)]
    spread(own, shelf, counts, same_visit, across_visits, scratch)
    alike = ask_look_alikes(own, question.member, shelf, counts, panel, scratch)
    list_touched(scratch, scratch.status[: (shelf.size // WORD + 1) * WORD].view(np.uint64))
    damp_popular(counts, scratch)
    items = np.empty(question.quotas.sum() + len(question.given), np.int32)
    items = items[: gather(question, own, shelf, counts, scratch, items)]

    features, spare = np.zeros(len(items), FEATURES), np.zeros(SOURCES, np.float32)
    records = np.empty_like(items)
    for item in items:
        prefetch(counts.items, item)
        prefetch(shelf.traits, item)
        prefetch(shelf.vectors, item)
        prefetch(shelf.spectrum, item)
    find_records(items, shelf, counts, records)
    _describe_items(records, features, question, habits, shelf, counts, by_region, spare)
    _describe_own(items, features, own, habits, counts, scratch.place)
    _describe_sources(items, records, features, question, shelf, scratch.scores, spare)
    _describe_facets(
        items, records, features, len(cart) > 0, shelf.traits, counts, scratch.affinity
    )
    tastes = np.zeros((2, PATTERNS), np.float32)
    _describe_patterns(records, features, own, len(cart) > 0, shelf.spectrum, tastes)
    if alike and question.new_only:
        one = np.float32(growth(counts, LONG, present(shelf.dial)))
        _describe_takers(records, features, panel, scratch.likeness, one)
    clear(own, shelf.traits, alike, scratch)
    flat = features.view(np.float32)
    _compress(flat)
    return items, flat.reshape(len(items), WIDTH), own


@step
def _describe_items(
    items: np.ndarray,
    features: np.ndarray,
    question: Question,
    habits: np.ndarray,
    shelf: Shelf,
    counts: Counts,
    by_region: Table,
    one: np.ndarray,
) -> None:
    now, user, market = present(shelf.dial), habits[0], counts.facets[0]
    for span in range(SPANS):
        one[span] = growth(counts, span, now)
    usual_rate = (market.repurchases + 1) / (market.purchases + 10)
    for index, number in enumerate(items):
        out, item = features[index], counts.items[number]
        for span in range(SPANS):
            out.shares[span] = 1e4 * item.counts[span] / (counts.market[span] + 20 * one[span])
        out.counts[0] = 4 * item.counts[WEEKLY] / one[WEEKLY]
        out.counts[1] = item.takers
        if question.region >= 0:
            local = weight_of(by_region, question.region, number)
            out.region = 50 * local / (item.counts[LONG] + 5 * one[LONG])

        # An item with few sales borrows its repurchase rate from its category.
        category = counts.facets[shelf.traits[number, CATEGORY]]
        category_rate = (category.repurchases + 10 * usual_rate) / (category.purchases + 10)
        out.repeat_rates[0] = 30 * (item.repurchases + 5 * category_rate) / (item.purchases + 5)
        out.repeat_rates[1] = 10 * (item.repeats + 1) / (item.takers + 5)
        out.repeat_rates[2] = 4 * item.log_gaps / (item.repeats + 0.1)
        if item.takers:
            out.item_ages[0] = 1 + (now - item.first_stamp) / DAY
            out.item_ages[1] = 1 + 4 * (now - item.last_stamp) / DAY
        price = item.usual_price or shelf.price[number]
        if price:
            out.prices[0] = price
            if user.price_level:
                out.prices[1] = (price_code(price) - user.price_level) / 4
            if item.price:
                out.prices[2] = 10 * (1 - item.price / price)
        out.is_brand = shelf.standing[number] == BRAND_ITSELF

        out.habits[0], out.habits[1], out.habits[2] = user.events, user.visits, user.visits_season
        out.habits[3], out.habits[4] = 10 * user.repeat_share, 4 * user.last_age
        out.habits[5] = user.first_age
        out.cart_size, out.new_only = 2 * len(question.cart), 3 * question.new_only


@step
def _describe_own(
    items: np.ndarray,
    features: np.ndarray,
    owned: np.ndarray,
    habits: np.ndarray,
    counts: Counts,
    place: np.ndarray,
) -> None:
    usual_rate = (counts.facets[0].repeats + 3) / (counts.facets[0].takings + 10)
    for index, number in enumerate(items):
        if not place[number]:
            continue
        out, own, item = features[index], owned[place[number] - 1], counts.items[number]
        out.visits[0], out.visits[1] = 4 * own.visits, 10 * own.visits_day
        out.visits[2], out.visits[3] = 10 * own.visits_week, 10 * own.visits_season
        out.visits[4], out.visits[5] = 10 * own.visits_latest, 10 * own.visits_lately
        out.visits[6] = 20 * own.visits_small
        out.timing[0] = 20 * own.visits_same_hour / (habits[0].visits_same_hour + 1)
        out.timing[1] = 5 * own.visits_same_weekday
        out.events[0], out.events[1] = 4 * own.events_week, 4 * own.views
        out.events[2], out.events[3] = 4 * own.purchases, 4 * own.others
        out.returned, out.last_bought = 3 * own.returned, 3 * own.last_bought
        out.ages[0], out.ages[1], out.ages[2] = 2 * own.last_age, own.previous_age, own.first_age
        out.since[0], out.since[1] = own.last_visit, own.since_last_event
        if own.visits > 1:
            out.gap = (own.first_age - own.last_age) / (own.visits - 1)
            out.due[0] = 4 * own.last_age / (out.gap + 0.5)
        if item.repeats:
            out.due[1] = 4 * own.last_age / np.exp(item.log_gaps / item.repeats)
        out.visit_share = 20 * own.visits / (own.first_visit + 1)
        rate = out.repeat_rates[0] / 30 if own.purchases else usual_rate
        out.comeback = 300 * rate * rate * (own.visits_lately + own.visits_season)
        if own.purchases == 1 or own.visits == 1:
            out.one_off = 1 / (60 * rate * rate + 0.004)


@step
def _describe_sources(
    items: np.ndarray,
    records: np.ndarray,
    features: np.ndarray,
    question: Question,
    shelf: Shelf,
    scores: np.ndarray,
    highest: np.ndarray,
) -> None:
    fondest = np.float32(-np.inf)
    for source in range(SOURCES):
        highest[source] = 0.003  # so that the best of weak scores is still weak
    for index, item in enumerate(records):
        features[index].liking = dot(question.taste, shelf.vectors[items[index]])
        features[index].is_newcomer = item != items[index]
        fondest = max(fondest, features[index].liking)
        for source in range(SOURCES):
            highest[source] = max(highest[source], scores[item, source])
    for index, item in enumerate(records):
        out = features[index]
        for source in range(SOURCES):
            out.scores[source] = 100 * scores[item, source]
            out.relative_scores[source] = 15 * scores[item, source] / highest[source]
        out.relative_liking = 64 * np.exp2(out.liking - fondest)
        out.liking *= 2


@step
def _describe_facets(
    items: np.ndarray,
    records: np.ndarray,
    features: np.ndarray,
    has_cart: bool,
    traits: np.ndarray,
    counts: Counts,
    affinity: np.ndarray,
) -> None:
    near = FROM_CART if has_cart else FROM_RECENT
    for index, item in enumerate(items):
        out, count = features[index], counts.items[records[index]].counts[MONTHLY]
        for facet in range(FACETS):
            trait = np.uint32(traits[item, facet])
            if trait:
                out.near[facet] = 100 * affinity[trait, near]
                out.lasting[facet] = 200 * affinity[trait, FROM_LASTING]
                share = count / max(counts.facets[trait].count, count, 1e-30)
                out.expected[facet] = 2000 * share * affinity[trait, FROM_LASTING]
        nearness = fondness = np.float32(0)
        for word in range(FIRST_WORD, ITEM_TRAITS):
            nearness += affinity[np.uint32(traits[item, word]), near]
            fondness += affinity[np.uint32(traits[item, word]), FROM_LASTING]
        out.words[0], out.words[1] = 30 * nearness, 30 * fondness


@step
def _describe_patterns(
    items: np.ndarray,
    features: np.ndarray,
    own: np.ndarray,
    has_cart: bool,
    spectrum: np.ndarray,
    tastes: np.ndarray,
) -> None:
    near, lasting = tastes[0], tastes[1]
    for row in own[:DESCRIBED]:
        if row.item < len(spectrum):
            add_scaled(near, spectrum[row.item], row.in_cart if has_cart else np.sqrt(row.recent))
            add_scaled(lasting, spectrum[row.item], np.sqrt(row.lasting))
    for index, item in enumerate(items):
        if item >= len(spectrum):
            continue
        out, pattern, start = features[index], spectrum[item], 0
        nearness = fondness = np.float32(0)
        for band, end in enumerate(BANDS):
            for axis in range(start, end):
                nearness += near[axis] * pattern[axis]
                fondness += lasting[axis] * pattern[axis]
            out.patterns[band], out.patterns[len(BANDS) + band], start = nearness, fondness, end
    for column in range(2 * len(BANDS)):
        highest = np.float32(1e-4)
        for out in features:
            highest = max(highest, out.patterns[column])
        for out in features:
            out.patterns[column] = max(out.patterns[column], 0) * (15 / highest)


@step
def _describe_takers(
    items: np.ndarray, features: np.ndarray, panel: Panel, likeness: np.ndarray, one: np.float32
) -> None:
    for item in items:
        fetch_row(panel.seats_with, item)
    highest = 1e-30
    for index, item in enumerate(items):
        alike, choosy = size_up_takers(panel, item, likeness, one)
        features[index].takers[0], features[index].takers[1] = alike, 400 * choosy
        highest = max(highest, float(alike))
    for out in features:
        out.takers[0] *= 10 / highest


@step
def _compress(values: np.ndarray) -> None:
    """sign(x) log2(1 + |x|), read straight from the bits of the float: near enough, and fast."""
    for index in range(len(values)):
        bits = np.float32(np.float32(1) + abs(values[index])).view(np.int32)
        size = np.float32(np.int32(bits - np.int32(127 << 23))) * np.float32(2.0**-23)
        values[index] = size if values[index] >= 0 else -size
