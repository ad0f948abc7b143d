"""Merges and erasures between users who live on different workers."""

import time
from itertools import count

import pytest

from benchmarks.deployment import until
from tradewind.graph.users import user_key
from tradewind.streams.kafka.parts import decompress

NUMBERS = count()
ITEMS = set("abcdefgh")


@pytest.fixture(scope="module")
def shop(shared_shop):
    return shared_shop


@pytest.fixture(scope="module")
def service(shop):
    first, second = (shop.start(shards=2, role="worker", checkpoint_seconds=0.5) for _ in range(2))
    until(lambda: [first.owner_address(user_on(n)) is None for n in (0, 1)].count(True) == 1)
    until(lambda: second.why_unready() is None)
    first.put_items([{"item": item} for item in ITEMS])
    first.ingest([event("everything", item) for item in ITEMS])
    return first


def user_on(shard):
    return next(name for n in NUMBERS if user_key(name := f"person-{n}-x") % 2 == shard)


def event(user, item, **fields):
    return {"user": user, "type": "view", "item": item} | fields


def touched(shop, user):
    def ask():
        return [shop.owner(user).recommend(user, k=100, new_only=True)]

    return ITEMS - {entry.item for entry in until(ask)[0]}


@pytest.mark.parametrize("shard", [0, 1])
def test_a_merge_moves_the_history_and_later_events_follow_it(shop, service, shard):
    visitor, user, before = user_on(0), user_on(shard), service.status()
    service.ingest([event(visitor, "a", id=visitor), event(user, "b")])
    service.merge_users(visitor, into=user)
    assert touched(shop, user) == {"a", "b"}
    report = service.ingest([event(visitor, "a", id=visitor), event(visitor, "c", id=user)])
    assert (report.accepted, report.duplicates) == (1, 1)
    assert touched(shop, user) == touched(shop, visitor) == {"a", "b", "c"}
    after = service.status()
    assert (after.events - before.events, after.users - before.users) == (3, 1)
    until(lambda: all(map(shop.topic("scores").latest().get, (user, visitor))))


def test_merges_in_both_directions_at_once_leave_one_user_with_everything(shop, service):
    one, other = user_on(0), user_on(1)
    merges = [{"type": "merge", "user": a, "into": b} for a, b in ((one, other), (other, one))]
    shop.topic("events").write([[event(one, "a"), event(other, "b"), *merges]])
    until(lambda: touched(shop, one) == touched(shop, other) == {"a", "b"})
    service.ingest([event(one, "c"), event(other, "d")])
    assert touched(shop, one) == {"a", "b", "c", "d"}


def test_a_second_login_on_one_browser_does_not_join_two_people(shop, service):
    browser, first, second = user_on(0), user_on(1), user_on(0)
    service.ingest([event(browser, "a"), event(first, "b"), event(second, "c")])
    service.merge_users(browser, into=first)
    service.merge_users(browser, into=second)
    assert (touched(shop, first), touched(shop, second)) == ({"a", "b"}, {"c"})


def test_erasing_any_id_of_a_person_erases_them_all_and_their_scores(shop, service):
    names = [user_on(0), user_on(1), user_on(0)]
    events = [
        event(name, item, time=time.time() - 60) for name, item in zip(names, "abc", strict=True)
    ]
    service.ingest(events)
    service.merge_users(names[0], into=names[1])
    service.merge_users(names[1], into=names[2])
    assert touched(shop, names[0]) == {"a", "b", "c"}
    until(lambda: all(map(shop.topic("scores").latest().get, names)))

    shop.topic("events").write([{"type": "forget", "user": names[0]}])
    until(lambda: not any(map(shop.topic("scores").latest().get, names)))
    until(lambda: not any(touched(shop, name) for name in names))
    assert service.ingest(events).skipped == 3
    until(lambda: not any(name.encode() in saved(shop) for name in names))


def test_an_event_after_an_erasure_in_the_same_record_counts(shop, service):
    user, now = user_on(1), time.time()
    erasure = {"type": "forget", "user": user, "time": now - 20}
    shop.topic("events").write([[event(user, "a", time=now - 30), erasure, event(user, "b")]])
    assert until(lambda: touched(shop, user) - {"a"}) == touched(shop, user) == {"b"}


def test_an_address_is_in_clear_neither_in_internal_topics_nor_in_the_folder(shop, service):
    visitor = user_on(0)
    shop.topic("users").write([{"age": "20-29"}], key="Hedda@example.com")
    shop.topic("events").write([event("Hedda@example.com", "a"), event(visitor, "b")])
    service.merge_users(visitor, into="hedda@example.com")
    until(lambda: touched(shop, "HEDDA@example.com") == {"a", "b"})
    until(lambda: shop.topic("scores").latest().get("Hedda@example.com"))
    stored = service.intake.conceal("hedda@example.com").encode()
    until(lambda: stored in saved(shop))
    records = shop.topic("shards").records() + shop.topic("journal").records()
    internal = b"".join(decompress(record.value[16:]) for record in records)
    assert stored in internal
    assert b"hedda" not in (internal + saved(shop)).lower()


def saved(shop):
    def read():
        try:
            return b"".join(path.read_bytes() for path in shop.folder.rglob("*.zip"))
        except FileNotFoundError:  # replaced meanwhile
            return None

    return until(read)
