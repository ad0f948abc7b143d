"""Any table of markets: scale its columns, cluster its rows, and say what sets segments apart."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from tradewind.market.segments.clustering import cluster
from tradewind.market.segments.markets import describe
from tradewind.market.segments.result import Segment, Segmentation, Trait
from tradewind.streams.options import ReadOptions
from tradewind.streams.tables import Table

# That of a number spread evenly over 0 to 1. Unweighted, one category would decide every split.
_CATEGORY_VARIANCE = 1 / 12
_LONG_TAIL = 2.0  # the skewness from which a positive number is put on a log scale
_MOST_ROWS_COMPARED = 2_000
_TRAITS = 4
_LEAST_TRAIT = 0.35  # in standard deviations


def segment(
    table: Any, *, by: str | None = None, k: int | None = None, options: ReadOptions | None = None
) -> Segmentation:
    """Cluster the rows of a file or a frame, or with `by`, the markets that its rows repeat."""
    markets = describe(Table(table, options or ReadOptions()), by)
    features = markets.features
    columns = [features[name] for name in sorted(features.columns, key=str.casefold)]
    if columns:
        # A market with only empty cells lies at the mean, and would be a segment by itself.
        known = np.any([column.is_not_null().to_numpy() for column in columns], axis=0)
        clusters = cluster(_points(columns), k, weights=known.astype(float))
        if unknown := int((~known).sum()):
            markets.notes.append(f"Markets with no values, whose segment is unsure: {unknown:,}.")
    else:
        clusters = cluster(np.zeros((1, 1)), k)
    segments = [
        Segment.described(label, [markets.names[row] for row in rows], _traits(columns, rows))
        for label, rows in enumerate(clusters.members)
    ]
    return Segmentation(
        k=len(segments),
        labels=clusters.labels[markets.of_row].tolist(),
        markets=[markets.names[market] for market in markets.of_row],
        segments=segments,
        elbow=clusters.elbow,
        columns=features.columns,
        left_out=markets.left_out,
        notes=markets.notes,
    )


def _points(columns: list[pl.Series]) -> np.ndarray:
    """Scaled columns; an empty cell takes the mean of the most similar markets."""
    from sklearn.impute import KNNImputer

    points = np.hstack([_scaled(column) for column in columns])
    if not np.isnan(points).any():
        return points
    donors = points[:: len(points) // _MOST_ROWS_COMPARED + 1]
    return np.asarray(
        KNNImputer(n_neighbors=min(5, max(1, len(donors) // 6))).fit(donors).transform(points)
    )


def _scaled(column: pl.Series) -> np.ndarray:
    if column.dtype == pl.String or column.drop_nulls().n_unique() == 2:
        block = _one_hot(column)[1]
        variance = max(np.nanvar(block, axis=0).sum(), 0.5)  # a rare value is not magnified
        return block * np.sqrt(_CATEGORY_VARIANCE / variance)
    values = column.to_numpy()[:, None]
    if np.nanmin(values) > 0 and (column.skew() or 0) > _LONG_TAIL:
        values = np.log(values)
    return (values - np.nanmin(values)) / (np.nanmax(values) - np.nanmin(values))


def _one_hot(column: pl.Series) -> tuple[list[Any], np.ndarray]:
    values = column.drop_nulls().unique().sort().to_list()
    return values, np.column_stack([(column == value).cast(pl.Float64) for value in values])


def _traits(columns: list[pl.Series], rows: np.ndarray) -> list[Trait]:
    found = [_trait(column, rows) for column in columns if column.gather(rows).count()]
    found.sort(key=lambda pair: -round(pair[0], 9))
    return [trait for strength, trait in found[:_TRAITS] if strength >= _LEAST_TRAIT]


def _trait(column: pl.Series, rows: np.ndarray) -> tuple[float, Trait]:
    """How far the rows are from all markets in one column, in standard deviations."""
    is_category = column.dtype == pl.String
    values, block = _one_hot(column) if is_category else ([], column.to_numpy()[:, None])
    inside, overall = np.nanmean(block[rows], axis=0), np.nanmean(block, axis=0)
    best = int((inside - overall).argmax())
    gap = float((inside - overall)[best] / np.nanstd(block[:, best]))
    label = column.name.replace("_", " ")
    if is_category:
        phrase, gap = f"{label} {values[best]}", gap * (inside[best] >= 0.4)
    else:
        phrase = f"{'high' if gap > 0 else 'low'} {label}"
    is_share = is_category or (label.endswith(" share") and np.nanmax(block) <= 1)
    value, usual = round(float(inside[best]), 6), round(float(overall[best]), 6)
    return abs(gap), Trait(column.name, phrase, value, usual, bool(is_share))
