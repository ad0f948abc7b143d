"""The graph's broadest patterns: leading singular vectors of the panel's customer-item matrix.

Projecting a customer's items onto them is a low-pass filter on the graph (Shen and others, 2021).
It pools the evidence of all similar items, so it works in markets too small to train a network.
"""

from __future__ import annotations

import numpy as np

from tradewind.graph.kernel import flat_kernel, kernel
from tradewind.graph.neighbours import Table
from tradewind.models.device import one_blas_thread
from tradewind.models.tables import add_scaled

BANDS = (8, 16, 32)  # how many patterns each of the ranker's features reads
PATTERNS = BANDS[-1]
PRIOR = 2.0  # events added to every degree, or each tiny island would be a pattern of its own
MOST_ROUNDS = 30
LINKS_A_STEP = 50_000  # visited here, for each step that the graph network takes

NO_SPECTRUM = np.zeros((0, PATTERNS), np.float32)


def refine_spectrum(
    earlier: np.ndarray, items_of: Table, size: int, one: float, steps: int
) -> np.ndarray:
    """A row for each item, by subspace iteration from the earlier rows. `one` is an event's weight.

    The table may be changing meanwhile, which only adds noise.
    """
    items, degrees, ends, columns, values = _normalised_links(items_of, size, np.float32(1 / one))
    if len(items) < 2 * PATTERNS:
        return NO_SPECTRUM
    damping = degrees[:, None] ** np.float32(-0.25)
    # Noise gives new patterns something to grow from.
    vectors = np.random.default_rng(len(items)).random((len(items), PATTERNS), np.float32) - 0.5
    vectors *= np.float32(0.01 / len(items) ** 0.5)
    known = items < len(earlier)
    vectors[known] += earlier[items[known]] / damping[known]
    with one_blas_thread():
        for _ in range(min(1 + steps * LINKS_A_STEP // len(values), MOST_ROUNDS)):
            passed = np.float32(1e-3) * vectors  # keeps a panel of a few customers at full rank
            _pass_messages(ends, columns, values, vectors, np.empty(PATTERNS, np.float32), passed)
            strengths, axes = np.linalg.eigh((passed.T @ passed).astype(np.float64))
            axes /= np.sqrt(np.maximum(strengths, 1e-6 * strengths[-1]))
            vectors = passed @ axes[:, ::-1].astype(np.float32)
    spectrum = np.zeros((size, PATTERNS), np.float32)
    spectrum[items] = vectors * damping
    return spectrum


@kernel
def _normalised_links(items_of: Table, size: int, scale: np.float32) -> tuple[np.ndarray, ...]:
    """The items that have links and their degrees; then a sparse row of links for each seat."""
    most = min(items_of.end[0], len(items_of.slots)) * items_of.slots.shape[1]
    columns, values = np.empty(most, np.uint32), np.empty(most, np.float32)
    place, items = np.zeros(size, np.int32), np.empty(size, np.int32)
    degrees = np.empty(size, np.float32)
    ends, count, links = [0], 0, 0
    for row in items_of.rows:
        degree = PRIOR
        for bucket in items_of.slots[row.start : row.start + row.buckets]:
            for slot in bucket:
                item, weight = slot.item, slot.weight * scale
                if weight > 0 and item < size and links < most:
                    if not place[item]:
                        items[count], degrees[count] = item, PRIOR
                        count += 1
                        place[item] = count
                    columns[links], values[links] = place[item] - 1, weight
                    degrees[place[item] - 1] += weight
                    degree += weight
                    links += 1
        if links > ends[-1]:
            for link in range(ends[-1], links):
                values[link] /= degree
            ends.append(links)
    for link in range(links):
        values[link] = np.sqrt(values[link] / degrees[columns[link]])
    return items[:count], degrees[:count], np.array(ends), columns[:links], values[:links]


@flat_kernel
def _pass_messages(
    ends: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    vectors: np.ndarray,
    customer: np.ndarray,
    out: np.ndarray,
) -> None:
    """From items to each of their customers, and back."""
    for seat in range(len(ends) - 1):
        for axis in range(len(customer)):
            customer[axis] = 0
        for link in range(ends[seat], ends[seat + 1]):
            add_scaled(customer, vectors[columns[link]], values[link])
        for link in range(ends[seat], ends[seat + 1]):
            add_scaled(out[columns[link]], customer, values[link])
