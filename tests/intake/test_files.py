import csv
import gzip
import io
import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from tradewind import InputError
from tradewind.streams import ordering
from tradewind.streams.files import grids

HEADER = [
    "InvoiceNo",
    "StockCode",
    "Description",
    "Quantity",
    "InvoiceDate",
    "UnitPrice",
    "CustomerID",
]
SALES = [
    ["1001", "007", "Café mug, large", 2, datetime(2024, 3, 4, 0, 5), 3.5, "17850"],
    ["1001", "B2", 'Rule 12"', 1200, datetime(2024, 3, 4, 0, 5), 1234.56, "17850"],
    ["1002", "007", "Café mug, large", 1, datetime(2024, 3, 13, 12, 30), 3.5, None],
    ["C1003", "B2", 'Rule 12"', -1, datetime(2024, 3, 20, 17, 45), 0.125, "17850"],
]


def sheet(time="%Y-%m-%d %H:%M:%S", number=str, header=HEADER, rows=SALES, **dialect):
    def cell(value):
        if isinstance(value, datetime):
            return time(value.replace(tzinfo=UTC)) if callable(time) else value.strftime(time)
        return number(value) if isinstance(value, int | float) else value

    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(
        [header, *([cell(v) for v in row] for row in rows)]
    )
    return text.getvalue()


def continental(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def frame():
    return pl.DataFrame(
        SALES, schema=HEADER, orient="row", strict=False, schema_overrides={"UnitPrice": pl.Float64}
    )


def written(method):
    buffer = io.BytesIO()
    getattr(frame(), method)(buffer)
    return buffer.getvalue()


SAVED = {
    "windows": lambda: sheet(lineterminator="\r\n").encode("cp1252"),
    "old mac": lambda: sheet(lineterminator="\r"),
    "byte-order mark": lambda: sheet(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "unicode text": lambda: sheet(delimiter="\t").encode("utf-16"),
    "continental": lambda: sheet("%d.%m.%Y %H:%M", continental, delimiter=";"),
    "bars": lambda: sheet(delimiter="|"),
    "accounting": lambda: sheet(number=lambda v: f"(${-v:,})" if v < 0 else f"${v:,}"),
    "spaced thousands": lambda: sheet(
        number=lambda v: continental(v).replace(".", "\xa0") + " €", delimiter=";"
    ),
    "upper case": lambda: sheet(header=[name.upper() for name in HEADER]),
    "words": lambda: sheet(
        header=["Order #", "SKU", "Product name", "Qty", "Date", "Price (£)", "customer_id"]
    ),
    "unusual time name": lambda: sheet().replace("InvoiceDate", "when"),
    "zone names": lambda: sheet(lambda t: f"{t - timedelta(hours=8):%F %R} PST"),
    "title": lambda: "sep=,\nSales, March\n\n" + sheet(),
    "empty rows": lambda: sheet().replace("\n", "\n\n,,,,,,\n  \n"),
    "two exports joined": lambda: sheet(rows=SALES[:2]) + sheet(rows=SALES[2:]),
    "units row": lambda: sheet().replace("\n", "\n,,,pcs,,£,\n", 1),
    "total and footnote": lambda: sheet() + "Total,,,1202,,1241.69,\nExported on 1 April\n",
    "code fence": lambda: f"```csv\n{sheet()}```\n",
    "json in a fence": lambda: b"```json\n" + written("write_json") + b"\n```",
    "json with comments": lambda: (
        "// March\n"
        + json.dumps(json.loads(written("write_json")), indent=1).replace("{\n", "{\n // a [row\n")
    ),
    "json lines with commas": lambda: b"# March\n" + written("write_ndjson").replace(b"\n", b",\n"),
    "newest first": lambda: sheet(rows=SALES[::-1]),
    "float ids": lambda: sheet().replace("17850", "17850.0"),
    "null words": lambda: sheet().replace("3.5,\n", "3.5,NULL\n"),
    "guarded zeros": lambda: sheet().replace(",007,", ',"=""007""",'),
    "day first": lambda: sheet("%d/%m/%Y %H:%M"),
    "month first": lambda: sheet("%m/%d/%y %I:%M:%S %p"),
    "month names": lambda: sheet("%d-%b-%y %H:%M"),
    "long dates": lambda: sheet("%A, %B %d, %Y at %I:%M%p"),
    "mail dates": lambda: sheet("%a, %d %b %Y %H:%M:%S GMT"),
    "browser dates": lambda: sheet("%a %b %d %Y %H:%M:%S GMT+0000 (Greenwich Mean Time)"),
    "compact dates": lambda: sheet("%Y%m%d%H%M%S"),
    "date and time apart": lambda: (
        sheet("%d/%m/%Y~%H:%M").replace("~", ",").replace("InvoiceDate", "Date,Time")
    ),
    "serial dates": lambda: sheet(lambda t: t.timestamp() / 86_400 + 25_569),
    "epoch seconds": lambda: sheet(lambda t: int(t.timestamp())),
    "epoch microseconds": lambda: sheet(lambda t: int(t.timestamp() * 1e6)),
    "gzip": lambda: gzip.compress(sheet().encode()),
    "parquet": lambda: written("write_parquet"),
    "gzipped parquet": lambda: gzip.compress(written("write_parquet")),
    "excel": lambda: written("write_excel"),
    "json": lambda: written("write_json"),
    "json lines": lambda: written("write_ndjson"),
    "indented json": lambda: json.dumps(json.loads(written("write_json")), indent=1),
    "json reply": lambda: b'{"count": 4, "data": ' + written("write_json") + b', "next": null}',
}


def test_sales_sheet_gives_purchases_guests_and_returns(read, save):
    events, found = read(save(sheet()))
    assert events.select("user", "type", "item", "quantity", "price").rows() == [
        ("17850", "purchase", "007", 2, 3.5),
        ("17850", "purchase", "B2", 1200, 1234.56),
        ("guest:1002", "purchase", "007", 1, 3.5),
        ("17850", "return", "B2", 1, 0.125),
    ]
    assert found.items.rows() == [("007", "Café mug, large"), ("B2", 'Rule 12"')]
    assert found.understood["columns"]["user"] == "CustomerID"


@pytest.mark.parametrize("way", SAVED)
def test_file_as_people_save_it_equals_the_clean_one(read, save, way):
    clean, reference = read(save(sheet()))
    events, found = read(save(SAVED[way](), "copy [2].dat"))
    assert found.report.problems == []
    assert_frame_equal(events, clean)
    assert_frame_equal(found.items, reference.items)


def test_text_full_of_symbols_is_still_utf_8(read, save):
    events, _ = read(save("user,type,item\n" + "u,view,\u221273.6\n" * 50))
    assert set(events["item"]) == {"\u221273.6"}


def test_other_encodings_are_read_when_named(read, save):
    path = save("user,type,item\nu,view,чай\n".encode("cp1251"))
    assert read(path, encoding="cp1251")[0]["item"].item() == "чай"


def test_ambiguous_dates_stop_the_import_until_the_order_is_given(read, save):
    path = save(sheet("%d/%m/%Y", rows=SALES[:2]))
    with pytest.raises(InputError, match=r"Row 2 .*04/03/2024.*--date-order"):
        read(path)
    assert read(path, date_order="dmy")[0]["time"][0].month == 3
    assert read(path, date_order="mdy")[0]["time"][0].month == 4


def test_one_date_at_the_end_of_a_long_file_settles_the_order(read, save):
    path = save("user,type,item,time\n" + "u,view,a,04/03/2024\n" * 120_000 + "u,view,a,13/03/2024")
    events, _ = read(path)
    assert set(events["time"].dt.month()) == {3}
    assert events["fingerprint"].n_unique() == 120_001


def test_ambiguous_number_stops_the_import_until_the_mark_is_given(read, save):
    path = save("customer;sku;quantity\nu;a;1.200\n")
    with pytest.raises(InputError, match=r"Row 2 .*1\.200.*--decimal"):
        read(path)
    assert [read(path, decimal=mark)[0]["quantity"].item() for mark in ".,"] == [1.2, 1200]


def purchases(users, separator=";", price="1,5"):
    rows = [["customer", "sku", "price"], *([user, "a", price] for user in users)]
    return "".join(separator.join(row) + "\n" for row in rows)


def test_ids_with_thousands_points_are_numbers_if_the_whole_file_shows_it(read, save, monkeypatch):
    monkeypatch.setattr(grids, "_BATCH_CELLS", 120)
    events, found = read(save(purchases(["2.372"] * 100 + ["900"])))
    assert set(events["user"]) == {"2372", "900"}
    assert "thousands marks" in found.report.notes[-1]


@pytest.mark.parametrize(
    ("users", "dialect"),
    [
        (["2.372", "900"], {"separator": ",", "price": "1"}),
        (["2.372", "900"], {"separator": "\t", "price": "1.5"}),
        (["2.372", "900", "802.758.87"], {}),
        (["2.372", "1900"], {}),
    ],
)
def test_codes_with_points_are_kept_as_written(read, save, users, dialect):
    assert read(save(purchases(users, **dialect)))[0]["user"].to_list() == users


def test_ids_that_may_be_codes_or_numbers_stop_the_import_until_told(read, save):
    path = save(purchases(["100", "100.001"]))
    with pytest.raises(InputError, match=r"Row 3 .*100\.001.*dotted_ids"):
        read(path)
    told = [read(path, mapping={"dotted_ids": kind})[0]["user"][1] for kind in ("text", "numbers")]
    assert told == ["100.001", "100001"]


@pytest.mark.parametrize("size", [39, 40, 41, 42, 100])
def test_margins_are_found_wherever_batches_end(read, save, monkeypatch, size):
    monkeypatch.setattr(grids, "_BATCH_CELLS", 120)
    _, found = read(save(purchases(["u"] * size) + "Total;;99\nSource: the till\n"))
    assert (found.total, found.report.rejected) == (size, 0)
    assert found.understood["margin_rows"] == [size + 2, size + 3]


def test_time_zone_applies_only_to_times_without_one(read, save):
    times = ["2024-07-01 12:00:00", "1 Jul 2024 12:00", "2024-07-01T10:00:00Z", "1719828000"]
    path = save("user,type,item,time\n" + "".join(f"u,view,a,{time}\n" for time in times))
    assert set(read(path, timezone="Europe/Paris")[0]["time"]) == {
        datetime(2024, 7, 1, 10, tzinfo=UTC)
    }


def test_problems_carry_the_row_numbers_of_a_spreadsheet(read, save):
    lines = ["Report", "", "user,type,item,price", 'u,view,"two\nlines",1', "", "u,view,a,x",
             "u,view,a,1,5",
             'u,view,"a"b,1', "u,view,a,inf", "u,view,a,1", "u,vi"]  # fmt: skip
    _, found = read(save("\n".join(lines)))
    assert found.total == 2
    assert [problem.position for problem in found.report.problems] == [6, 7, 8, 9, 11]


def test_id_rounded_by_a_spreadsheet_is_rejected(read, save):
    _, found = read(save("customer,sku,qty\nu,5.01234E+12,1\nu,5012345678900,1\n"))
    assert found.total == 1
    assert "rounded" in found.report.problems[0].reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        ('user,type,item\nu,view,"a\nu,view,b\nu,view,c\n', "Row 2 opens a quotation"),
        (gzip.compress(b"user,type,item\n" * 50)[:-9], "damaged"),
        (b"PAR1 and no more", "damaged"),
        (b"PK\x03\x04 and no more", "workbook"),
        ('[{"user": "u", "type": "view", "item": "a"}, {"user":', "record 2"),
        ('[{"user": "u", "type": "view", "item": "a"}', "cut short"),
        ('{"user": "u", "type": "view", "item": "a",\n}', "remove the comma"),
        ('{"user": "u", // Ann\n "type": "view", "item": "a"}', "remove the comment"),
        ("colour,size\nred,4\n", "--mapping"),
        ("user,item\nu,a\n", "No column holds the type"),
        ("customer,sku,paid,sent\nu,a,2024-01-01,2024-01-02\n", 'time = "paid"'),
        (bytes(range(256)), "UTF-8"),
    ],
    ids=range(13),
)
def test_unusable_file_gets_an_error_that_names_the_cause(read, save, content, cause):
    with pytest.raises(InputError, match=cause):
        read(save(content))


def test_missing_file_is_named(read, tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv"):
        read(tmp_path / "absent.csv")


def test_broken_line_costs_only_itself(read, save):
    line = '{"user": "u", "type": "view", "item": "a"}\n'
    _, found = read(save("{oops\n" + line + "\n[\n" + line, "events.jsonl"))
    assert (found.total, [problem.position for problem in found.report.problems]) == (2, [1, 4])


def test_workbook_finds_its_one_table_and_asks_when_there_are_two(read, tmp_path):
    def workbook(*names):
        with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
            book.add_worksheet("Cover").write("B2", "Sales report")
            for name in names:
                page = book.add_worksheet(name)
                for row, values in enumerate([["customer", "sku"], [name, 12], ["u", None]], 2):
                    page.write_row(row, 1, values)
        return path

    events, found = read(workbook("March"))
    assert events.select("user", "item").rows() == [("March", "12")]
    assert found.report.problems[0].position == 5
    with pytest.raises(InputError, match=r"March, April.*--sheet"):
        read(workbook("March", "April"))
    assert read(workbook("March", "April"), sheet="april")[0]["user"].item() == "April"


def test_overlapping_export_repeats_its_fingerprints_and_real_repeats_do_not(read, save):
    first, _ = read(save(sheet(rows=[SALES[0], SALES[0], SALES[2]])))
    second, _ = read(save(sheet(rows=[SALES[3], SALES[2], SALES[0], SALES[0], SALES[0]])))
    assert (first["fingerprint"].n_unique(), second["fingerprint"].n_unique()) == (3, 5)
    assert set(first["fingerprint"]) < set(second["fingerprint"])


def test_fingerprint_never_changes_between_versions(read, save):
    assert read(save(sheet()))[0]["fingerprint"][0] == 14355200266002007098


def test_rows_without_a_time_keep_their_fingerprints(read, save):
    path = save("user,type,item\nu,view,a\n")
    assert read(path)[0]["fingerprint"].item() == read(path)[0]["fingerprint"].item()


@pytest.mark.parametrize("moments", [1, 40, 10**7])
def test_import_sorted_on_disk_equals_one_sorted_in_memory(intake, tmp_path, monkeypatch, moments):
    random, size = np.random.default_rng(moments), 330_000
    log = pl.DataFrame({"item": random.integers(0, 50_000, size), "user": "u", "type": "view"})
    log = log.with_columns(time=1_600_000_000 + random.integers(0, moments, size))
    log.write_parquet(path := tmp_path / "log.parquet")
    monkeypatch.setattr(ordering, "RUN_ROWS", 50_000)
    chunks = list(intake.events(path).chunks())
    events = pl.concat(chunks)
    assert max(map(len, chunks)) <= 100_000
    assert events["item"].cast(pl.Int64).equals(log.sort("time", maintain_order=True)["item"])
    assert events["fingerprint"].n_unique() == size


@pytest.mark.parametrize("seed", range(8))
def test_any_batch_size_and_overlap_of_exports_gives_the_same_rows(read, save, monkeypatch, seed):
    random = np.random.default_rng(seed)
    sales = [
        [
            f"{order}",
            f"s{random.integers(3)}",
            "Mug",
            1,
            datetime(2024, 3, 1 + order // 5),
            3.5,
            who,
        ]
        for order, who in enumerate(random.choice(["7", "8", None], 80))
        for _ in range(random.integers(1, 5))
    ]
    whole, _ = read(save(sheet(rows=sales)))
    monkeypatch.setattr(grids, "_BATCH_CELLS", int(random.integers(7, 500)))
    start, stop = sorted(random.integers(1, 80, 2))
    exports = (
        [s for s in sales if int(s[0]) <= stop],
        [s for s in sales if int(s[0]) >= start][::-1],
    )
    parts = pl.concat(read(save(sheet(rows=rows, delimiter=";")))[0] for rows in exports)
    assert len(whole) == len(sales)
    assert_frame_equal(parts.unique("fingerprint"), whole, check_row_order=False)
