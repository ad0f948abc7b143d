import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tradewind import InputError, limits
from tradewind.streams.intake import Intake
from tradewind.streams.schema import EVENT_SCHEMA

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
EVENT = {"user": "u1", "type": "purchase", "item": "a", "time": "2024-03-01T12:00:00Z"}
FAULTS = [
    ({"user": None}, "user is missing"),
    ({"user": ""}, "user is missing"),
    ({"type": None}, "type is missing"),
    ({"item": None}, "item and brand"),
    ({"item": ["a"]}, "item is neither"),
    ({"user": True}, "user is neither"),
    ({"user": "\ud800"}, "user is neither"),
    ({"item": "x" * (limits.MAX_ID_BYTES + 1)}, "limit"),
    ({"type": "teleport"}, "'teleport' is unknown"),
    ({"type": "merge"}, "into is missing"),
    ({"time": "2016"}, "time is not"),
    ({"time": "2024-02-30T00:00:00Z"}, "time is not"),
    ({"time": {"at": 1}}, "time is not"),
    ({"time": "1969-12-31T00:00:00Z"}, "before 1970"),
    ({"time": (datetime.now(UTC) + timedelta(hours=26)).isoformat()}, "ahead"),
    ({"quantity": "many"}, "not a number"),
    ({"quantity": True}, "not a number"),
    ({"quantity": 10**400}, "quantity"),
    ({"price": float("nan")}, "finite"),
    ({"discount": float("inf")}, "finite"),
    ({"price": -1}, "negative"),
    ({"type": "cart", "quantity": -1}, "negative"),
    ({"anonymous": "perhaps"}, "neither true nor false"),
]


@pytest.mark.parametrize("route", ["dicts", "array", "lines", "fetch"])
@pytest.mark.parametrize(("change", "reason"), FAULTS, ids=range(len(FAULTS)))
def test_malformed_event_is_rejected_and_its_neighbours_pass(intake, route, change, reason):
    events = [EVENT, EVENT | change, EVENT]
    texts = [json.dumps(event).encode() for event in events]
    if route == "fetch":
        frame, report = intake.records(texts)
        usable = len(frame)
    else:
        source = {"dicts": events, "array": json.dumps(events).encode(), "lines": b"\n".join(texts)}
        found = intake.events(source[route])
        usable, report = found.total, found.report
    assert (usable, report.rejected) == (2, 1)
    assert report.problems[0].position == 1
    assert reason in report.problems[0].reason


def test_ids_stay_exact_and_numbers_become_text(read):
    given = ["00123", "A/B 1#", "日本", " padded ", "1.0", "null", 123, 123.0, np.int64(7), 2**70]
    events, _ = read([EVENT | {"item": item} for item in given])
    assert events["item"].to_list() == [*given[:6], "123", "123", "7", str(2**70)]


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-01T12:00:00.000Z", "2024-03-01 12:00", "2024-03-01T14:00:00+02:00",
        "2024-03-01 08:00:00 -0400", "2024-03-01 12:00:00 UTC", 1709294400, "1709294400",
        1709294400_000, 1709294400_000_000, 1709294400_000_000_000, 1709294400.0, NOON,
        NOON.replace(tzinfo=None), pd.Timestamp(NOON), np.datetime64("2024-03-01T12:00:00"),
    ],
    ids=str,
)  # fmt: skip
def test_each_machine_spelling_of_a_time_is_the_same_moment(read, time):
    for events in ([EVENT | {"time": time}], [EVENT, EVENT | {"time": time}]):
        assert set(read(events)[0]["time"]) == {NOON}


def test_time_defaults_to_arrival_and_events_come_in_stable_time_order(read):
    started = datetime.now(UTC)
    changes = [
        {"time": None},
        {"item": "b"},
        {"item": "c"},
        {"item": "d", "time": date(2020, 1, 1)},
    ]
    events, _ = read(EVENT | change for change in changes)
    assert events["item"].to_list() == ["d", "b", "c", "a"]
    assert events["time"][-1] >= started


def test_negative_purchase_is_a_return_and_zero_quantity_is_absent(read):
    events, _ = read([EVENT | {"quantity": q} for q in (-2, 0, Decimal("1.5"))])
    assert events.select("type", "quantity").rows() == [
        ("return", 2),
        ("purchase", None),
        ("purchase", 1.5),
    ]


def test_merge_and_forget_need_no_item(read, intake):
    events, _ = read(
        [{"type": "merge", "user": "v", "into": "A@x.org"}, {"type": "forget", "user": 5}]
    )
    assert events.select("user", "into").rows() == [("v", intake.conceal("a@x.org")), ("5", None)]


def test_address_becomes_a_keyed_hash_whatever_its_case(intake, read):
    stored = intake.conceal("Ann@Example.com ")
    assert "example" not in stored
    assert stored == intake.conceal("ann@example.com") == intake.conceal(stored)
    assert stored != Intake([], b"another key").conceal("ann@example.com")
    assert read(EVENT | {"user": "ANN@example.com"})[0]["user"].item() == stored
    assert (intake.conceal("@handle"), intake.conceal(12.0)) == ("@handle", "12")


def test_report_never_quotes_an_address(read):
    _, found = read([EVENT | {field: "ann@example.com"} for field in ("type", "time", "price")])
    assert found.report.rejected == 3
    assert "ann@" not in repr(found.report)


def test_frames_of_any_column_types_give_the_event_schema(read):
    columns = {"user": [1.0, 2.0], "item": [10, 11], "brand": [None, None], "extra": [[1], [2]]}
    polars = pl.DataFrame(columns).with_columns(
        type=pl.lit("view", pl.Categorical),
        time=pl.lit(NOON).dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ns"),
    )
    pandas = pd.DataFrame(columns).assign(type="view", time=pd.Timestamp(NOON), price=np.nan)
    for frame in (polars, polars.lazy(), pandas, pandas.convert_dtypes(), pandas.set_index("user")):
        events, _ = read(frame)
        assert events.schema == EVENT_SCHEMA
        assert events.select("user", "item", "time").rows() == [
            ("1", "10", NOON),
            ("2", "11", NOON),
        ]


def test_float_id_that_has_lost_digits_is_rejected(read):
    _, found = read(pl.DataFrame({"user": [1e17, 1.0], "type": "view", "item": "a"}))
    assert (found.total, found.report.rejected) == (1, 1)


def test_frame_with_a_timestamp_column_is_not_dated_now(read):
    events, _ = read(pl.DataFrame({"user": ["u"], "type": "view", "item": "a", "timestamp": NOON}))
    assert events["time"].item() == NOON


@pytest.mark.parametrize("nothing", [[], b"", b"[]", pl.DataFrame(), iter([])], ids=range(5))
def test_nothing_is_an_empty_import(read, nothing):
    events, found = read(nothing)
    assert (len(events), found.total, found.report.rejected) == (0, 0, 0)


@pytest.mark.parametrize(
    "body",
    [b"[" * 100_000, b"[" + b"0," * limits.MAX_BATCH + b"0]", b"{}\n" * (limits.MAX_BATCH + 1)],
    ids=["nesting", "array", "lines"],
)
def test_body_past_a_limit_is_refused(intake, body):
    with pytest.raises(InputError, match="over the limit"):
        intake.events(body)


def test_brackets_in_text_are_not_nesting(read):
    assert read(json.dumps(EVENT | {"item": "[" * 500}).encode())[1].total == 1
