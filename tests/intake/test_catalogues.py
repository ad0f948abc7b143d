import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tradewind import InputError

SHOPIFY = """\
Handle,Title,Vendor,Type,Option1 Value,Variant SKU,Variant Inventory Qty,Variant Price,\
Image Src,Status
shirt,Shirt,Acme,Tops,S,SH-S,0,20.00,front.png,active
shirt,,,,M,,3,22.00,,
shirt,,,,,,,,back.png,
mug,Mug,Bolt,Home,Default Title,,9,8.00,,draft
"""


def test_last_row_of_a_key_wins_and_bad_rows_are_reported(intake):
    rows = [
        {"item": 1, "price": 2},
        {"price": 3},
        {"item": "b", "price": "x"},
        7,
        {"item": "1", "price": 4},
    ]
    table, report = intake.table(rows, "item")
    assert table.rows() == [("1", 4.0)]
    assert [problem.position for problem in report.problems] == [1, 2, 3]


def test_every_source_gives_the_same_typed_columns(intake, save):
    rows = [
        {"item": "007", "brand": 5, "price": 1234.5, "available": True, "weight": 2, "size": "M"},
        {"item": "8", "brand": 6, "price": None, "available": False, "weight": None, "size": "40"},
    ]
    expected = pl.DataFrame(rows, schema_overrides={"weight": pl.Float64}).cast(
        {"brand": pl.String}
    )
    path = save(
        "Stock list\n\nSKU;Vendor;Price;In stock;Weight;Size\n"
        "007;5;1.234,50 €;Yes;2;M\n8;6;;no;n/a;40\n"
    )
    for source in (rows, pl.DataFrame(rows), pd.DataFrame(rows), path):
        assert_frame_equal(intake.table(source, "item")[0], expected)


def test_shopify_products_fold_skus_and_line_names_into_handles(intake, save):
    table, report = intake.table(save(SHOPIFY), "item")
    assert report.rejected == 0
    assert table.select("item", "product", "available").rows() == [
        ("shirt", None, True),
        ("mug", None, False),
        ("SH-S", "shirt", False),
        ("Shirt - S", "shirt", False),
        ("Shirt - M", "shirt", True),
        ("Mug", "mug", False),
    ]
    assert table.select("brand", "category", "price", "image").row(0) == (
        "Acme",
        "Tops",
        20,
        "front.png",
    )


def test_users_lose_personal_columns_and_addresses_are_concealed(intake, save):
    path = save(
        "Email,First Name,Address1,Zip,Phone,Date of birth,Backup,Age,Country\n"
        "Ann@example.com,Ann,1 High St,00123,555,1990-01-01,b@example.com,34,NZ\n"
    )
    table, report = intake.table(path, "user")
    assert table.to_dicts() == [
        {"user": intake.conceal("ann@example.com"), "age": 34, "country": "NZ"}
    ]
    assert "first_name" in report.notes[0]


def test_brands_keep_their_names(intake):
    assert intake.table({"brand": "b1", "name": "Acme"}, "brand")[0].rows() == [("b1", "Acme")]


def test_table_without_its_key_is_refused(intake):
    with pytest.raises(InputError, match="No column holds the item"):
        intake.table([{"colour": "red"}], "item")


def test_no_rows_is_an_empty_table(intake):
    assert intake.table([], "user")[0].shape == (0, 1)


@pytest.mark.parametrize(
    "saved",
    [
        "item,brand,weight\n-,,kg\n900,Acme,2\n25671,Bolt,3\n",
        "item,brand,weight\n900,Acme,2\n25671,Bolt,3\nTotal,,5\n* as of March\n",
        "item,brand,weight\n900,Acme,2\nSubtotal,,2\n25671,Bolt,3\nSubtotal,,3\n",
        "```\nitem,brand,weight\n900,Acme,2\n25671,Bolt,3\n```\n",
        "item;brand;weight\n900;Acme;2,0\n25.671;Bolt;\uff13\n",
    ],
)
def test_catalogue_as_people_save_it_holds_only_its_rows(intake, save, saved):
    table, report = intake.table(save(saved), "item")
    assert table.rows() == [("900", "Acme", 2), ("25671", "Bolt", 3)]
    assert (report.rejected, bool(report.notes)) == (0, True)


@pytest.mark.parametrize(
    ("rows", "key"),
    [
        ("POST,,\n1,Acme,2\n2,Bolt,3", "POST"),
        ("POST,Acme,n/a\n1,Acme,2\n2,Bolt,3", "POST"),
        ("hat,none,unknown\na,1,2\nb,2,3", "hat"),
        ("hat,-,-\na,1,2\nb,2,3", "hat"),
        ("1,Acme,2\n2,Total,3", "2"),
        ("a,Acme,2\nTotal,Colgate,3", "Total"),
        ("a,Acme,2\nb,,", "b"),
        ("Red hat,,\nCup,Acme,2\nBlue hat,,", "Blue hat"),
    ],
)
def test_rows_that_only_resemble_a_margin_are_kept(intake, save, rows, key):
    assert key in intake.table(save(f"item,brand,weight\n{rows}\n"), "item")[0]["item"]


def test_categories_typed_in_several_ways_are_one(intake, save):
    path = save("item,category,size\na,TOYS.,1\nb,Toys,#DIV/0!\nc,Toys,3\n")
    assert intake.table(path, "item")[0].drop("item").rows() == [
        ("Toys", 1),
        ("Toys", None),
        ("Toys", 3),
    ]
