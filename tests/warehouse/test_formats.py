"""What a release stored opens in every later one. An archive is never made again."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from catint_spark import Pipeline
from catint_spark.pipeline import draft
from tests.shop import Shop, rows_of, write_csv


@pytest.fixture(autouse=True, params=["untidied", pytest.param("tidied", marks=pytest.mark.slow)])
def weekly_tidying(request, monkeypatch):
    """The archives age, so the date would decide whether a run also vacuums every table, which takes minutes."""
    monkeypatch.setattr(draft, "TIDY_EVERY", timedelta(0) if request.param == "tidied" else timedelta.max)


def test_a_warehouse_of_format_1_opens_whole_and_its_models_answer(spark, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), tmp_path)
    pipeline = Pipeline(
        tmp_path / "warehouse", overrides={"attributes.events": tmp_path.joinpath("events.csv").as_posix()}, spark=spark
    )
    [run] = rows_of(pipeline.warehouse, "runs")
    assert run["format"] == 1
    for table, _ in run["versions"]:
        assert pipeline.table(table).count() == len(rows_of(pipeline.warehouse, table))
    title = next(row["title"] for row in rows_of(pipeline.warehouse, "products") if row["product_id"] == "M0368")

    entities = rows_of(pipeline.warehouse, "entities")

    summary = pipeline.run(feeds=write_csv(tmp_path / "newcomer.csv", [{"id": "1", "title": title}]))

    assert "this release" in summary.stages["categorize"].reason
    now = {(row["provider"], row["product_id"]): row["entity_id"] for row in rows_of(pipeline.warehouse, "entities")}
    assert now["newcomer", "1"] == now["master", "M0368"]
    assert sum(now[row["provider"], row["product_id"]] == row["entity_id"] for row in entities) > 0.95 * len(entities)
    assert [each.run_id for each in pipeline.history()] == [2, 1]


def test_a_warehouse_of_format_1_keeps_its_history_ids_and_corrections(spark, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1-corrected.tar.xz"), tmp_path)
    shop = Shop(spark, tmp_path)
    entities, changes = shop.by_id("entities", "entity_id"), shop.rows("changes")
    files = (tmp_path / "master.csv", [tmp_path / "acme.csv", tmp_path / "bolt.csv"])

    summary = shop.pipeline.run(*files, stages="match,categorize,attributes", corrections=tmp_path / "fixes.csv")

    assert (summary.held, summary.notes, summary.stages["corrections"].facts["as before"]) == ([], [], 3)
    assert not summary.changes.keys() & {"added", "edited", "offer", "retired"}
    assert shop.by_id("entities", "entity_id") == entities
    assert entities["p1"] != shop.by_id("entities", "entity_id", "bolt")["p1"]
    assert shop.by_id("categories", "category")["p2"] == "Home > Toasters"
    assert shop.by_id("attributes", "value")["p3"] == "mauve"
    assert all(row in shop.rows("changes") for row in changes[:5])
    assert [run.run_id for run in shop.pipeline.history()] == [3, 2, 1]


def test_a_warehouse_of_format_2_gains_the_offers_details_and_reports_only_its_new_families(spark, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-2.tar.xz"), tmp_path)
    shop, names = Shop(spark, tmp_path), ["condition", "regular_price", "sale_price", "unit_price", "availability"]
    expected = {
        "a1": ["used", 349, None, None, "in_stock"],
        "a2": ["new", 5, 4, 16, "out_of_stock"],
        "b1": ["new", 1299, 699, None, None],
        "tee/S": [None, 10, 8, None, "out_of_stock"],
        "tee/M": [None, 10, None, None, "in_stock"],
        "tee/L": [None, 10, None, None, "in_stock"],
        "2": [None, 20, 15, None, None],
    }

    def details(rows):
        return {row["product_id"]: [row[name] for name in names] for row in rows}

    def golden(product_id):
        entity_id = next(row["entity_id"] for row in shop.rows("entities") if row["product_id"] == product_id)
        return next(row for row in shop.rows("golden") if row["entity_id"] == entity_id)

    assert details(shop.pipeline.table("products").collect()) == expected
    stored = shop.pipeline.table("golden").where("price = 349").first()
    assert (stored.condition, stored.availability) == ("used", "in_stock")

    first = shop.pipeline.run(feeds=[tmp_path / "acme.csv"], stages="match", corrections=tmp_path / "fixes.csv")
    assert details(shop.rows("products")) == expected
    assert [golden("a1")[name] for name in ("price", "condition", "min_price")] == [699, "new", 699]

    later = shop.pipeline.run(feeds=[tmp_path / f"{name}.csv" for name in ("tees", "woo", "bolt")], stages="match")
    assert first.changes == {"family": 2}  # two of the three tees join the third's family
    assert (first.held, later.changes, later.held, shop.rows("prices")) == ([], {}, [], [])
    assert details(shop.rows("products")) == expected
    assert golden("tee/M")["images"] == ["https://shop.example/2.jpg", "https://shop.example/3.jpg"]

    shop.pipeline.rollback(1)
    assert details(shop.rows("products")) == expected | {"a1": ["used", 359, None, None, "in_stock"]}
    assert [(row["product_id"], row["before"], row["after"]) for row in shop.rows("prices")] == [("a1", 349, 359)]
    assert [row["product_id"] for row in shop.rows("changes") if row["run_id"] == 5] == ["a1"]
