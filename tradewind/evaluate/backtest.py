"""Replays the end of a log, asking before each sampled visit what the visit will hold."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Collection, Iterator
from typing import Any, Literal

import numpy as np
import polars as pl

from tradewind.engine import Engine
from tradewind.errors import InputError
from tradewind.evaluate.baselines import Baselines
from tradewind.evaluate.results import BEST_SELLERS, BUY_AGAIN, OURS, Backtest, summarise
from tradewind.graph.batch import VISIT_GAP
from tradewind.limits import MAX_CART
from tradewind.recommend.accuracy import TOP, ndcg
from tradewind.settings import Settings, load_settings
from tradewind.streams.options import ReadOptions
from tradewind.streams.schema import EVENT_SCHEMA, FORGET, MERGE

TESTED = 0.2  # the share of the log, at its end, from which visits are sampled
_NO_INTEREST = ["return", "impression", MERGE, FORGET]
_ANSWERS: dict[str, Any] = {
    "task": pl.String,
    "method": pl.String,
    "user": pl.String,
    "ndcg": pl.Float64,
    "shown": pl.List(pl.String),
}
_GUESSES = dict.fromkeys([OURS, "always 1", "same as last time"], pl.Float64)


def backtest(
    events: Any,
    items: Any = None,
    users: Any = None,
    *,
    visits: int = 2_000,
    options: ReadOptions | None = None,
    settings: Settings | None = None,
    without: Collection[str] = (),
    progress: Callable[[int, int], None] | None = None,
) -> Backtest:
    """Test a scratch engine on a log, beside best sellers and buy-again.

    Each source is anything that `Engine.ingest` takes. `without` switches sources of candidates
    off, to measure what they add.
    """
    settings = (settings or load_settings()).model_copy(update={"holdout": 0, "keep_days": None})
    with tempfile.TemporaryDirectory() as folder, Engine(folder, settings) as engine:
        engine.replica.scorer.leave_out(without)
        if users is not None:
            engine.put_users(users)
        replay = _Replay(engine, events, items, options, visits)
        answers: list[tuple[Any, ...]] = []
        errors: list[tuple[float, ...]] = []
        for done, visit in enumerate(replay.visits.iter_rows(named=True)):
            replay.learn_until(visit["row"])
            answers += replay.ask(visit["user"], visit["targets"])
            errors += replay.guess_quantities(visit)
            if progress:
                progress(done + 1, len(replay.visits))
        return summarise(
            pl.DataFrame(answers, _ANSWERS, orient="row"),
            pl.DataFrame(errors, _GUESSES, orient="row"),
            len(replay.events),
            replay.baselines.catalogue_size,
        )


class _Replay:
    def __init__(
        self, engine: Engine, source: Any, items: Any, options: ReadOptions | None, visits: int
    ) -> None:
        found = engine.intake.events(source, options)
        if not found.total:
            reasons = ", ".join(found.report.reasons) or "it is empty"
            raise InputError(f"The log holds no usable event: {reasons}.")
        events = pl.concat(chunk.select(list(EVENT_SCHEMA)) for chunk in found.chunks())
        events = events.filter(pl.col("id").is_null() | pl.col("id").is_first_distinct())
        self._unlisted = found.items if items is None else engine.intake.table(items, "item")[0]
        if self._unlisted is not None and "product" in self._unlisted.columns:
            variants = dict(self._unlisted.select("item", "product").drop_nulls().iter_rows())
            events = events.with_columns(pl.col("item").replace(variants))
            self._unlisted = self._unlisted.with_columns(item=pl.coalesce("product", "item"))
        mostly_brands = events["item"].null_count() > len(events) / 2
        self._kind: Literal["item", "brand"] = "brand" if mostly_brands else "item"
        target = pl.when(~pl.col("type").is_in(_NO_INTEREST)).then(self._kind)
        self._engine, self.events = engine, events.with_columns(target=target)
        self.visits = _sample_visits(self.events, visits)
        self.baselines = Baselines(set(self.visits["user"]))
        self._learned = 0

    def learn_until(self, row: int) -> None:
        if row == self._learned:
            return
        events, self._learned = self.events[self._learned : row], row
        if self._unlisted is not None:
            # Listing an item before its first event would reveal that it is going to sell.
            appears = self._unlisted["item"].is_in(events["item"].implode())
            if appears.any():
                self._engine.put_items(self._unlisted.filter(appears))
                self._unlisted = self._unlisted.filter(~appears)
        self._engine.ingest(events.drop("target"))
        self.baselines.learn(events.drop_nulls("target"))

    def ask(
        self, user: str, targets: list[str]
    ) -> Iterator[tuple[str, str, str, float, list[str]]]:
        taken, half = self.baselines.taken[user], min(len(targets) // 2, MAX_CART)
        questions = {
            "next": ([], set(targets)),
            "discover": ([], set(targets) - taken.keys()),
            "cart": (targets[:half], set(targets[half:]) if half else set()),
            "first visit": ([], set() if taken else set(targets)),
        }
        for task, (cart, right) in questions.items():
            if not right:
                continue
            new_only = task == "discover"
            barred = taken if new_only else cart
            ours = self._engine.recommend(user, TOP, cart, new_only, self._kind)
            for method, shown in {
                OURS: [entry.item for entry in ours],
                BEST_SELLERS: self.baselines.best_sellers(barred, TOP),
                BUY_AGAIN: self.baselines.buy_again(user, barred, TOP),
            }.items():
                yield task, method, user, ndcg(shown, right), shown

    def guess_quantities(self, visit: dict[str, Any]) -> Iterator[tuple[float, ...]]:
        bought = {line["item"]: line for line in visit["bought"][:MAX_CART]}
        for entry in self._engine.rerank(visit["user"], list(bought)) if bought else ():
            line = bought[entry.item]
            guesses = entry.quantity, 1, line["last_quantity"] or 1
            yield tuple(abs(math.log(guess / line["quantity"])) for guess in guesses)


def _sample_visits(events: pl.DataFrame, count: int) -> pl.DataFrame:
    """In time order, each with the number of rows that come strictly before it."""
    bought = (
        (pl.col("type") == "purchase") & pl.col("item").is_not_null() & (pl.col("quantity") > 0)
    )
    pause = pl.col("time").diff().over("user").dt.total_seconds()
    first_line = pl.struct("user", "visit", "item", "bought").is_first_distinct()
    visits = (
        events.drop_nulls("target")
        .with_columns(opens=(pause > VISIT_GAP).fill_null(True), bought=bought.fill_null(False))
        .with_columns(visit=pl.col("opens").cum_sum().over("user"))
        .with_columns(last_quantity=pl.col("quantity").shift().over("user", "item", "bought"))
        .with_columns(pl.col("bought") & first_line)
        .group_by("user", "visit", maintain_order=True)
        .agg(
            pl.col("time").first(),
            # An export's lines are often sorted by id, which would tell a cart's other half.
            targets=pl.col("target").unique(maintain_order=True).shuffle(seed=0),
            bought=pl.struct("item", "quantity", "last_quantity").filter("bought"),
        )
    )
    visits = visits.with_columns(row=events["time"].search_sorted(visits["time"], side="left"))
    visits = visits.filter(pl.col("row") >= (1 - TESTED) * len(events))
    return visits[np.sort(np.random.default_rng(0).permutation(len(visits))[:count])]
