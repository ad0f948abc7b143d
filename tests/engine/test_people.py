import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.shops import event, names, orders
from tradewind import Engine
from tradewind.errors import StoreError
from tradewind.streams.log import Log


def untouched(engine, user):
    return set(names(engine.recommend(user, new_only=True)))


def files_holding(folder, text):
    return [path.name for path in folder.iterdir() if text.encode() in path.read_bytes()]


@pytest.fixture
def shop(engine):
    engine.ingest(orders())
    return engine


def test_a_merge_joins_histories_and_redirects_later_events(shop):
    shop.ingest([event("visitor", "pen", 10, "view", anonymous=True), event("ann", "tent", 10)])
    shop.merge_users("visitor", into="ann")
    shop.ingest([event("visitor", "pasta", 10.1, "view", anonymous=True)])
    for _ in ("now", "after a replay"):
        assert untouched(shop, "ann") == untouched(shop, "visitor") == {"ink", "stove", "sauce"}
        assert shop.status().users == 61
        shop.rebuild()


def test_two_people_on_one_browser_stay_two_people(shop):
    shop.ingest([event("ann", "tent", 10), event("bob", "pen", 10)])
    shop.merge_users("browser", into="ann")
    shop.merge_users("browser", into="bob")
    shop.merge_users("ann", into="browser")
    assert "tent" in untouched(shop, "bob")
    assert "pen" in untouched(shop, "ann")


def test_erasure_clears_memory_log_and_snapshot_and_survives_replay(tmp_path):
    hers = [event("visitor-77", "pen", 9, "view"), event("annabel", "tent", 10, order="order-77")]
    with Engine(tmp_path) as engine:
        engine.ingest(orders() + hers)
        engine.put_users([{"user": "annabel", "hobby": "falconry"}])
        engine.merge_users("visitor-77", into="annabel")
    with Engine(tmp_path) as engine:
        assert files_holding(tmp_path, "annabel")
        engine.forget("annabel")
        for trace in ("annabel", "visitor-77", "order-77", "falconry"):
            assert files_holding(tmp_path, trace) == []
        assert len(untouched(engine, "annabel")) == 6
    with Engine(tmp_path) as engine:
        engine.rebuild()
        report = engine.ingest(hers)
        assert (report.accepted, report.skipped) == (0, 2)
        engine.put_users([{"user": "annabel", "hobby": "falconry"}])
        assert files_holding(tmp_path, "annabel") == []
        assert (engine.status().events, engine.status().users) == (120, 60)


def test_an_erased_user_may_come_back(shop):
    shop.forget("c0")
    assert shop.ingest([{"user": "c0", "item": "pen", "type": "view"}]).accepted == 1
    assert untouched(shop, "c0") >= {"pasta", "sauce"}
    assert "pen" not in untouched(shop, "c0")


def test_an_address_is_stored_only_as_a_hash_and_still_works(shop):
    shop.ingest([event("Ann@Example.com", "tent", 10)])
    assert "tent" not in untouched(shop, "ann@example.com")
    shop.rebuild()
    assert files_holding(shop.folder.path, "xample.com") == []
    shop.forget("ANN@example.com")
    assert "tent" in untouched(shop, "ann@example.com")


def test_a_merge_does_not_let_erased_events_back_in(shop):
    shop.forget("c0")
    shop.merge_users("c0", into="c1")
    assert shop.ingest([event("c0", "pasta")]).skipped == 1


def test_a_second_erasure_works_for_a_client_whose_clock_runs_fast(shop):
    for hours in (1, 2):
        soon = datetime.now(UTC) + timedelta(hours=hours)
        assert shop.ingest([event("hasty", "pen") | {"time": soon}]).accepted == 1
        shop.forget("hasty")
        assert "pen" in untouched(shop, "hasty")


def test_a_shopper_who_logs_in_still_counts_in_outcomes(shop):
    shop.ingest([event("visitor", "pen", 10, "impression", list="l1", anonymous=True)])
    shop.merge_users("visitor", into="ann")
    shop.ingest([event("ann", "pen", 10.1, price=100.0)])
    assert (shop.outcomes().recommended.shoppers, shop.outcomes().recommended.revenue) == (1, 100)


def test_a_batch_of_erasures_takes_one_pass_and_leaves_the_others(shop, monkeypatch):
    gone = [f"leaver-{n}" for n in range(20)]
    shop.ingest([event(user, "pen", 10) for user in [*gone, "old-visitor", "stayer"]])
    shop.put_users([{"user": user, "hobby": "chess"} for user in [*gone, "stayer"]])
    shop.merge_users("old-visitor", into=gone[0])
    passes, erase = [], Log.erase
    monkeypatch.setattr(Log, "erase", lambda *given: passes.append(given[1]) or erase(*given))
    acts = [{"type": "forget", "user": user} for user in gone * 2]
    acts.insert(5, {"type": "merge", "user": "c1", "into": "c2"})
    shop.ingest(acts)
    assert list(map(len, passes)) == [1]
    assert files_holding(shop.folder.path, "leaver") == []
    assert files_holding(shop.folder.path, "old-visitor") == []
    shop.rebuild()
    assert (shop.status().events, shop.status().users) == (121, 60)


def test_a_merge_does_not_overtake_an_erasure_in_the_same_batch(shop):
    shop.ingest([event("leaver", "pen", 10), event("ann", "tent", 10)])
    shop.ingest(
        [{"type": "forget", "user": "leaver"}, {"type": "merge", "user": "leaver", "into": "ann"}]
    )
    assert "pen" in untouched(shop, "ann")
    assert not shop.is_merged("leaver")


def test_an_erasure_that_a_reader_of_the_log_holds_up_says_so_and_can_be_finished(tmp_path):
    with Engine(tmp_path) as engine:
        engine.ingest([event("erase-me", "sku-1")])
        with closing(sqlite3.connect(tmp_path / "log.sqlite", isolation_level=None)) as reader:
            reader.execute("BEGIN").execute("SELECT count(*) FROM records").fetchall()
            with pytest.raises(StoreError, match="Another program is reading"):
                engine.forget("erase-me")
        engine.forget("erase-me")
        assert files_holding(tmp_path, "erase-me") == []
