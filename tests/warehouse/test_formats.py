"""What a release stored opens in every later one. An archive is the demo's first run, and is never made again."""

import shutil
from pathlib import Path

from catint_spark import Pipeline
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

    summary = pipeline.run(feeds=write_csv(tmp_path / "newcomer.csv", [{"id": "1", "title": title}]), dry_run=True)

    assert {stage.action for stage in summary.stages.values()} == {"updated"}
    assert summary.stages["match"].facts["accepted"] >= 1
    accepted = [each.stages["categorize"].facts["accepted"] for each in (pipeline.history()[0], summary)]
    assert accepted[1] == accepted[0] + 1
