"""Later runs on the demo's warehouse."""

import csv

import pytest

from catint_spark.match.golden.records import golden_records
from catint_spark.schema import KEY
from catint_spark.settings.match import MatchSettings
from tests.shop import RESULTS, Shop, assert_same_tables, offers, rows_of, versions, write_csv


def committed(warehouse, before):
    return {table for table, version in versions(warehouse).items() if version != before.get(table)}


def column(warehouse, table, name):
    return {(row["provider"], row["product_id"]): row[name] for row in rows_of(warehouse, table)}


def dealbarn(demo):
    with demo.feeds[2].open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def assert_golden_is_whole(pipeline):
    """A night rebuilds only some records, and must end where rebuilding all of them would."""
    products, entities, categories = map(pipeline.table, ["products", "entities", "categories"])
    whole = golden_records(products.join(entities, KEY), categories, MatchSettings(), 1_000)
    stored, rebuilt = ({row.entity_id: row for row in rows.collect()} for rows in (pipeline.table("golden"), whole))
    assert stored == rebuilt


def test_unchanged_input_commits_only_the_run(demo, demo_copy):
    before = versions(demo_copy.warehouse)
    summary = demo_copy.run(demo.master, demo.feeds)
    assert committed(demo_copy.warehouse, before) == {"runs"}
    assert {stage.action for stage in summary.stages.values()} == {"unchanged"}


def test_a_price_refreshes_products_and_golden_alone(demo, demo_copy, tmp_path):
    before, product_id = versions(demo_copy.warehouse), dealbarn(demo)[0]["id"]
    price = column(demo_copy.warehouse, "products", "price")["dealbarn", product_id] + 1

    demo_copy.run(
        feeds={"dealbarn": write_csv(tmp_path / "prices.csv", [{"id": product_id, "price": f"{price:.2f}"}])},
        partial=True,
    )

    assert committed(demo_copy.warehouse, before) - {"rejects"} == {"products", "prices", "golden", "changes", "runs"}
    assert column(demo_copy.warehouse, "products", "price")["dealbarn", product_id] == price
    assert_golden_is_whole(demo_copy)


def test_a_night_touches_only_its_changes_and_can_be_rolled_back(demo, demo_pipeline, demo_copy, tmp_path):
    warehouse, (gone, *rows) = demo_copy.warehouse, dealbarn(demo)
    categories, entities = column(warehouse, "categories", "category"), column(warehouse, "entities", "entity_id")
    offered = {product.number for (provider, _), product in demo.truth.items() if provider == "dealbarn"}
    twin = next(key for key, p in demo.truth.items() if key[0] == "master" and p.code and p.number not in offered)
    rows.append({"id": "new", "title": column(warehouse, "products", "title")[twin].lower(), "price": ""})

    summary = demo_copy.run(feeds=write_csv(tmp_path / "dealbarn.csv", rows))

    assert not any(stage.action == "refitted" for stage in summary.stages.values())
    del categories["dealbarn", gone["id"]], entities["dealbarn", gone["id"]]
    assert column(warehouse, "categories", "category") == categories | {
        ("dealbarn", "new"): demo.truth[twin].kind.category
    }
    assert column(warehouse, "entities", "entity_id") == entities | {("dealbarn", "new"): entities[twin]}
    assert_golden_is_whole(demo_copy)

    undone = demo_copy.rollback(1)

    assert (undone.run_id, undone.changes["added"], undone.changes["retired"]) == (3, 1, 1)
    assert_same_tables(warehouse, demo_pipeline.warehouse, RESULTS)


def test_a_stage_that_was_left_out_catches_up_and_keeps_its_ids(demo, demo_copy, tmp_path):
    warehouse, rows = demo_copy.warehouse, dealbarn(demo)
    entities = column(warehouse, "entities", "entity_id")
    demo_copy.run(
        feeds=write_csv(tmp_path / "dealbarn.csv", [*rows, {"id": "new", "title": "Garden gnome"}]), stages=[]
    )

    assert demo_copy.run(stages="match").stages["match"].action == "refitted"

    now = column(warehouse, "entities", "entity_id")
    assert now.pop(("dealbarn", "new")).endswith("-3")
    assert sum(now[key] != entities[key] for key in entities) <= 0.01 * len(entities)


@pytest.mark.slow
def test_an_edit_merges_and_a_product_that_comes_back_has_its_id(spark, tmp_path):
    shop, others = Shop(spark, tmp_path), offers(30)
    lamp, fan = {"id": "lamp", "title": "Lumo desk lamp LX-200"}, {"id": "fan", "title": "Breeza tower fan TF-9000"}
    shop.night({"acme": [*others, lamp, fan], "bolt": [{"id": "b", "title": "Garden lamp"}]}, "match")
    first, plain = shop.by_id("entities", "entity_id"), shop.by_id("entities", "entity_id", "bolt")["b"]

    shop.night({"acme": [*others, lamp], "bolt": [lamp | {"id": "b"}]}, "match")
    summary = shop.night({"acme": [*others, lamp, fan]}, "match")

    assert summary.stages["match"].action == "updated"
    merged = shop.by_id("entities", "entity_id", "bolt")["b"]
    assert shop.by_id("entities", "entity_id") == first | {"lamp": merged}
    [change] = shop.rows("entity_changes")
    assert {change["old_entity_id"], merged} == {plain, first["lamp"]}
    assert sorted(row["offer_count"] for row in shop.rows("golden")) == [1] * 31 + [2]
