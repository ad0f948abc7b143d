"""Which rows of a batch are rejected or skipped, and why."""

from __future__ import annotations

from collections import Counter

import numpy as np
import polars as pl

from tradewind.streams.schema import MAX_PROBLEMS, IngestReport, Problem

Mask = pl.Series | np.ndarray


class Verdicts:
    """The first verdict on a row stands."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self._codes = np.zeros(rows, np.int32)  # 0 is sound; n is the nth entry of _reasons
        self._reasons: list[tuple[str, bool]] = []

    def reject(self, mask: Mask, reason: str) -> None:
        self._mark(mask, reason, rejected=True)

    def skip(self, mask: Mask, reason: str) -> None:
        self._mark(mask, reason, rejected=False)

    def _mark(self, mask: Mask, reason: str, *, rejected: bool) -> None:
        if not mask.any():
            return
        if isinstance(mask, pl.Series):
            mask = mask.fill_null(False).to_numpy()
        self._reasons.append((reason, rejected))
        self._codes[mask & (self._codes == 0)] = len(self._reasons)

    def sound(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.filter(pl.Series(self._codes == 0)) if self._reasons else frame

    def report(self, positions: pl.Series, limit: int | None = MAX_PROBLEMS) -> IngestReport:
        report = IngestReport()
        if not self._reasons:
            return report
        counts = np.bincount(self._codes, minlength=len(self._reasons) + 1)[1:].tolist()
        for (reason, rejected), count in zip(self._reasons, counts, strict=True):
            if count:
                report.reasons[reason] += count
                report.rejected += count * rejected
                report.skipped += count * (not rejected)
        is_rejection = np.array([False, *(rejected for _, rejected in self._reasons)])
        rows = np.flatnonzero(is_rejection[self._codes])[:limit]
        report.problems = [
            Problem(position, self._reasons[code - 1][0])
            for position, code in zip(positions.gather(rows), self._codes[rows], strict=True)
        ]
        return report


def count_problems(
    report: IngestReport, found: IngestReport | list[Problem], limit: int | None = MAX_PROBLEMS
) -> None:
    """Add a batch's account, or records that could not be decoded, keeping the first problems."""
    if isinstance(found, list):
        if not found:
            return
        found = IngestReport(
            rejected=len(found), problems=found, reasons=Counter(p.reason for p in found)
        )
    if not found.reasons:
        return
    problems = sorted(report.problems + found.problems, key=lambda problem: problem.position)
    report.add(found)
    report.problems = problems[:limit]
