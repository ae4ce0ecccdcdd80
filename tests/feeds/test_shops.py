import json
from decimal import Decimal

import pytest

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


@pytest.mark.parametrize("header", ["Barcodes", "Variant Barcodes"])
def test_a_shopify_variant_has_only_its_own_codes_and_its_products_status(read, header):
    feed = read(
        f"URL handle,Title,Published,Status,Option1 name,Option1 value,Price,{header},Google Shopping / MPN\n"
        "cup,Cup,TRUE,draft,Size,S,4,upc:036000291452; ean:4006381333931,C-S\ncup,,,,,L,5,,\n"
        "jug,Jug,TRUE,active,Size,S,9,,\n"
    )
    assert feed.columns("gtin", "mpn", "published") == [
        ("036000291452", "C-S", False),
        (None, None, False),
        (None, None, True),
    ]


def test_variants_in_json_do_not_share_a_barcode(read):
    product = {"id": 1, "title": "Tee", "ean": "4006381333931", "variants": [{"id": 11}, {"id": 12}]}
    assert read(json.dumps([product]))["gtin"] == [None, None]


def test_woocommerce_publishes_only_a_1_under_a_published_parent(read):
    feed = read(
        "ID,Type,Name,Published,Regular price,Parent\n1,variable,Tee,0,,\n2,variation,Tee S,1,5,id:1\n"
        "3,simple,Cup,'-1,5,\n4,simple,Jug,2,5,\n5,simple,Pot,1,5,\n"
    )
    assert feed["published"] == [False, False, False, True]


def test_woocommerces_escapes_are_undone(read):
    feed = read(
        "ID,Type,Name,Description,Regular price,Categories,Attribute 1 name,Attribute 1 value(s)\n"
        '1,simple,\'-20° bag,Warm\\nSee C:\\\\new,5,Bags,Volume,"2\\,5 l"\n'
    )
    assert feed.columns("title", "description") == [("-20° bag", "Warm See C:\\new")]
    assert feed["fields"][0]["volume"] == "2,5 l"


@pytest.mark.parametrize(
    "headers",
    [
        "Typ;Artikelnummer;Name;Datum, an dem Angebotspreis endet;Angebotspreis;Regulärer Preis;Kategorien;"
        "Übergeordnetes Produkt;Attribut 1 Name;Attribut 1 Wert(e)",
        "Tipo;SKU;Nombre;Día en que termina el precio rebajado;Precio rebajado;Precio normal;Categorías;Superior;"
        "Nombre del atributo 1;Valor(es) del atributo 1",
        "Type;SKU;Naam;Einddatum actieprijs;Actieprijs;Reguliere prijs;Categorieën;Hoofd;Naam eigenschap 1;"
        "Waarde eigenschap 1",
    ],
)
def test_woocommerce_in_other_languages(read, headers):
    text = f"{headers}\nvariable;T;Tee;;;;A > B;;Size;S, L\nvariation;TS;;2001-01-01;4,5;6,5;;T;Size;S\n"
    feed = read(text)
    assert feed.columns("product_id", "title", "category", "price", "parent_id") == [("TS", "Tee", "A > B", 6.5, "T")]
    assert feed["fields"][0]["size"] == "S"
    assert read(text, columns={"price": headers.split(";")[4]})["price"] == [4.5]


def test_a_full_woocommerce_export_is_read_in_any_language(read):
    headers = [f"sarake {chr(97 + at // 26)}{chr(97 + at % 26)}" for at in range(39)]
    headers[0], headers[18:22] = "ID", [f"{name} (cm)" for name in headers[18:22]]
    headers += [f"piirre 1 {part}" for part in "abcd"]
    parent = {0: "1", 1: "variable", 2: "T", 3: "Paita", 4: "1", 6: "visible", 26: "Vaatteet"}
    child = {0: "2", 1: "variation", 4: "1", 6: "visible", 24: "4", 25: "6", 32: "T", 39: "Koko", 40: "S"}
    lines = [headers, *([row.get(at, "") for at in range(len(headers))] for row in (parent, child))]
    feed = read("".join(",".join(line) + "\n" for line in lines))
    assert feed.columns("product_id", "title", "category", "price", "parent_id") == [("2", "Paita", "Vaatteet", 4, "1")]
    assert feed["fields"][0]["koko"] == "S"
