"""One shop's prices over several nights: the log, the alerts, the answers to them, and a rollback."""

from decimal import Decimal

import pytest
from openpyxl import load_workbook

from catint_spark.export.exports import export_review
from tests.shop import Shop, offers, write_csv


def feed(**prices):
    rows = [row | {"price": prices.get(row["id"], "14.90"), "currency": "EUR"} for row in offers(12)]
    return {"acme": [row for row in rows if row["price"] is not None]}


def alerts(shop):
    return {row["product_id"]: (float(row["before"]), float(row["after"])) for row in shop.rows("price_alerts")}


def logged(shop, run_id):
    return {row["product_id"]: (row["before"], row["after"]) for row in shop.rows("prices") if row["run_id"] == run_id}


def golden_price(shop, product_id):
    entity_id = shop.by_id("entities", "entity_id")[product_id]
    [record] = [row for row in shop.rows("golden") if row["entity_id"] == entity_id]
    assert record["price"] == record["min_price"] == record["max_price"] == record["regular_price"]
    return record["price"]


@pytest.mark.slow
def test_a_jump_waits_until_that_very_price_is_confirmed_or_mended(spark, tmp_path):
    shop, usual = Shop(spark, tmp_path), Decimal("14.90")
    shop.night(feed(p11=None), "match")
    assert shop.rows("prices") == shop.rows("price_alerts") == []

    jumps = {"p0": "1490", "p1": "0.149", "p2": "4.50", "p3": "1490", "p4": ""}
    summary = shop.night(feed(**jumps), "match")
    assert alerts(shop) == {"p0": (14.9, 1490), "p1": (14.9, 0.149), "p3": (14.9, 1490)}
    assert "3 offers' prices have jumped" in summary.notes[0]
    assert logged(shop, 2) == {
        **{key: (usual, Decimal(price) if price else None) for key, price in jumps.items()},
        "p11": (None, usual),
    }
    [change] = [row for row in shop.rows("changes") if (row["run_id"], row["product_id"]) == (2, "p0")]
    assert [change[name] for name in ("change", "attribute", "before", "after")] == [
        "offer",
        "price",
        "14.90",
        "1490.00",
    ]
    assert (golden_price(shop, "p0"), golden_price(shop, "p2")) == (None, Decimal("4.5"))

    export_review(shop.pipeline, tmp_path / "review.xlsx")
    workbook = load_workbook(tmp_path / "review.xlsx")
    headers, *rows = workbook["Questions"].iter_rows()
    asked = [dict(zip((cell.value for cell in headers), row, strict=True)) for row in rows[:3]]
    assert [cells["question"].value for cells in asked] == ["price"] * 3
    assert asked[0]["details"].value == "14.90 EUR before, 1,490.00 EUR now"
    for cells, answer in zip(asked, ("yes", "no", "yes"), strict=True):
        cells["answer"].value = answer
    workbook.save(tmp_path / "review.xlsx")

    # p3 has jumped on before its answer came, and p4 comes back from having no price.
    shop.night(feed(**jumps | {"p3": "149000", "p4": "149"}), "match", corrections=tmp_path / "review.xlsx")
    assert alerts(shop) == {"p1": (14.9, 0.149), "p3": (1490, 149000), "p4": (14.9, 149)}
    assert golden_price(shop, "p0") == 1490

    taken_back = [{"provider": "acme", "product_id": "p0", "price": "1.490,00", "answer": "withdraw"}]
    mended = jumps | {"p1": "15.90", "p3": None, "p4": "150"}
    shop.night(feed(**mended), "match", corrections=write_csv(tmp_path / "answers.csv", taken_back))
    assert alerts(shop) == {"p0": (14.9, 1490), "p4": (14.9, 150)}
    assert (golden_price(shop, "p0"), golden_price(shop, "p1")) == (None, Decimal("15.9"))

    shop.pipeline.rollback(2)
    assert alerts(shop) == {"p0": (14.9, 1490), "p1": (14.9, 0.149)}
    assert golden_price(shop, "p3") == 1490
    assert logged(shop, 5) == {"p1": (Decimal("15.9"), Decimal("0.149")), "p3": (None, 1490), "p4": (150, None)}


def test_a_feed_that_is_forced_in_with_all_its_prices_moved_raises_no_alert(spark, tmp_path):
    shop = Shop(spark, tmp_path)
    shop.night({"acme": offers(6, price="1490")})
    shop.night({"acme": offers(6, price="14.90")}, force=["acme"])
    assert (alerts(shop), len(shop.rows("prices"))) == ({}, 6)


def test_a_list_of_changes_keeps_the_prices_of_an_offer_in_agreement(spark, tmp_path):
    shop = Shop(spark, tmp_path)
    whole = {"title": "Tea 250 g", "price": "10", "sale_price": "8", "stock": "3", "condition": "new"}
    shop.night({"acme": [{"id": key} | whole for key in "abcd"]})
    changes = [{"price": "12"}, {"sale_price": "5"}, {"stock": "0"}, {"title": "Tea 1 kg"}]
    shop.night({"acme": [{"id": key} | cells for key, cells in zip("abcd", changes, strict=True)]}, partial=True)
    names = ("price", "regular_price", "sale_price", "unit_price", "availability", "condition")
    assert {row["product_id"]: [row[name] for name in names] for row in shop.rows("products")} == {
        "a": [12, 12, None, 48, "in_stock", "new"],
        "b": [5, 10, 5, 20, "in_stock", "new"],
        "c": [8, 10, 8, 32, "out_of_stock", "new"],
        "d": [8, 10, 8, 8, "in_stock", "new"],
    }
