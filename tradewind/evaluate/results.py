"""What a backtest reports, and the statistics behind it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from tradewind.recommend.outcomes import Estimate

OURS, BEST_SELLERS, BUY_AGAIN = METHODS = ("tradewind", "best sellers", "buy again")
FEWEST_VISITS, FEWEST_USERS = 100, 30


@dataclass(frozen=True)
class MethodScore:
    ndcg: Estimate
    hit_rate: Estimate  # the share of lists with at least one item that was then taken
    coverage: float  # the share of the catalogue that was on some list


@dataclass(frozen=True)
class TaskScore:
    questions: int
    methods: dict[str, MethodScore]
    lead: Estimate  # Tradewind's NDCG minus the better baseline's, on the same questions


@dataclass(frozen=True)
class Backtest:
    events: int
    visits: int  # that were tested
    users: int  # who made them
    tasks: dict[str, TaskScore]
    quantity_errors: dict[str, float]  # mean absolute log error, for each way of guessing
    too_thin: bool
    verdict: str


def summarise(
    answers: pl.DataFrame, errors: pl.DataFrame, events: int, catalogue_size: int
) -> Backtest:
    """`answers` has a row for each question and method; `errors`, one for each purchase."""
    tasks = {
        task: _score_task(rows, catalogue_size)
        for (task,), rows in answers.group_by("task", maintain_order=True)
    }
    visits = tasks["next"].questions if tasks else 0
    users = answers["user"].n_unique()
    quantity_errors = errors.mean().row(0, named=True) if len(errors) else {}
    too_thin = visits < FEWEST_VISITS or users < FEWEST_USERS
    if too_thin:
        verdict = (
            f"The data is too thin to judge: {visits} visits by {users} users could be tested, and "
            f"a comparison needs at least {FEWEST_VISITS} by {FEWEST_USERS}."
        )
    else:
        lead = tasks["next"].lead
        standing = "ahead of" if lead.low > 0 else "behind" if lead.high < 0 else "level with"
        verdict = (
            f"At predicting the next visit, Tradewind is {standing} the better baseline "
            f"(NDCG@10 {lead.value:+.3f}; 95% interval {lead.low:+.3f} to {lead.high:+.3f})."
        )
    return Backtest(events, visits, users, tasks, quantity_errors, too_thin, verdict)


def _score_task(answers: pl.DataFrame, catalogue_size: int) -> TaskScore:
    rows = {method: answers.filter(method=method) for method in METHODS}
    users = rows[OURS]["user"].rank("dense").to_numpy()
    ndcg = {method: rows[method]["ndcg"].to_numpy() for method in METHODS}
    methods = {
        method: MethodScore(
            _mean(ndcg[method], users, floor=0),
            _mean(ndcg[method] > 0, users, floor=0),
            len({item for shown in rows[method]["shown"].to_list() for item in shown})
            / max(catalogue_size, 1),
        )
        for method in METHODS
    }
    rival = max(ndcg[BEST_SELLERS], ndcg[BUY_AGAIN], key=np.sum)
    return TaskScore(len(users), methods, _mean(ndcg[OURS] - rival, users, floor=-1))


def _mean(values: np.ndarray, users: np.ndarray, floor: float) -> Estimate:
    """One user's visits resemble each other, so the interval treats users as the samples."""
    mean, count = float(values.mean()), int(users.max())
    squares = np.square(np.bincount(users, values - mean)).sum()
    margin = 1.96 * float(np.sqrt(squares * count / (count - 1))) / len(values) if count > 1 else 2
    return Estimate(mean, max(mean - margin, floor), min(mean + margin, 1))
