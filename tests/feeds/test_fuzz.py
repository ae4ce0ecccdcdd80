"""Damaged files give products or a UserError, never a crash. CATINT_FUZZ_ROUNDS makes the run longer."""

import csv
import io
import json
import os
import random
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from catint_spark.errors import UserError
from catint_spark.feeds.values.dates import bounds, in_effect
from catint_spark.feeds.values.gtins import parse_gtins
from catint_spark.feeds.values.paths import parse_paths
from catint_spark.feeds.values.prices import parse_prices
from catint_spark.feeds.values.text import plain_text

ROUNDS = int(os.environ.get("CATINT_FUZZ_ROUNDS", "40"))
PIECES = [
    *"\"',;\t|\n\r\\<>&[]{}:./- 0179\0$€é\ufeff٣",
    *("&amp;", "&#0;", "&#xD800;", "\\ud800", "<p>", "null", "1e999", "EUR", "->", "id", "title", "9" * 20, "#fault"),
]
PRODUCT = {"@type": "Product", "sku": "1", "name": "Tea", "offers": [{"price": 1.5}], "hasVariant": [{"sku": "2"}]}
SEEDS = {
    "a.csv": 'id,title,price,ean,category\n1,"Tea, green","1.234,50 €",4006381333931,A > B\n'
    "1,<b>Jam</b>,£2,,\"['C']\"\n",
    "shopify.csv": "Handle,Title,Option1 Name,Option1 Value,Variant Price\nt,Tee,Size,S,1\nt,,,L,2\nt,,,,\n",
    "woo.csv": "ID,Type,Name,Regular price,Categories,Parent,Attribute 1 name,Attribute 1 value(s)\n"
    "1,variable,Tee,,A > B,,Size,S\n2,variation,,3,,id:1,Size,S\n",
    "magento.csv": "sku,store_view_code,name,categories,price,special_price,special_price_to_date,"
    'additional_attributes,configurable_variations\na,,Tea,"R/A,R",2,1,1/2/30,"b=1,ean=0306406152",\n'
    'p,,Teas,,,,,,"sku=a,c=2"\na,de,Tee,,,,,,\n',
    "amazon.txt": "SKU\tItem Name\tId\tType\tParent\n"
    "item_sku\titem_name\texternal_product_id\texternal_product_id_type\tparent_sku\nP\tT\t\t\t\nA\tT\t04252614\tUPC\tP\n",
    "bmecat.xml": "<BMECAT><ARTICLE><SUPPLIER_AID>1</SUPPLIER_AID><ARTICLE_DETAILS><DESCRIPTION_SHORT>Tea"
    "</DESCRIPTION_SHORT></ARTICLE_DETAILS><ARTICLE_PRICE_DETAILS><ARTICLE_PRICE><PRICE_AMOUNT>1.50000000000000"
    "</PRICE_AMOUNT></ARTICLE_PRICE></ARTICLE_PRICE_DETAILS></ARTICLE></BMECAT>",
    "yml.xml": '<yml_catalog><categories><category id="1" parentId="1">Drinks and such</category></categories>'
    '<offer id="1"><name>Tea</name><categoryId>1</categoryId><param name="Size">Large</param></offer></yml_catalog>',
    "a.json": json.dumps({"items": [{"id": 1, "name": "Tea", "price": {"amount": 1.5}, "variants": [{"id": 2}]}]}),
    "a.jsonl": '{"id": 1, "title": "Tea", "tags": [{"name": "a", "value": 2}]}\n{"id": 2, "title": ["x", "y"]}\n',
    "a.xml": '<a><item id="1"><title>Tea</title><price currency="EUR">2</price>'
    "<images><image>x</image></images></item></a>",
    "a.html": '<!-- saved from url=(0009)http://a/ --><link rel="canonical" href="//a/b">'
    '<p itemscope itemprop="a">x</p>'
    f'<script type="application/ld+json">{json.dumps(PRODUCT)}</script>',
}


def damaged(rng, text):
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.choice([0, 0, 1, 3, 20]) :]
    return text[: rng.choice([None, None, None, rng.randrange(len(text) + 1)])]


@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_file_is_read_or_refused(read, name):
    rng, loaded = random.Random(name), 0
    for _ in range(ROUNDS):
        try:
            feed = read(damaged(rng, SEEDS[name]), name)
        except UserError:
            continue
        loaded += 1
        assert len(set(feed["product_id"]) - {None}) == feed.report.products
        assert len(feed.rejects) == feed.report.rejected
    assert loaded


def test_any_cells_that_the_csv_module_writes_come_back(read):
    rng = random.Random(4)
    for separator in rng.choices(",;\t|", k=ROUNDS):
        links = ["x" + "".join(rng.choices(['"', ",", ";", "\t", "|", "\n", "a", "\\"], k=6)) + "x" for _ in range(5)]
        text = io.StringIO()
        rows = [[n, link, "Tea"] for n, link in enumerate(links)]
        csv.writer(text, delimiter=separator).writerows([["id", "url", "title"], *rows])
        assert read(text.getvalue())["url"] == links


def test_the_value_parsers_take_any_text():
    rng = random.Random(5)
    cells = pa.array(["".join(rng.choices(PIECES, k=rng.randint(1, 6))) for _ in range(ROUNDS * 100)])
    for mark in (".", ",", None):
        assert all(amount >= 0 for amount in parse_prices(cells, mark).amounts.drop_null().to_pylist())
    assert all(code.isdigit() for code in parse_gtins(cells).drop_null().to_pylist())
    assert all(
        text == text.strip(" ") and "\n" not in text
        for text in plain_text(pa.array([f"a{c}a" for c in cells])).to_pylist()
    )
    assert all(len(code) in (8, 12, 13, 14) for code in parse_gtins(cells, True).drop_null().to_pylist())
    dates = pa.array([damaged(rng, "2030-01-02T03:04+05:00/2031-01-02") for _ in range(ROUNDS * 10)])
    assert in_effect(bounds("sale_period", dates), datetime(2030, 6, 1, tzinfo=UTC), None).null_count < len(dates)
    for separator in (">", "/", "|", ""):
        assert all(path == path.strip() for path in parse_paths(cells, separator)[1].flatten().to_pylist())
