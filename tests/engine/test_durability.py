import itertools
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.shops import event, names, orders
from tradewind import Engine, StoreError

WRITER = """
import itertools, sys
from tradewind import Engine
engine = Engine(sys.argv[1])
for batch in itertools.count(1):
    engine.ingest([{"user": f"u{batch}", "item": f"i{n}", "type": "view"} for n in range(7)])
    print(batch * 7, flush=True)
"""
FULL_DISK = """
import resource, signal, sys
from tradewind import Engine, StoreError
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
with Engine(sys.argv[1]) as engine:
    events = [{"id": f"e{n}", "user": "u", "item": "x" * 500, "type": "view"} for n in range(2000)]
    engine.ingest(events[:1])
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, -1))
    try:
        engine.ingest(events)
    except StoreError as error:
        print(engine.status().events, error)
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    print(engine.ingest(events).accepted)
"""


def answers(engine):
    status = engine.status()
    shares = {entry.item: round(entry.score, 4) for entry in engine.trending(50)}
    histories = [set(names(engine.recommend(f"u{n}", 50, new_only=True))) for n in range(8)]
    return status.events, status.users, status.items, status.time, shares, histories


def test_sigkill_loses_no_acknowledged_event(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        first = list(itertools.islice(writer.stdout, 40))
        writer.kill()
        acknowledged = int([*first, *writer.stdout][-1])
    with Engine(tmp_path) as engine:
        assert acknowledged >= 280
        assert engine.status().events in (acknowledged, acknowledged + 7)


def test_a_restart_gives_the_same_lists(tmp_path):
    with Engine(tmp_path) as engine:
        engine.ingest(orders(300))
        before = engine.recommend("c1", cart=["pen"]), engine.similar_items("pen"), engine.status()
    with Engine(tmp_path) as engine:
        after = engine.recommend("c1", cart=["pen"]), engine.similar_items("pen"), engine.status()
    assert after == before


def test_a_restart_replays_what_followed_the_snapshot(tmp_path):
    with Engine(tmp_path / "data") as engine:
        engine.ingest(orders())
    with Engine(tmp_path / "data") as engine:
        engine.ingest([event("u1", "pen", 10, id="e1")])
        engine.put_items([{"item": "ink", "available": False}])
        expected = answers(engine)
        engine.backup(tmp_path / "backup")
    with Engine(tmp_path / "backup") as engine:
        assert answers(engine) == expected
        assert engine.ingest([event("u1", "pen", 10, id="e1")]).duplicates == 1


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.lists(st.integers(1, 79), max_size=8), st.data())
def test_batch_cuts_duplicates_and_restarts_give_the_same_counts(seed, cuts, data):
    draw, day, events = random.Random(seed), 0, []
    for number in range(80):
        day += draw.choice([0, 0, 0.001, 0.3, 5])
        kind = draw.choice(["view", "cart", "purchase", "purchase", "return"])
        events.append(
            event(f"u{draw.randrange(8)}", f"i{draw.randrange(12)}", day, kind, id=number)
        )
    with tempfile.TemporaryDirectory() as whole, tempfile.TemporaryDirectory() as pieces:
        with Engine(whole) as engine:
            engine.ingest(events)
            expected = answers(engine)
        engine = Engine(pieces)
        for start, stop in itertools.pairwise([0, *sorted(cuts), 80]):
            engine.ingest(events[max(start - data.draw(st.integers(0, 5)), 0) : stop])
            if data.draw(st.booleans()):
                engine.close()
                engine = Engine(pieces)
        with engine:
            assert answers(engine) == expected


@pytest.mark.parametrize("damage", ["flipped", "cut short", "missing"])
def test_a_damaged_snapshot_is_rebuilt_from_the_log(tmp_path, damage):
    with Engine(tmp_path) as engine:
        engine.ingest(orders())
        expected, snapshot = answers(engine), engine.folder.snapshot
    content = bytearray(snapshot.read_bytes())
    snapshot.unlink()
    if damage == "flipped":
        content[len(content) // 2 : len(content) // 2 + 500] = b"\xff" * 500
        snapshot.write_bytes(content)
    elif damage == "cut short":
        snapshot.write_bytes(content[:1000])
    with Engine(tmp_path) as engine:
        assert answers(engine) == expected


def test_a_damaged_or_missing_log_is_an_error_and_never_a_wrong_answer(tmp_path):
    with Engine(tmp_path / "damaged") as engine:
        engine.ingest(orders())
    shutil.copytree(tmp_path / "damaged", tmp_path / "missing")
    engine.folder.snapshot.unlink()
    with closing(sqlite3.connect(engine.folder.log)) as db, db:
        (body,) = db.execute("SELECT body FROM records").fetchone()
        db.execute("UPDATE records SET body = ?", [body.replace(b"pasta", b"pesto")])
    with pytest.raises(StoreError, match="damaged"):
        Engine(tmp_path / "damaged")
    (tmp_path / "missing" / "log.sqlite").unlink()
    with pytest.raises(StoreError, match="events are missing"):
        Engine(tmp_path / "missing")


def test_a_full_disk_is_a_clear_error_and_a_retry_loses_nothing(tmp_path):
    output = subprocess.check_output([sys.executable, "-c", FULL_DISK, tmp_path], text=True)
    failure, retry = output.splitlines()
    assert failure.startswith("1 Cannot use the log")
    assert retry == "1999"


def test_an_interrupted_import_leaves_a_sound_engine(engine):
    def interrupt(done, total):
        raise KeyboardInterrupt

    events = [row | {"id": number} for number, row in enumerate(orders())]
    with pytest.raises(KeyboardInterrupt):
        engine.ingest(events, progress=interrupt)
    engine.ingest(events)
    assert engine.status().events == 120


def test_a_limited_log_keeps_its_counts_and_refuses_a_rebuild(tmp_path, monkeypatch):
    with Engine(tmp_path, keep_days=7) as engine:
        engine.ingest(orders())
        monkeypatch.setattr(time, "time", lambda now=time.time(): now + 8 * 86_400)  # noqa: B008
    with Engine(tmp_path) as engine:
        assert engine.status().events == 120
        assert engine.recent_users() == []
        with pytest.raises(StoreError, match="keep_days"):
            engine.rebuild()


def test_a_second_writer_is_refused_until_the_first_closes(tmp_path):
    with Engine(tmp_path), pytest.raises(StoreError, match="in use by another"):
        Engine(tmp_path)
    Engine(tmp_path).close()


def test_a_folder_from_a_newer_version_is_refused_untouched(tmp_path):
    (tmp_path / "format").write_text("3\n")
    with pytest.raises(StoreError, match="newer version"):
        Engine(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["format"]


def test_threads_may_read_and_write_while_the_models_learn(engine):
    engine.ingest(orders())
    engine.learn_in_background()

    def work(number):
        engine.ingest([event(f"t{number}", f"new{number}", 10), event(f"t{number}", "pen", 10)])
        return names(engine.recommend(f"t{number}", k=5, new_only=True))

    with ThreadPoolExecutor(4) as pool:
        lists = list(pool.map(work, range(300)))
    assert all(len(found) == 5 and "pen" not in found for found in lists)
    assert engine.status().events == 720
