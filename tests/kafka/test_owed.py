"""The order in which active users get their lists."""

import time

import polars as pl

from tradewind.cluster.owed import MOST_LIVE, Owed
from tradewind.graph.users import user_keys
from tradewind.runtime.shard import Keyed


def add(owed, users, age=0):
    frame = pl.DataFrame({"user": users}).with_columns(echo=pl.lit(None, pl.Binary))
    owed.add(Keyed(frame, user_keys(users), None, None), int(time.time()) - age)


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def serve(owed, count=None):
    return [owed.pop()[0] for _ in range(len(owed) if count is None else count)]


def test_live_users_are_served_in_turn_and_once_however_active():
    owed = Owed(True)
    add(owed, ["a", "b", "a"])
    add(owed, ["c", "b", "a"])
    assert serve(owed) == ["a", "b", "c"]


def test_a_live_user_does_not_wait_for_a_backfill_whose_users_get_one_list_each():
    owed = Owed(True)
    for _ in range(3):
        add(owed, names("old", 500), age=86_400)
    add(owed, ["live"])
    served = []
    while owed:
        served += serve(owed, 1)
    assert served[0] == "live"
    assert sorted(served[1:]) == sorted(names("old", 500))


def test_under_lasting_overload_the_queue_stays_bounded_and_the_oldest_are_served():
    owed, crowd, served = Owed(True), names("u", 20_000), set()
    add(owed, names("early", 30), age=86_400)
    for turn in range(200):
        add(owed, crowd[turn % 10 :: 10])
        served.update(serve(owed, 2))
        assert len(owed) < 2 * len(crowd) + MOST_LIVE + 25_000
    assert served >= set(names("early", 30))


def test_nobody_is_dropped_by_a_restart_and_an_erased_user_is():
    owed, restored = Owed(True), Owed(True)
    add(owed, ["a", "gone"], age=86_400)
    add(owed, ["b", "gone"])
    owed.cancel("gone")
    restored.restore(owed.state())
    assert sorted(serve(restored)) == sorted(serve(owed)) == ["a", "b"]
