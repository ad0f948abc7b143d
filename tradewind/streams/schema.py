"""The one layout that every event has once it is checked, and the account given of an import."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

# Records that travel with events, in order, but act on the person.
MERGE, FORGET = "merge", "forget"

EVENT_SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "user": pl.String(),  # never null; an e-mail address is already its keyed hash
        "type": pl.String(),  # never null
        "item": pl.String(),
        "brand": pl.String(),
        "time": pl.Datetime("us", "UTC"),  # never null
        "quantity": pl.Float64(),
        "price": pl.Float64(),
        "discount": pl.Float64(),
        "order": pl.String(),
        "region": pl.String(),
        "anonymous": pl.Boolean(),  # a visitor who has not logged in
        "list": pl.String(),  # the id of the recommendation list that led to the event
        "into": pl.String(),  # for a merge: the user who remains
    }
)

MAX_PROBLEMS = 100


@dataclass(frozen=True)
class Problem:
    """Why a record was rejected. It never quotes a value that could be personal."""

    position: int  # the row of a file as a spreadsheet numbers it, or the index in a batch
    reason: str


@dataclass
class IngestReport:
    accepted: int = 0
    duplicates: int = 0
    rejected: int = 0
    skipped: int = 0  # sound records that hold no engagement, such as a cancelled order
    late: int = 0  # accepted, but more than three days behind the clock
    problems: list[Problem] = field(default_factory=list)  # the first MAX_PROBLEMS
    reasons: Counter[str] = field(default_factory=Counter)  # of every rejected or skipped record
    notes: list[str] = field(default_factory=list)

    def add(self, other: IngestReport) -> None:
        self.accepted += other.accepted
        self.duplicates += other.duplicates
        self.rejected += other.rejected
        self.skipped += other.skipped
        self.late += other.late
        self.problems += other.problems[: MAX_PROBLEMS - len(self.problems)]
        self.reasons += other.reasons
        self.notes += [note for note in other.notes if note not in self.notes]
