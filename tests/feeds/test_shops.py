import json
from decimal import Decimal

SHOPIFY = """\
Handle,Title,Body (HTML),Vendor,Type,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,Variant Price,\
Variant Barcode,Image Src
tee,Tee,<p>Soft</p>,Acme,Shirts,Color,Red,Size,S,T,10.00,'036000291452,http://x/1.jpg
tee,,,,,,Red,,L,T,12.00,,
tee,,,,,,,,,,,,http://x/2.jpg
mug,Mug,,Bolt,Kitchen,Title,Default Title,,,,5.00,,
"""
WOOCOMMERCE = """\
ID,Type,SKU,Name,Description,Sale price,Regular price,Categories,Parent,Attribute 1 name,Attribute 1 value(s),\
Attribute 2 name,Attribute 2 value(s)
3,variation,tee-red,Tee - Red,,8,10,,tee,Color,Red,,
1,variable,tee,Tee,Soft,,,"Sale, Clothing > Tops\\, Tees",,Color,"Red, Blue",Material,Cotton
4,variation,,,,,11,,id:1,Color,Blue,,
5,grouped,set,Set,,,,Sale,,,,,
6,"simple, virtual",song,Song,,,2,Music,,,,,
"""


def test_a_shopify_variant_is_a_product_that_inherits_from_its_first_row(read):
    feed = read(SHOPIFY)
    assert feed["product_id"] == ["tee/Red/S", "tee/Red/L", "mug"]
    assert (feed.report.skipped, feed.report.rejected) == (1, 0)
    names = ("title", "description", "brand", "category", "price", "gtin", "parent_id", "image")
    assert [feed.products[1][name] for name in names] == [
        "Tee",
        "Soft",
        "Acme",
        "Shirts",
        12,
        None,
        "tee",
        "http://x/1.jpg",
    ]
    assert feed["fields"][1:] == [{"color": "Red", "size": "L", "variant_sku": "T"}, {}]


def test_shopifys_newer_headers_give_the_same_ids(read):
    newer = SHOPIFY.replace("Handle", "URL handle").replace("Variant ", "").replace("Body (HTML)", "Description")
    assert [read(newer)[name] for name in ("product_id", "price")] == [read(SHOPIFY)["product_id"], [10, 12, 5]]


def test_the_order_of_shopifys_columns_does_not_change_the_ids(read):
    mirrored = "".join(",".join(line.split(",")[::-1]) + "\n" for line in SHOPIFY.splitlines())
    assert read(mirrored).products == read(SHOPIFY).products


def test_a_woocommerce_variation_finds_its_parent_anywhere_by_sku_or_id(read):
    feed = read(WOOCOMMERCE)
    assert (feed["product_id"], feed["parent_id"], feed.report.skipped) == (["3", "4", "6"], ["1", "1", None], 2)
    assert (feed["title"], feed["price"]) == (["Tee - Red", "Tee", "Song"], [8, 11, 2])
    assert (feed["description"][0], feed["categories"][0]) == ("Soft", ["Clothing > Tops, Tees", "Sale"])
    assert (feed["fields"][1]["color"], feed["fields"][1]["material"]) == ("Blue", "Cotton")


def test_variants_in_json_are_products(read):
    variants = [{"id": 11, "title": "S", "price": "1.50"}, {"id": 12, "title": "L", "price": "2.50"}]
    feed = read(json.dumps({"products": [{"id": 1, "title": "Tee", "vendor": "Acme", "variants": variants}]}))
    assert [feed[name] for name in ("product_id", "parent_id", "title")] == [["11", "12"], ["1", "1"], ["Tee", "Tee"]]
    assert (feed["price"], feed["fields"][0]) == ([Decimal("1.5"), Decimal("2.5")], {"variant": "S"})
