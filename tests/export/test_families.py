"""Feeds that are no shop's export become products with variants."""

from pathlib import Path
from shutil import unpack_archive
from xml.etree import ElementTree

import pytest

from catint_spark.export.exports import export_results
from tests.shop import Shop, rows_of

SHIRTS = "Apparel & Accessories > Shirts"
SOLD = {"price": "20", "currency": "EUR", "brand": "Linwick"}


@pytest.fixture(scope="module")
def shop(spark, tmp_path_factory):
    def shirt(size, **more):
        return (
            SOLD
            | {"id": f"S-{size}", "title": "Reef shirt", "parent_id": "R 1", "size": size, "category": SHIRTS}
            | more
        )

    def sofa(number):
        options = dict(
            zip(("colour", "size", "material", "pattern"), (f"{word}{number}" for word in "csmp"), strict=True)
        )
        return SOLD | {"id": f"sofa{number}", "title": "Dune sofa", "parent_id": "D"} | options

    master = [
        shirt("XL", stock="0"),
        shirt("S", stock="7", gtin="4006381333931"),
        shirt("M", sale_price="15"),
        sofa(1),
        sofa(2),
        SOLD | {"id": "can", "title": "Fizzwell Tonic 330 ml", "price": "1", "brand": "Fizzwell"},
        SOLD | {"id": "six", "title": "Fizzwell Tonic 6 x 330 ml", "price": "5", "brand": "Fizzwell"},
        SOLD | {"id": "r-1", "title": "Oak <bread> bin"},
        SOLD | {"id": "unpriced", "title": "Garden hose", "price": ""},
    ]
    acme = [
        SOLD | {"id": "dollars", "title": "Wool picnic rug", "currency": "USD"},
        SOLD | {"id": "P3", "title": "Pebble phone P3", "condition": "used", "cost": "3.33"},
    ]
    shop = Shop(spark, tmp_path_factory.mktemp("families"))
    lines = ["aa : Apparel & Accessories", f"aa-1 : {SHIRTS}"]
    (taxonomy := shop.folder / "taxonomy.txt").write_text(
        "\n".join(f"gid://shopify/TaxonomyCategory/{line}" for line in lines)
    )
    shop.night({"master": master, "acme": acme}, "match", taxonomy=taxonomy)
    return shop


@pytest.fixture(scope="module")
def coats(spark, tmp_path_factory):
    def coat(number, colour, lining):
        cells = {"Option1 Name": "Colour", "Option1 Value": colour, "Option2 Name": "Lining", "Option2 Value": lining}
        return {"Handle": "coat", "Title": "Fell coat", "Variant SKU": f"C{number}", "Variant Price": "80"} | cells

    shop = Shop(spark, tmp_path_factory.mktemp("coats"))
    shop.night({"shop": [coat(1, "Red, dark", "Yes"), coat(2, "Red, dark", "No"), coat(3, "Tan | Oak", "No")]}, "match")
    return shop


def test_a_merchant_item_names_options_that_google_has_no_attribute_for(coats, written):
    assert sorted(written(coats, "merchant").cells("title", "item_group_title", "variant_option")) == [
        ("Fell coat - Red, dark, Lining: No", "Fell coat", 'Colour:"Red, dark",Lining:No'),
        ("Fell coat - Red, dark, Lining: Yes", "Fell coat", 'Colour:"Red, dark",Lining:Yes'),
        ("Fell coat - Tan | Oak, Lining: No", "Fell coat", "Colour:Tan | Oak,Lining:No"),
    ]
    feed = ElementTree.parse(export_results(coats.pipeline, "merchant", coats.folder / "feed.xml").path)
    [item] = [item for item in feed.iter("item") if item.findtext("{*}title").endswith("Yes")]
    options = [(o.findtext("{*}name"), o.findtext("{*}value")) for o in item.findall("{*}variant_option")]
    assert options == [("Colour", "Red, dark"), ("Lining", "Yes")]


@pytest.mark.slow
def test_woocommerce_gets_no_bar_within_an_option(coats, written):
    cells = written(coats, "woocommerce").by("SKU")
    assert [cells[sku]["Attribute 1 value(s)"] for sku in ("coat", "C3")] == [
        "Red\\, dark, Tan \u00a6 Oak",
        "Tan \u00a6 Oak",
    ]


def test_a_family_is_one_shopify_product_and_what_shopify_cannot_hold_is_named(shop, written):
    export = written(shop, "shopify")
    columns = ("Title", "Product Category", "Option1 Name", "Option1 Value", "Variant SKU", "Variant Price")
    assert export.cells(*columns, "Variant Compare At Price", "Variant Inventory Qty", Handle="r-1") == [
        ("Reef shirt", SHIRTS, "Size", "S", "S-S", "20.00", "", "7"),
        ("", "", "", "M", "S-M", "15.00", "20.00", ""),
        ("", "", "", "XL", "S-XL", "20.00", "", "0"),
    ]
    variants = export.by("Variant SKU")
    assert variants["r-1"]["Handle"].startswith("r-1-")
    assert variants["can"]["Handle"] == variants["six"]["Handle"] and variants["can"]["Option2 Value"] == "Standard"
    assert (variants["P3"]["Title"], variants["P3"]["Status"]) == ("Pebble phone P3 - used", "active")
    assert export.causes("left out") == {
        **{name: {"Shopify holds 3 options"} for name in ("sofa1", "sofa2")},
        "unpriced": {"it has no price"},
        "dollars": {"its price is not in EUR"},
    }
    assert len(variants) == 7 and "3.33" not in export.path.read_text()


@pytest.mark.slow
def test_woocommerce_holds_four_options(shop, written):
    export = written(shop, "woocommerce")
    assert export.cells("SKU", Parent="D") == [("sofa1",), ("sofa2",)] and export.by("SKU")["D"]["Attribute 4 name"]
    columns = ("Type", "Categories", "Attribute 1 value(s)")
    assert export.cells(*columns, SKU="R 1") == [("variable", SHIRTS, "S, M, XL")]
    assert export.cells("SKU", "In stock?", "GTIN, UPC, EAN, or ISBN", Parent="R 1") == [
        ("S-S", "1", "4006381333931"),
        ("S-M", "1", ""),
        ("S-XL", "0", ""),
    ]


def test_a_familys_merchant_items_share_a_group(shop, written):
    items = written(shop, "merchant").by("title")
    shirts = [items[f"Reef shirt - {size}"] for size in ("S", "M", "XL")]
    family = shop.by_id("entities", "family_id", "master")["S-S"]
    assert [(item["item_group_id"], item["size"]) for item in shirts] == [(family, "S"), (family, "M"), (family, "XL")]
    assert (items["Garden hose"]["item_group_id"], shirts[0]["google_product_category"]) == ("", "")


@pytest.mark.parametrize(
    "what",
    ["shopify", *(pytest.param(name, marks=pytest.mark.slow) for name in ("woocommerce", "merchant", "catalog"))],
)
def test_a_warehouse_that_has_not_run_since_the_upgrade_exports(spark, tmp_path, written, what):
    unpack_archive(Path(__file__).parents[1] / "warehouse" / "format-1-corrected.tar.xz", tmp_path)
    shop = Shop(spark, tmp_path)
    export = written(shop, what)
    entities = {row["entity_id"] for row in rows_of(shop.warehouse, "entities")}
    assert len(export.rows) + len(export.causes("left out")) == len(entities) and export.rows
