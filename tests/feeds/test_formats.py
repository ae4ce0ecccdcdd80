import bz2
import csv
import gzip
import io
import json
import zipfile
from decimal import Decimal
from xml.sax.saxutils import escape

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from catint_spark.errors import UserError
from catint_spark.feeds.formats import delimited
from catint_spark.feeds.local import read_rows

HEADER = ["id", "title", "description", "price", "colour"]
ROWS = [
    ["007", "Café crème", "Dark roast, ground; très bon", "4.20", "brown"],
    ["8", '12" pipe', "Two\nlines", "1234.50", ""],
    ["A-9", "Men’s socks", "", "5", "grey"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def as_workbook(*sheets):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(file)
    return file.getvalue()


def as_parquet(table):
    file = io.BytesIO()
    parquet.write_table(table, file)
    return file.getvalue()


def as_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def as_xml(start, item, end, prefix="g:"):
    items = ("".join(f"<{prefix}{key}>{escape(cell)}</{prefix}{key}>" for key, cell in row.items()) for row in RECORDS)
    return start + "".join(f"<{item}>{cells}</{item}>" for cells in items) + end


GOOGLE = 'xmlns:g="http://base.google.com/ns/1.0"'
RSS = as_xml(f"<rss {GOOGLE}><channel><title>Shop</title>", "item", "</channel></rss>")
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAVED = {
    **{f"separator {mark!r}": as_csv(delimiter=mark) for mark in ";\t|"},
    **{name: as_csv().encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "CRLF": as_csv().replace("\n", "\r\n"),
    "CR": as_csv().replace("\n", "\r"),
    "no last line end": as_csv().rstrip(),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "backslashes": as_csv(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "title": "Price list, spring\n\n" + as_csv(),
    "separator hint": "sep=;\n" + as_csv(delimiter=";"),
    "empty rows and columns": as_csv(["", *row, ""] for row in [[""] * 5, HEADER, ROWS[0], [""] * 5, *ROWS[1:]]),
    "padded header": as_csv([[f" {name.upper()} " for name in HEADER], *ROWS]),
    "header again": as_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "empty last cells left out": as_csv([HEADER, ROWS[0], ROWS[1][:-1], ROWS[2]]),
    "gzip": gzip.compress(as_csv().encode()),
    "bzip2": bz2.compress(as_csv().encode()),
    "zip": as_zip({"a.csv": as_csv([HEADER, ROWS[0]]), "b.csv": as_csv([HEADER, *ROWS[1:]]), "README.txt": "Hello"}),
    "workbook": as_workbook([["Read me first"]], [["Price list"], [], HEADER, *ROWS]),
    "zipped workbook": as_zip({"feed.xlsx": as_workbook([HEADER, *ROWS])}),
    "JSON": json.dumps(RECORDS, indent=2),
    "JSON in an envelope": json.dumps({"meta": {"links": [{"rel": "next"}]}, "data": {"products": RECORDS}}),
    "JSON by id": json.dumps({record["id"]: record for record in RECORDS}),
    "JSON with NaN": json.dumps([{key: cell or float("nan") for key, cell in row.items()} for row in RECORDS]),
    "JSON Lines": LINES,
    "RSS": RSS,
    "gzipped RSS": gzip.compress(RSS.encode()),
    "Atom": as_xml(f'<feed xmlns="http://www.w3.org/2005/Atom" {GOOGLE}><title>Shop</title>', "entry", "</feed>"),
    "other XML": as_xml("<Katalog>", "Posten", "</Katalog>", prefix=""),
    "Parquet": as_parquet(pa.Table.from_pylist(RECORDS)),
    "gzipped Parquet": gzip.compress(as_parquet(pa.Table.from_pylist(RECORDS))),
}


def test_a_clean_file_gives_its_values(read):
    feed = read(as_csv())
    assert feed["product_id"] == ["007", "8", "A-9"]
    assert feed["title"] == ["Café crème", '12" pipe', "Men’s socks"]
    assert feed["description"] == ["Dark roast, ground; très bon", "Two lines", None]
    assert feed["price"] == [Decimal("4.2"), Decimal("1234.5"), 5]
    assert feed["fields"] == [{"colour": "brown"}, {}, {"colour": "grey"}]


@pytest.mark.parametrize("way", SAVED)
def test_saved_in_another_way_it_gives_the_same_products(read, way):
    feed = read(SAVED[way])
    assert feed.products == read(as_csv()).products
    assert not feed.rejects


def test_blocks_may_end_anywhere(read, monkeypatch):
    rows = [[f"p{n}", f'Pipe {n}"', "a,\n" * (n % 4), "1.50", "red"] for n in range(60)]
    text = as_csv([HEADER, *rows, ["bad", *"123456"]])
    whole = read(text)
    monkeypatch.setattr(delimited, "PART_BYTES", 53)
    assert read(text).products == whole.products
    assert [reject["row"] for reject in read(text).rejects] == [62]


def test_an_accent_far_down_a_file_still_shows_its_encoding(read):
    text = "id,title\n" + "".join(f"{n},{'plain ' * 50}\n" for n in range(5_000)) + "x,Crème brûlée\n"
    assert read(text.encode("cp1252"))["title"][-1] == "Crème brûlée"


def test_other_code_pages_are_found_or_can_be_set(read):
    assert read("id,title\n1,Молоко свежее\n2,Хлеб белый\n".encode("cp1251"))["title"][0] == "Молоко свежее"
    assert read("id,title\n1,Masło\n".encode("cp1250"), encoding="cp1250")["title"] == ["Masło"]
    assert read(b"id,title\n1,Caf\xe9\n", encoding="utf-8").report.problems == {"titles with unreadable characters": 1}


def test_a_folder_and_a_glob_are_one_feed_and_rejects_name_their_file(read, write, tmp_path):
    write(as_csv([HEADER, ROWS[0]]), "acme/a.csv")
    write(as_csv([HEADER, *ROWS[1:], ["x", "", "", "", ""]]), "acme/b.csv")
    write("junk", "acme/.a.csv.crc")
    for path in ("acme", "acme/*.csv"):
        feed = read(tmp_path / path, provider=None)
        assert feed.report.providers == {"acme": 3}
        assert [(reject["source"], reject["row"]) for reject in feed.rejects] == [(str(tmp_path / "acme/b.csv"), 4)]


def test_partitioned_parquet_keeps_its_folders_columns(read, tmp_path):
    table = pa.table({"provider": ["a", "b"], "id": [1, 2], "title": ["Tea", "Jam"]})
    parquet.write_to_dataset(table, tmp_path / "feed", ["provider"])
    assert read(tmp_path / "feed", provider=None).report.providers == {"a": 1, "b": 1}


def test_numbers_that_a_format_holds_as_numbers_are_never_ambiguous(read):
    record = {"id": 7.0, "title": "Fuel", "price": 1.234, "ean": 4006381333931.0}
    workbook, table = as_workbook([list(record), list(record.values())]), pa.Table.from_pylist([record])
    for content in (workbook, as_parquet(table), json.dumps([record])):
        [product] = read(content).products
        assert [product[name] for name in ("product_id", "price", "gtin")] == ["7", Decimal("1.234"), "4006381333931"]


def test_nested_json_is_flattened(read):
    record = {
        "sku": "a",
        "name": "Kettle",
        "brand": {"name": "Acme"},
        "price": {"amount": 20, "currency": "EUR"},
        "categories": [{"id": 1, "name": "Home"}, {"id": 2, "name": "Kitchen"}],
        "images": [{"src": "http://x/1.jpg"}, {"src": "http://x/2.jpg"}],
        "attributes": [{"name": "Power", "value": "2 kW"}],
    }
    [product] = read(json.dumps([record])).products
    names = ("brand", "price", "currency", "category", "image")
    assert [product[name] for name in names] == ["Acme", 20, "EUR", "Home > Kitchen", "http://x/1.jpg"]
    assert product["fields"]["power"] == "2 kW"


def test_googles_own_elements_win_and_shipping_is_not_the_price(read):
    item = (
        "<id>tag:shop,1</id><g:id>1</g:id><title>Tea</title><link href='http://x/tea'/><g:price>4.00 EUR</g:price>"
        "<g:shipping><g:country>DE</g:country><g:price>9.00 EUR</g:price></g:shipping>"
        "<g:product_type>Food &gt; Tea</g:product_type><g:product_type>Gifts &gt; Small</g:product_type>"
    )
    [product] = read(f'<feed xmlns="http://www.w3.org/2005/Atom" {GOOGLE}><entry>{item}</entry></feed>').products
    names = ("product_id", "price", "url", "categories")
    assert [product[name] for name in names] == ["1", 4, "http://x/tea", ["Food > Tea", "Gifts > Small"]]


def test_xml_never_loads_an_external_entity(read, write):
    private = write("private words", "private.txt")
    doctype = f'<!DOCTYPE rss [<!ENTITY file SYSTEM "{private.as_uri()}">]>'
    feed = read(f"{doctype}<rss><channel><item><id>1</id><title>Tea &file;</title></item></channel></rss>")
    assert feed["title"] == ["Tea &file;"]


def test_bad_rows_are_rejected_with_their_number_and_text(read):
    feed = read('id,title,price\n1,"Tea\ntin",2\n\n2,Jam,3,4\n3,,5\n4,Oil,\n5,Nuts\n6,Rice,1\n')
    assert feed["product_id"] == ["1", "4", "6"]
    assert [(reject["row"], reject["product_id"], reject["reason"]) for reject in feed.rejects] == [
        (4, "2", "the row has 4 cells, but the header has 3"),
        (5, "3", "the row has no title, description or other content"),
        (7, "5", "the row has 2 cells, but the header has 3"),
    ]
    assert json.loads(feed.rejects[0]["raw"]) == {"id": "2", "title": "Jam", "price": "3,4"}


def test_a_bad_json_line_is_rejected_alone(read):
    feed = read('{"id": 1, "title": "Tea"}\n{"id": 2,,}\n[3]\n{"id": 4, "title": "Jam"}\n')
    assert (feed["product_id"], [reject["row"] for reject in feed.rejects]) == (["1", "4"], [2, 3])


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


BROKEN = {
    "empty": ("", "the file is empty"),
    "blank": ("\n \n", "no rows"),
    "header only": ("id,title\n", "no rows below its header"),
    "cut within a row": ("id,title,price\n1,Tea,2\n2,Ja", "row 3: the file ends after 2 of this row's 3 cells"),
    "cut within quotes": ('id,title\n1,Tea\n2,"Ja', "row 3: a quote opens"),
    "quote never closed": ('id,title,price\n1,"Tea,2\n2,Jam,3\n', "row 2: a quote opens"),
    "quote closed by a later row": ('id,title,price\n1,"Tea,2\n2,Jam,3\n3,"Oil",4\n', "row 2: a quote opens"),
    "error page": ("<!DOCTYPE html>\n<html><body>503</body></html>", "row 1: it is an HTML page"),
    "unknown headers": ("Artikel,Preis,EAN\nTee,4,1\n", r"Found: Artikel, Preis, EAN.\n.*columns.title=Artikel"),
    "only numbers": ("a,b\n1,2\n", "no column holds the title"),
    "only changes": ("id,price\n1,2\n", "\n.*--partial"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(32)) * 9, "it is not text"),
    "cut gzip": (gzip.compress(as_csv().encode())[:-12], "cut off or broken"),
    "cut zip": (SAVED["zip"][:-30], "cut off or broken"),
    "cut workbook": (SAVED["workbook"][:-200], "cut off or broken"),
    "cut Parquet": (SAVED["Parquet"][:-20], "cut off or broken"),
    "cut JSON": (json.dumps(RECORDS)[:-20], "row 3: the JSON is cut off"),
    "cut JSON Lines": (LINES[:-20], "row 3: the file ends within a record"),
    "cut XML": (RSS[:-60], "row 3: the XML is cut off"),
    "huge cell": ("id,title\n1,Tea\n2," + "x" * 5_000_000 + "\n", "row 3: the cell under title is over the limit"),
    "deep JSON": (f"[{nested(40)}]", "nested more than 32"),
    "very deep JSON Lines": (f"{LINES}{nested(5_000)}\n", "row 4: it is nested more than 32"),
    "deep XML": (f"<a><item><id>1</id>{'<x>' * 40}{'</x>' * 40}</item></a>", "nested more than 32"),
    "packed too often": (gzip.compress(gzip.compress(gzip.compress(b"id,title"))), "packed more than 2"),
    "too many columns": ("," * 6_000 + "id,title\n", "5,000 columns"),
}


@pytest.mark.parametrize("way", BROKEN)
def test_a_broken_file_is_refused_with_file_row_and_cause(read, way):
    content, message = BROKEN[way]
    with pytest.raises(UserError, match=f"feed.csv.*{message}"):
        read(content)


def test_what_unpacks_too_far_is_refused(read):
    blank = b"\n" * 70_000_000
    for content in (gzip.compress(blank), as_zip({"feed.csv": blank})):
        with pytest.raises(UserError, match="unpacks to over 500 times its size"):
            read(content)


def test_a_missing_file_is_named(read, tmp_path):
    with pytest.raises(UserError, match=r"gone\.csv: there is no such file"):
        read(tmp_path / "gone.csv")


def test_any_table_can_be_read_as_numbered_rows(write):
    file = write("My corrections\nProvider;Product ID;Same\nacme;007;\n\nbolt;8;yes\n")
    assert list(read_rows(str(file))) == [
        (3, {"provider": "acme", "product_id": "007"}),
        (5, {"provider": "bolt", "product_id": "8", "same": "yes"}),
    ]


def test_sheets_with_the_same_headers_are_one_feed(read):
    workbook = as_workbook([HEADER, ROWS[0]], [["brand", "total"], ["Acme", 3]], [HEADER, *ROWS[1:], ["x"]])
    feed = read(workbook)
    assert sorted(feed["product_id"]) == ["007", "8", "A-9"]
    assert (feed.rejects[0]["source"].rpartition("/")[2], feed.rejects[0]["row"]) == ("feed.csv, sheet Sheet3", 4)
    assert read(workbook, sheet="Sheet1")["product_id"] == ["007"]


def test_repeated_product_types_are_paths_of_their_own(read):
    types = "<g:product_type>Shoes</g:product_type><g:product_type>Sale</g:product_type>"
    feed = read(f"<rss {GOOGLE}><channel><item><title>Boot</title>{types}</item></channel></rss>")
    assert feed["categories"] == [["Shoes", "Sale"]]
