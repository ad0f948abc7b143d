"""A few axes along which customers differ, found afresh from the windows every few weeks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tradewind.market.shifts.visits import UNIT, Contexts, positions
from tradewind.market.shifts.windows import WEEK, Sample, Windows, blocks
from tradewind.models.kmeans import cluster, unit

AXES, TESTED_AXES = 32, 16
SAMPLED_TRIPS = 600  # of each day, to measure how contexts spread


class Space(NamedTuple):
    """Arrays by slot."""

    axes: np.ndarray
    basis: np.ndarray  # turns a context into a position whose covariance in the market is 1
    vectors: np.ndarray  # the brands' own directions
    groups: np.ndarray  # brands with like customers; -1 for those too small to place

    @classmethod
    def empty(cls) -> Space:
        nothing = np.zeros((0, 0), np.float32)
        return cls(nothing, nothing, nothing, np.zeros(0, np.int64))

    @classmethod
    def of(cls, windows: Windows, watched: np.ndarray) -> Space:
        slots = np.arange(len(watched))
        leanings = np.empty((len(slots), len(slots)), np.float32)
        expected, mass = np.zeros(len(slots)), 0.0
        for rows in blocks(len(slots), len(slots)):
            sample, earlier, _ = windows.split(WEEK, slots[rows])
            sample = Sample(*map(np.add, sample, earlier))
            expected, mass = expected + sample.expected.sum(0), mass + sample.mass.sum()
            # Large brands have the surer rows, but must not own every axis.
            say = np.minimum(sample.size, 2_000) ** 0.5
            leanings[rows] = _leanings(sample, slots[rows]) * say[:, None]
        share = expected / max(mass, 1)
        axes = _main_axes(leanings, min(AXES, max(len(slots) // 3, 2)))
        basis = axes[:, :TESTED_AXES] / np.sqrt(share + 1e-3)[:, None]
        basis = np.ascontiguousarray(basis, np.float32)
        values, turn = np.linalg.eigh(_market_covariance(windows.days[:WEEK], basis))
        basis = basis @ (turn / np.sqrt(np.maximum(values, 1e-3 * values.max() + 1e-9)))
        vectors = unit(leanings @ axes)
        groups = np.full(len(slots), -1)
        groups[watched] = cluster(vectors[watched])
        return cls(axes, basis.astype(np.float32), vectors, groups)

    def place(self, sample: Sample, own: np.ndarray) -> np.ndarray:
        """The direction of each row's customers."""
        return unit(_leanings(sample, own) @ self.axes)

    def renumbered(self, kept: np.ndarray, added: int) -> Space:
        axes, basis, vectors = (np.pad(array[kept], ((0, added), (0, 0))) for array in self[:3])
        return Space(axes, basis, vectors, np.append(self.groups[kept], np.full(added, -1)))


def _leanings(sample: Sample, own: np.ndarray) -> np.ndarray:
    """How much more of each partner a row's customers have than equally heavy shoppers do."""
    heaviness = sample.seen.sum(1) / np.maximum(sample.expected.sum(1), 1)
    expected = sample.expected * heaviness[:, None]
    expected += 2 * UNIT
    leanings = sample.seen + np.float32(2 * UNIT)
    np.sqrt(leanings, out=leanings)
    leanings -= np.sqrt(expected, out=expected)
    leanings /= np.sqrt(np.maximum(sample.mass, 1))[:, None]
    # A brand's own column tells of its loyalty, which would give it an axis of its own.
    leanings[np.arange(len(own)), own] = 0
    return leanings


def _main_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """The leading right singular vectors, by subspace iteration."""
    axes = np.random.default_rng(0).standard_normal((rows.shape[1], count + 8), np.float32)
    for _ in range(4):
        axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
    return axes @ np.linalg.svd(rows @ axes, full_matrices=False)[2][:count].T


def _market_covariance(days: list[Contexts], basis: np.ndarray) -> np.ndarray:
    picks = [slice(None, None, len(day.trip) // SAMPLED_TRIPS + 1) for day in days]
    return scatter(days, picks, basis)[0]


def scatter(
    days: list[Contexts], visits: list[slice], basis: np.ndarray
) -> tuple[np.ndarray, float]:
    """The covariance of those visits' positions, and how many visits it rests on."""
    chosen = list(zip(days, visits, strict=True))
    places = np.concatenate([positions(day, day.trip[pick].copy(), basis) for day, pick in chosen])
    weight = np.concatenate([day.weight[pick] for day, pick in chosen]).astype(np.float64)
    square = max((weight**2).sum(), 1)
    places = (places - weight @ places / max(weight.sum(), 1)) * weight[:, None]
    return places.T @ places / square, weight.sum() ** 2 / square
