from decimal import Decimal

import pytest

from catint_spark import UserError
from tests.shop import offers, versions, write_csv


def test_a_whole_feed_adds_edits_and_retires(shop):
    rows = offers(30, start=1)
    rows[0]["title"], rows[1]["price"], rows[2]["stock"] = "Jug kettle", "99.00", "4"
    rows[3] = {"id": "p4"}  # rejected tonight

    summary = shop.night({"acme": rows})

    changes = {row["product_id"]: row["change"] for row in shop.rows("changes") if row["run_id"] == 2}
    assert changes == {"p0": "retired", "p1": "edited", "p2": "offer", "p3": "offer", "p30": "added"}
    titles = shop.by_id("products", "title")
    assert (len(titles), titles["p1"], titles["p4"]) == (30, "Jug kettle", "Kettle model K400")
    assert len(shop.by_id("products", "title", "bolt")) == 3
    assert summary.products == 33
    assert [(row["product_id"], row["row"]) for row in shop.rows("rejects")] == [("p4", 5)]

    before = versions(shop.warehouse)
    shop.night({"acme": rows[::-1][:26] + rows[:4][::-1]}, dry_run=True)
    assert versions(shop.warehouse) == before
    shop.night({"acme": rows})
    assert versions(shop.warehouse) == before | {"runs": before["runs"] + 1}


def test_a_partial_feed_keeps_what_it_leaves_out(shop):
    changes = [{"id": "p1", "price": "5.00"}, {"id": "p2", "deleted": "yes"}, {"id": "ghost", "price": "1.00"}]

    summary = shop.night({"acme": changes}, partial=True)

    products = {row["product_id"]: row for row in shop.rows("products") if row["provider"] == "acme"}
    assert len(products) == 29
    assert (products["p1"]["price"], products["p1"]["title"]) == (Decimal(5), "Kettle model K100")
    assert summary.changes == {"offer": 1, "retired": 1}
    assert [row["product_id"] for row in shop.rows("rejects")] == ["ghost"]
    assert (summary.feeds[0].products, summary.feeds[0].rejected) == (2, 1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (offers(20), "10 of its 30 ids have vanished"),
        (offers(30, brand=""), "brand has become empty"),
        ([row | {"price": row["price"].replace(".", "")} for row in offers(30)], "prices have moved tenfold"),
        ([], "no rows"),
    ],
)
def test_a_damaged_feed_is_held_and_the_others_go_in(shop, rows, cause):
    before = shop.by_id("products", "content_hash")

    summary = shop.night({"acme": rows, "bolt": offers(4)})

    (held,) = summary.held
    assert cause in held.cause
    assert held.age_days is not None
    assert shop.by_id("products", "content_hash") == before
    assert summary.changes == {"added": 1}


def test_force_lets_a_feed_in_and_retire_removes_a_provider(shop):
    summary = shop.night({"acme": offers(5)}, force=["acme"], retire=["bolt"])
    assert (summary.held, summary.changes, len(shop.rows("products"))) == ([], {"retired": 28}, 5)


def test_a_dated_file_name_does_not_add_a_provider(shop):
    before = versions(shop.warehouse)
    with pytest.raises(UserError, match="--feed acme="):
        shop.pipeline.run(feeds=write_csv(shop.folder / "acme_0302.csv", offers(30)))
    assert versions(shop.warehouse) == before


def test_dataframes_are_feeds_and_a_name_stays_text(spark, shop):
    name = "o'brien`s; --"
    shop.pipeline.run(feeds={name: spark.createDataFrame([(7, "Teapot")], "id int, title string")}, stages=[])
    assert shop.by_id("products", "title", name) == {"7": "Teapot"}


def test_a_folder_at_a_uri_may_hold_any_file_names(shop, tmp_path):
    (tmp_path / "cord").mkdir()
    (tmp_path / "cord" / "README.md").write_text("Our feeds.")
    write_csv(tmp_path / "cord" / "spring feed [1].csv", offers(2))
    assert shop.pipeline.run(feeds={"cord": (tmp_path / "cord").as_uri()}, stages=[]).changes == {"added": 2}
