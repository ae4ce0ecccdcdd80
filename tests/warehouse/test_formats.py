"""What a release stored opens in every later one. An archive is the demo's first run, and is never made again."""

import shutil
from pathlib import Path

from catint_spark import Pipeline
from catint_spark.pipeline.stages import STAGES
from tests.shop import rows_of, write_csv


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

    actions = {name: stage.action for name, stage in summary.stages.items()}
    kept = [stage.name for stage in STAGES if stage.code.VERSION == 1 and not stage.reads]
    assert all(actions[name] == "updated" for name in kept)
    assert all(stage.reason for stage in summary.stages.values() if stage.action != "updated")
    now = {(row["provider"], row["product_id"]): row["entity_id"] for row in rows_of(pipeline.warehouse, "entities")}
    assert now["newcomer", "1"] == now["master", "M0368"]
    assert sum(now[row["provider"], row["product_id"]] == row["entity_id"] for row in entities) > 0.95 * len(entities)
    assert [each.run_id for each in pipeline.history()] == [2, 1]
