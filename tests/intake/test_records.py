import json
from datetime import UTC, datetime

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tradewind.streams.schema import EVENT_SCHEMA

STAMP = 1_709_294_400_000
EVENT = {"user": "u1", "type": "view", "item": "a"}
TRACK = {"type": "track", "userId": "u2", "event": "Product Viewed", "properties": {"sku": "s"}}


def encoded(*values):
    return [
        value if isinstance(value, bytes | None) else json.dumps(value).encode() for value in values
    ]


def test_fetch_keeps_arrival_order_across_layouts_and_lists_every_problem(intake):
    poison = [None, b"", b"\xff", b'{"user":', b"7", b'{"user":"u","x":' + b"[" * 5_000] * 30
    values = encoded(EVENT, TRACK, [EVENT, 3, EVENT], [], *poison, EVENT | {"user": "A@b.co"})
    frame, report = intake.records(values)
    assert frame.columns == [*EVENT_SCHEMA, "record"]
    assert frame["record"].to_list() == [0, 1, 2, 2, 184]
    assert intake.keeping_addresses().records(values)[0]["user"][-1] == "A@b.co"
    assert [problem.position for problem in report.problems] == [2, *range(4, 184)]


def test_array_of_mixed_layouts_keeps_its_order(intake):
    frame, _ = intake.records(encoded(TRACK, [EVENT, TRACK, EVENT]))
    assert frame["user"].to_list() == ["u2", "u1", "u2", "u1"]


def test_broker_time_is_the_clock(intake):
    values = encoded(EVENT, EVENT | {"time": "2024-03-03T00:00:00Z"}, TRACK)
    frame, report = intake.records(values, [STAMP] * 3)
    assert frame["time"].to_list() == [datetime(2024, 3, 1, 12, tzinfo=UTC)] * 2
    assert "ahead" in report.problems[0].reason


def test_mapping_applies_to_messages_and_erasure_still_works(make_intake):
    columns = {"user": "who.id", "item": "sku", "type": "action", "time": "at"}
    intake = make_intake(mapping={"columns": columns, "types": {"watch": "view"}})
    mapped = {"who": {"id": 5}, "sku": "s", "action": "watch", "at": "25/12/2023"}
    values = encoded(mapped, {"user": "5", "type": "forget"}, EVENT, mapped | {"at": "03/04/2023"})
    frame, report = intake.records(values)
    assert frame.select("user", "type").rows() == [("5", "view"), ("5", "forget"), ("u1", "view")]
    assert [problem.position for problem in report.problems] == [3]


def test_tracked_event_cannot_erase_a_user_by_its_name(intake):
    frame, report = intake.records(encoded(TRACK | {"event": "forget"}))
    assert (len(frame), report.skipped) == (0, 1)


WORDS = ["view", "purchase", "merge", "alias", "identify", "Order Completed", "a@b.co", "1,5", "",
         "2024-03-01", "2024-03-01T00:00:00Z", "13/01/2024", "1/1/24 25:61",
         "\x00", "[1]"]  # fmt: skip
KEYS = [*EVENT_SCHEMA, "userId", "anonymousId", "previousId", "event", "properties", "products",
        "product_id", "timestamp", "messageId", "user_pseudo_id",
        "event_name", "items", "item_id"]  # fmt: skip
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(WORDS)
    | st.text(max_size=4)
)
JSON = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4)
    ),
    max_leaves=6,
)
CHANGED = st.builds(
    dict.__or__,
    st.sampled_from([EVENT, TRACK, {}]),
    st.dictionaries(st.sampled_from(KEYS), JSON, max_size=3),
)


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        CHANGED | st.lists(CHANGED, max_size=2) | st.binary(max_size=4), min_size=1, max_size=5
    )
)
def test_any_value_is_judged_the_same_alone_as_in_a_fetch(intake, values):
    values = encoded(*values)
    together, report = intake.records(values, [STAMP] * len(values))
    alone = [intake.records([value], [STAMP]) for value in values]
    assert_frame_equal(together.drop("record"), pl.concat(f for f, _ in alone).drop("record"))
    assert together.select(*EVENT_SCHEMA).schema == EVENT_SCHEMA
    assert report.rejected == sum(one.rejected for _, one in alone) == len(report.problems)
