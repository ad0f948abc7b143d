"""How many of an item a user is likely to take."""

from __future__ import annotations

import numpy as np

from tradewind.graph.batch import PURCHASE, quantity_code, quantity_of
from tradewind.graph.history import RETURNED
from tradewind.graph.items import RECENT_QUANTITIES
from tradewind.graph.kernel import brief_kernel, kernel, step

OWN_PURCHASES = 8
OWN_FADE = 0.8  # the weight of each of the user's purchases, against the one after it
CROWD_WEIGHT = 1.3  # of the item's recent sales together, against the user's last purchase


@brief_kernel
def expected_quantities(items: np.ndarray, history: np.ndarray, stats: np.ndarray) -> np.ndarray:
    """The weighted median of the user's past quantities and of other buyers'.

    A median has the least absolute error, and it is always an amount that somebody really took.
    """
    codes = np.full((len(items), OWN_PURCHASES + RECENT_QUANTITIES + 1), quantity_code(1.0))
    weights, found = np.zeros(codes.shape), np.zeros(len(items), np.int64)
    for back in range(len(history)):
        entry = history[len(history) - 1 - back]
        if entry.kind == PURCHASE and entry.quantity and not entry.marks & RETURNED:
            for index in range(len(items)):
                if items[index] == entry.item and found[index] < OWN_PURCHASES:
                    codes[index, found[index]] = entry.quantity
                    weights[index, found[index]] = OWN_FADE ** found[index]
                    found[index] += 1

    quantities = np.empty(len(items))
    for index, item in enumerate(items):
        code, weight = codes[index], weights[index]
        sales = min(stats[item].purchases, RECENT_QUANTITIES)
        for sale in range(sales):
            if stats[item].quantities[sale]:
                code[OWN_PURCHASES + sale] = stats[item].quantities[sale]
                weight[OWN_PURCHASES + sale] = CROWD_WEIGHT / (sales + 1)
        weight[-1] = CROWD_WEIGHT / (sales + 0.9)  # a vote for one
        quantities[index] = _tidy(quantity_of(_weighted_median(code, weight)))
    return quantities


@kernel
def _weighted_median(values: np.ndarray, weights: np.ndarray) -> int:
    half, median = weights.sum() / 2, values.max()
    for value in values:
        if value < median:
            reached = 0.0
            for index in range(len(values)):
                reached += weights[index] * (values[index] <= value)
            if reached >= half:
                median = value
    return median


@step
def _tidy(quantity: float) -> float:
    """Undo the rounding of the quantity's code."""
    whole = np.rint(quantity)
    return whole if abs(quantity - whole) < 3e-4 * quantity else np.rint(quantity * 1000) / 1000
