"""One import in time order, in bounded memory, with a lasting fingerprint for each file row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from tradewind.errors import StoreError

CHUNK_ROWS = 100_000
RUN_ROWS = 300_000
_MINUTE = 60_000_000
_KEY = ["time", "sequence"]
_REPEAT_STEP = np.uint64(0x9E3779B97F4A7C15)


class TimeSorter:
    """An external merge sort: full runs wait in a temporary folder that goes with the sorter."""

    def __init__(self, keep_ties: bool = False) -> None:
        self.rows = 0
        self._keep_ties = keep_ties
        self._held: list[pl.DataFrame] = []
        self._runs: list[Path] = []
        self._folder: TemporaryDirectory[str] | None = None
        self._direction = 1

    def add(self, events: pl.DataFrame) -> None:
        if not self.rows and not self._keep_ties:
            # In a file that is newest first, the lower of two rows with one time came first.
            steps = np.sign(np.diff(events["time"].to_physical().to_numpy()))
            self._direction = -1 if (steps < 0).sum() > 2 * (steps > 0).sum() else 1
        sequence = np.arange(self.rows, self.rows + len(events)) * self._direction
        self._held.append(events.with_columns(sequence=sequence))
        self.rows += len(events)
        if sum(map(len, self._held)) >= RUN_ROWS:
            self._spill()

    def _spill(self) -> None:
        try:
            self._folder = self._folder or TemporaryDirectory(prefix="tradewind-")
            path = Path(self._folder.name, f"{len(self._runs)}.parquet")
            run = pl.concat(self._held).sort(_KEY)
            run.write_parquet(path, compression="lz4", statistics=False, row_group_size=5_000)
        except (OSError, pl.exceptions.ComputeError) as error:
            raise StoreError(
                f"The import could not be sorted on disk ({error}). Free space, or set TMPDIR."
            ) from error
        self._runs.append(path)
        self._held = []

    def __iter__(self) -> Iterator[pl.DataFrame]:
        if not self.rows:
            return
        if self._runs and self._held:
            self._spill()
        blocks = self._merged() if self._runs else [pl.concat(self._held).sort(_KEY)]
        for block in blocks:
            yield from block.drop("sequence").iter_slices(CHUNK_ROWS)

    def _merged(self) -> Iterator[pl.DataFrame]:
        """Always read on in the run that is furthest behind; all before its last row is final."""
        step = max(5_000, RUN_ROWS // len(self._runs) // 5_000 * 5_000)
        reached = dict.fromkeys(self._runs, (-1, 0, 0))  # last time and sequence, rows read
        pool: list[pl.DataFrame] = []
        fresh = 0
        while reached:
            run = min(reached, key=reached.__getitem__)
            time, sequence, offset = reached.pop(run)
            if fresh >= CHUNK_ROWS and time >= 0:
                clock = pl.col("time").to_physical()
                final = (clock < time) | ((clock == time) & (pl.col("sequence") <= sequence))
                waiting = pl.concat(pool)
                yield waiting.filter(final).sort(_KEY)
                pool, fresh = [waiting.filter(~final)], 0
            block = pl.scan_parquet(run, glob=False).slice(offset, step).collect()
            pool.append(block)
            fresh += len(block)
            if len(block) == step:
                last = block["time"].to_physical()[-1], block["sequence"][-1]
                reached[run] = (*last, offset + step)
        yield pl.concat(pool).sort(_KEY)


def content_hashes(events: pl.DataFrame, timed: pl.Series) -> pl.Series:
    """Hash what a row says, leaving out what changes between exports, such as a brand's name.

    Data folders remember these values, so the recipe must never change.
    """
    clock = pl.col("time").to_physical()
    # A spreadsheet drops the seconds; an order's lines are told apart without them.
    moment = pl.when(pl.col("order").is_null()).then(clock).otherwise(clock // _MINUTE)
    parts = [
        *map(pl.col, ("id", "user", "type", "order", "into")),
        pl.coalesce("item", "\x1e" + pl.col("brand")),
        pl.when(timed).then(moment),
        (pl.col("quantity") * 1000).round().cast(pl.Int64, strict=False),
    ]
    line = pl.concat_str([part.cast(pl.String).fill_null("") for part in parts], separator="\x1f")
    return hashes(events.select(line).to_series()).alias("fingerprint")


def hashes(lines: pl.Series) -> pl.Series:
    encoded = lines.cast(pl.Binary).to_list()
    return pl.Series(np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(encoded)))


def number_repeats(chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Give the nth of several equal rows a fingerprint of its own. Equal rows share a minute."""
    earlier, minute = np.empty(0, np.uint64), -1  # the sorted hashes of the minute in progress
    for chunk in chunks:
        content = chunk["fingerprint"].to_numpy()
        order = np.argsort(content, kind="stable")
        ranked, places = content[order], np.arange(len(content))
        starts = np.maximum.accumulate(places * np.r_[True, ranked[1:] != ranked[:-1]])
        before = earlier.searchsorted(ranked, "right") - earlier.searchsorted(ranked)
        repeats = np.empty(len(content), np.uint64)
        repeats[order] = places - starts + before
        yield chunk.with_columns(fingerprint=content + repeats * _REPEAT_STEP)
        minutes = chunk["time"].to_physical().to_numpy() // _MINUTE
        earlier, minute = earlier[: len(earlier) * (minutes[-1] == minute)], minutes[-1]
        earlier = np.sort(np.r_[earlier, ranked[minutes[order] == minute]], kind="stable")
