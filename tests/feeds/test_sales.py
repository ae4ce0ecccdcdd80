"""Which price counts, and which products are published."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from catint_spark.feeds.values.dates import moment


@pytest.mark.parametrize(
    ("headers", "cells", "price"),
    [
        ("price,special_price", "20,15", 15),
        ("price,special_price", "20,0.00", 20),
        ("price,special_price", "20,25", 20),
        ("price,special_price", "20,none", 20),
        ("price,special_price", "20,9-12", None),
        ("Preis,Aktionspreis", "20,15", 15),
        ("unit_price,sale_price", "10,15", 15),
        ("selling_price,list_price", "0,15", 15),
        ("sale_price,colour", "0,red", None),
        ("price,colour", "0,red", 0),
        ("price,sale_price,sale_start,sale_end", "20,15,2001-01-01,2001-01-31", 20),
        ("price,sale_price,sale_start,sale_end", "20,15,2201-01-01,", 20),
        ("price,sale_price,sale_start,sale_end", "20,15,1.1.2001,31.12.2201", 15),
        ("price,sale_price,sale_start,sale_end", "20,15,0000-00-00 00:00:00,NULL", 15),
        ("price,sale_price,sale_start,sale_end", "20,15,1/2/01,3/4/01", 20),
        ("price,sale_price,sale_start,sale_end", "20,15,,soon", None),
        ("price,sale_price,sale_start,sale_end", "20,,,soon", 20),
        ("price,sale_price,sale_price_effective_date", "20,15,2001-01-01T00:00-0800/2201-01-01T00:00-0800", 15),
        ("price,sale_price,sale_price_effective_date", "20,15,2001-01-01T00:00Z/2002-01-01T00:00Z", 20),
        ("price,colour", '"1,25E+01",red', Decimal("12.5")),
        ("price,colour", "1.234E0,red", Decimal("1.234")),
        ("price,colour", "￥２，４００,red", 2400),
        ("price,colour", "٤٥,red", 45),
    ],
)
def test_the_price_is_what_a_buyer_pays_now(read, headers, cells, price):
    assert read(f"id,title,{headers}\n1,Tea,{cells}\n")["price"] == [price]


def test_a_named_price_column_is_the_only_one(read):
    assert read("id,title,price,sale_price\n1,Tea,20,15\n", columns={"price": "price"})["price"] == [20]


def test_the_report_says_when_the_next_sale_begins_or_ends(read):
    top = "id,title,price,sale_price,sale_start,sale_end\n1,Tea,9,8,2001-01-01,"
    assert read(top + "2002-01-01\n").report.valid_until is None
    assert read(top + "9999-12-31\n").report.valid_until is None
    assert read(top + "2201-03-31\n").report.valid_until == "2201-04-01T00:00:00+00:00"
    assert (
        read(top + "2201-03-31\n2,Jam,9,8,2200-05-01T09:00+02:00,\n").report.valid_until == "2200-05-01T07:00:00+00:00"
    )


def test_an_unclear_date_is_settled_by_its_column_or_a_setting_and_else_gives_no_price(read, monkeypatch):
    class Today(datetime):
        @classmethod
        def now(cls, zone):
            return datetime(2030, 4, 15, tzinfo=zone)

    monkeypatch.setattr("catint_spark.feeds.feed.datetime", Today)
    text = "id,title,price,special_price,special_to_date\n1,Tea,9,8,3/6/30\n"
    unclear = read(text)
    assert (unclear["price"], unclear.report.problems) == ([None], {"sales with unclear dates": 1})
    assert "providers.shop.day_first" in unclear.report.notes[0]
    assert [read(text, day_first=first)["price"] for first in (True, False)] == [[8], [9]]
    assert [read(f"{text}2,Jam,5,,{date}\n")["price"][0] for date in ("25/6/30", "6/25/30")] == [8, 9]


def test_a_sale_lasts_through_its_last_day():
    midnight = datetime(2030, 2, 1, tzinfo=UTC).timestamp()
    assert {
        moment(text, True, False) for text in ("2030-01-31", "31.01.2030", "Jan 31, 2030", "20300131", "47514")
    } == {midnight}
    assert moment("2030-02-01", False, True) == midnight


def test_number_cells_say_nothing_about_the_text_beside_them(read, workbook):
    def prices(*cells, **own):
        rows = [["id", "title", "price"], *([at, "Tea", cell] for at, cell in enumerate(cells))]
        records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
        found = read(workbook(Sheet=rows), "a.xlsx", **own)["price"]
        assert read(json.dumps(records), "a.json", **own)["price"] == found
        return found

    assert prices(2.125, "4,50", "2.100") == [Decimal("2.125"), Decimal("4.5"), 2100]
    assert prices(2.125, "2.100") == [Decimal("2.125"), None]
    assert prices(2.125, "2.100", decimal=",") == [Decimal("2.125"), 2100]


@pytest.mark.parametrize(
    ("headers", "rows", "published"),
    [
        ("status", ["Active", "Draft", "INACTIVE", "on its way"], [True, False, False, None]),
        ("Product status", ["archived", "publish"], [False, True]),
        ("published,status", ["TRUE,draft", "FALSE,active", "TRUE,", ",active"], [False, False, True, True]),
        ("published,is_active", ["1,0", "1,1"], [False, True]),
        ("action,status", ["update,disabled"], [False]),
        ("Product Visible?,Archived", ["Y,no", "N,no", "Y,yes"], [True, False, False]),
        ("status", ["1", "0"], [True, False]),
        ("status", ["0", "1", "7"], [None, None, None]),
        ("published", ["'-1", "private"], [False, False]),
    ],
)
def test_a_product_is_unpublished_if_any_column_says_so(read, headers, rows, published):
    text = "".join(f"{at},Tea,{row}\n" for at, row in enumerate(rows))
    assert read(f"id,title,{headers}\n{text}")["published"] == published


def test_a_list_of_changes_can_withdraw_and_delete_by_status(read):
    feed = read("id,status\n1,draft\n2,deleted\n", partial=True)
    assert feed.columns("published", "deleted") == [(False, False), (None, True)]
    assert "published" in feed.report.columns
