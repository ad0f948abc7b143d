"""Shopify's products export, which has a row for each variant and for each further image."""

from __future__ import annotations

import polars as pl

from tradewind.streams import cells
from tradewind.streams.rows import fold
from tradewind.streams.tables import Table

# The names of the older export, then those of the newer one.
_COLUMNS = {
    "handle": ["Handle", "URL handle"],
    "title": ["Title"],
    "brand": ["Vendor"],
    "category": ["Type", "Product Category"],
    "sku": ["Variant SKU", "SKU"],
    "price": ["Variant Price", "Price"],
    "stock": ["Variant Inventory Qty", "Inventory quantity"],
    "tracker": ["Variant Inventory Tracker", "Inventory tracker"],
    "policy": ["Variant Inventory Policy", "Continue selling when out of stock"],
    "image": ["Image Src", "Product image URL"],
    "status": ["Status"],
    **{f"option{n}": [f"Option{n} Value"] for n in (1, 2, 3)},
}


def is_recognised(table: Table) -> bool:
    names = set(map(fold, table.frame.columns))
    return bool(
        names & {"handle", "urlhandle"} and names & {"variantsku", "option1value", "variantprice"}
    )


def fold_variants(table: Table) -> None:
    """Make it a row per product, then a row for each SKU and line name by which orders know it."""
    spelt = {fold(column.name): cells.texts(column).str.normalize("NFC") for column in table.frame}
    found = {
        f: [spelt[fold(n)] for n in names if fold(n) in spelt] for f, names in _COLUMNS.items()
    }
    rows = pl.DataFrame({"position": table.positions}).with_columns(
        pl.coalesce(*sources, pl.lit(None, pl.String)).alias(name)
        for name, sources in found.items()
    )
    col = pl.col
    stock = table.spelling.numbers(rows["stock"], table.positions).cast(pl.Float64, strict=False)
    untracked = col("tracker").is_null() if found["tracker"] else pl.lit(False)
    options = pl.concat_str(col("^option.$"), separator=" / ", ignore_nulls=True)
    whole = col("title", "brand", "category", "status", "image")
    rows = rows.with_columns(
        whole.drop_nulls().first().over("handle"),
        sku=table.as_ids(rows["sku"]),
        options=pl.when(~options.is_in(["", "Default Title"])).then(" - " + options),
        in_stock=(stock.fill_null(1) > 0)
        | untracked
        | col("policy").str.to_lowercase().is_in(["continue", "true"]).fill_null(False),
    ).filter(
        pl.any_horizontal(col("sku", "price", "options").is_not_null())
        | (col("price").count().over("handle") == 0)
    )
    on_sale = ~col("status").str.to_lowercase().is_in(["draft", "archived"]).fill_null(False)
    rows = rows.with_columns(available=col("in_stock") & on_sale)
    products = rows.group_by(item="handle", maintain_order=True).agg(
        col("position", "brand", "category", "title", "price", "image").drop_nulls().first(),
        col("available").any(),
    )
    variants = [
        rows.select("position", "available", item=name, product="handle").drop_nulls()
        for name in (col("sku"), col("title") + col("options").fill_null(""))
    ]
    aliases = pl.concat(variants).filter(~col("item").is_in(products["item"].implode()))
    frame = pl.concat(
        [products, aliases.unique("item", keep="first", maintain_order=True)], how="diagonal"
    )
    table.positions = frame["position"]
    table.frame = frame.drop(
        "position", *(n for n in ("brand", "category", "price", "image") if not found[n])
    )
