"""Feeds a trial deployment a simulated market: its past half year, then live events for ever."""

import itertools
import time
from datetime import UTC, datetime, timedelta

import polars as pl

from tradewind.graph.batch import WEIGHTS
from tradewind.settings import load_settings
from tradewind.simulate import story
from tradewind.streams.kafka.send import open_sender

market = story()
whole_days = timedelta((datetime.now(UTC) - market.events["time"][-1]).days)
# With ids, a restart of the feed adds none of the past again.
past = market.events.with_row_index("id").with_columns(pl.col("time") + whole_days)
latest = market.events.tail(20_000).drop("time", "order")

with open_sender(load_settings(), WEIGHTS) as sender:
    sender.table(market.items, "item")
    sender.table(market.users, "user")
    sender.events(past, batch=100)
    for events in itertools.cycle(latest.iter_slices(2)):
        sender.events(events)
        time.sleep(2)
