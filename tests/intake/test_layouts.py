import json
import re
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tradewind import InputError
from tradewind.streams.files import grids, margins

SHOPIFY = """\
Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,\
Lineitem sku,Billing Name,Billing Province,Cancelled at,Vendor,Lineitem discount
#1,Ann@example.com,paid,2024-05-01 09:00:00 -0400,2,Shirt - M / Red,20.00,SH-M,Ann Ex,ON,,Acme,4
#1,,,,1,Acme - Kettle,30.00,,,,,Acme,0
#2,,paid,2024-05-02 09:00:00 -0400,1,Shirt - XL,20.00,SH-XL,,,,Acme,0
#3,,paid,2024-05-03 09:00:00 -0400,1,Shirt - XL,20.00,SH-XL,,,2024-05-04 09:00:00 -0400,Acme,0
#3,,,,1,Acme - Kettle,30.00,,,,,Acme,0
"""
WOOCOMMERCE = """\
order_id,order_date,status,customer_id,billing_email,line_item_1,line_item_2
1,3/4/2024 9:00,completed,7,a@example.com,name:Hat | Red|product_id:35|quantity:2|total:30.00,\
name:Tee|product_id:36|quantity:1|total:9.00
2,3/5/2024 9:00,processing,0,,name:Tee|product_id:36|quantity:1|total:9.00,
3,3/6/2024 9:00,processing,0,,name:Gone|product_id:0|sku:G1|quantity:1|total:9.00,
4,3/7/2024 9:00,wc-failed,7,,name:Tee|product_id:36|quantity:1|total:9.00,
"""
PRODUCTS = [
    {"product_id": 1, "sku": "1-S", "name": "Shirt", "price": 5, "quantity": 2},
    {"sku": "k"},
]
SEGMENT = [
    {"type": "page", "anonymousId": "v", "properties": {"name": "Home"}},
    {"type": "track", "anonymousId": "v", "event": "Product Viewed", "properties": PRODUCTS[0]},
    {"type": "identify", "anonymousId": "v", "userId": "u", "traits": {"name": "Ann Example"}},
    {
        "type": "track",
        "userId": "u",
        "event": "Order Completed",
        "properties": {"order_id": "o", "products": PRODUCTS},
    },
    {"type": "track", "userId": "u", "event": "Cart Viewed", "properties": {"products": PRODUCTS}},
    {"type": "track", "userId": "u", "event": "Order Refunded", "properties": {"order_id": "x"}},
    {"type": "alias", "userId": "u", "previousId": "old"},
]
SEGMENT = [
    m | {"messageId": f"m{n}", "timestamp": f"2024-03-01T12:0{n}:00.000Z"}
    for n, m in enumerate(SEGMENT)
]
GA4 = [
    {
        "event_name": name,
        "event_timestamp": str(1_709_294_400_000_000 + n),
        "user_id": user,
        "user_pseudo_id": "123.456",
        "ecommerce": {"transaction_id": order},
        "items": [
            {"item_id": item, "item_brand": "(not set)", "price": 2.5, "quantity": "3"}
            for item in items
        ],
    }
    for n, (name, user, order, items) in enumerate(
        [
            ("scroll", None, None, ""),
            ("view_item", None, "(not set)", "a"),
            ("purchase", "u", "o", "ab"),
        ]
    )
]


def lines(messages):
    return "".join(json.dumps(message) + "\n" for message in messages)


@pytest.mark.parametrize("cells_per_batch", [1, 400_000])
def test_shopify_orders_fill_down_and_skip_cancelled_ones(
    read, save, intake, monkeypatch, cells_per_batch
):
    monkeypatch.setattr(grids, "_BATCH_CELLS", cells_per_batch)
    monkeypatch.setattr(margins, "_EDGE_ROWS", 1)
    events, found = read(save(SHOPIFY))
    ann = intake.conceal("ann@example.com")
    assert events.select("user", "item", "discount", "region", pl.col("time").dt.hour()).rows() == [
        (ann, "SH-M", 2, "ON", 13),
        (ann, "Acme - Kettle", 0, "ON", 13),
        ("guest:#2", "SH-XL", 0, None, 13),
    ]
    assert (found.report.skipped, found.report.rejected) == (2, 0)
    assert dict(found.items.select("item", "product").rows()) == {
        "SH-M": "shirt",
        "SH-XL": "shirt",
        "Acme - Kettle": None,
    }


def test_woocommerce_unpacks_lines_and_keeps_guests_apart(read, save):
    events, found = read(save(WOOCOMMERCE))
    assert events.select("user", "item", "price").rows() == [
        ("7", "35", 15),
        ("7", "36", 9),
        ("guest:2", "36", 9),
        ("guest:3", "G1", 9),
    ]
    assert set(events["time"].dt.month()) == {3}
    assert found.report.skipped == 1
    assert found.items["title"][0] == "Hat | Red"


@pytest.mark.parametrize("route", ["file", "body", "batch"])
def test_segment_calls_become_events_merges_and_skips(read, save, route):
    sources = {
        "file": save(lines(SEGMENT)),
        "body": lines(SEGMENT).encode(),
        "batch": json.dumps({"batch": SEGMENT}).encode(),
    }
    events, found = read(sources[route])
    assert events.select("id", "user", "type", "item", "into", "anonymous").rows() == [
        ("m1", "v", "view", "1", None, True),
        ("m2", "v", "merge", None, "u", True),
        ("m3", "u", "purchase", "1", None, None),
        ("m3:1", "u", "purchase", "k", None, None),
        ("m6", "old", "merge", None, "u", None),
    ]
    assert (found.report.skipped, found.report.rejected) == (4, 0)
    assert found.items.rows() == [("1", "Shirt"), ("k", None)]


def test_ga4_reads_the_same_from_json_parquet_and_the_documented_mapping(read, save, tmp_path):
    events, found = read(save(lines(GA4)))
    assert events.select("user", "type", "item", "brand", "order", "quantity").rows() == [
        ("123.456", "view", "a", None, None, 3),
        ("u", "purchase", "a", None, "o", 3),
        ("u", "purchase", "b", None, "o", 3),
    ]
    assert found.report.skipped == 1
    pl.DataFrame(GA4).write_parquet(tmp_path / "ga4.parquet")
    assert_frame_equal(read(tmp_path / "ga4.parquet")[0], events)

    manual = (Path(__file__).parents[2] / "docs" / "data.md").read_text("utf-8")
    example = re.search(r"```toml\n(each.*?)```", manual, re.DOTALL)[1]
    renamed = [
        save(text.replace("event_name", "kind"), name)
        for text, name in [(lines(GA4), "e"), (example, "m")]
    ]
    assert_frame_equal(read(renamed[0], mapping=renamed[1])[0], events)


def test_personalize_maps_click_and_asks_about_other_types(read, save):
    path = save("USER_ID,ITEM_ID,TIMESTAMP,EVENT_TYPE\n0,1,828124615,click\n0,2,828124616,watch\n")
    events, found = read(path)
    assert events["type"].to_list() == ["view"]
    assert re.search("'watch'.*--mapping", found.report.problems[0].reason)
    mapped, _ = read(path, mapping={"types": {"watch": "like"}})
    assert mapped["type"].to_list() == ["view", "like"]


def test_rees46_skips_cart_removals_and_gives_categories(read, save):
    events, found = read(save(
        "event_time,event_type,product_id,category_id,category_code,brand,price,user_id\n"
        "2019-10-01 00:00:00 UTC,cart,5,2053013552326770905,home.sofa,aqua,33.20,9\n"
        "2019-10-01 00:00:01 UTC,remove_from_cart,5,2053013552326770905,home.sofa,aqua,33.20,9\n"
    ))  # fmt: skip
    assert (len(events), found.report.skipped, found.understood["layout"]) == (1, 1, "REES46")
    assert found.items.rows() == [("5", "aqua", "home.sofa")]


@pytest.mark.parametrize("column", ["Customer", "Customer Name"])
def test_customers_known_only_by_name_are_told_apart_but_not_stored(read, save, column):
    events, _ = read(
        save(
            f"{column},Product,Qty\nAnn Example,a,1\nann example,b,1\nBo Sample,a,1\n"
            "Guest,a,1\nGuest,b,1\n"
        )
    )
    assert events["user"].n_unique() == 4
    assert not events["user"].str.contains("(?i)ample").any()


def test_type_column_of_product_types_is_not_an_event_type(read, save):
    events, _ = read(save("Order,Customer ID,SKU,Type,Qty\n1,u,a,Shoes,1\n"))
    assert events["type"].item() == "purchase"


def test_frame_of_an_export_is_read_like_the_file(read, save):
    assert_frame_equal(
        read(pl.read_csv(save(SHOPIFY)))[0], read(save(SHOPIFY))[0].drop("fingerprint")
    )


def test_mapping_names_columns_values_and_rows_to_skip(read, save):
    mapping = (
        '[columns]\nuser = "Kunde"\nbrand = "Seite"\n[values]\ntype = "like"\n[skip]\nTest = "ja"'
    )
    events, found = read(
        save("Kunde;Seite;Test\nk1;Acme;nein\nk2;Acme;ja\n"), mapping=save(mapping, "m.toml")
    )
    assert events.select("user", "type", "brand").rows() == [("k1", "like", "Acme")]
    assert found.report.reasons == {"Test is ja": 1}


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"columns": {"Kunde": "user"}}, "the fields are"),
        ({"colums": {}}, "colums"),
        ({"columns": {"time": "Datum"}}, "'Datum', which is not there"),
        ("absent.toml", "absent.toml"),
    ],
)
def test_faulty_mapping_is_explained(read, save, mapping, cause):
    with pytest.raises(InputError, match=cause):
        read(save("user,type,item\nu,view,a\n"), mapping=mapping)


def test_standing_mapping_leaves_other_tables_alone(make_intake, save):
    intake = make_intake(mapping={"columns": {"user": "who", "item": "what"}})
    own = pl.DataFrame({"user": ["u"], "type": "view", "item": "a"})
    sources = [own, save(SHOPIFY), save("who,what,type\nu,a,view\n", "mapped.csv")]
    assert [intake.events(source).total for source in sources] == [1, 3, 1]
