from threading import Event

import pytest

from catint_spark import Pipeline
from tests.shop import rows_of


@pytest.mark.slow
def test_categorize_starts_before_matching_and_still_uses_its_matches(spark, demo, demo_pipeline, tmp_path):
    has_started = Event()

    def hold_back_matching(progress):
        if progress.step == "categorize":
            has_started.set()
        elif progress.step == "match":
            assert has_started.wait(60)

    pipeline = Pipeline(tmp_path, spark=spark, progress=hold_back_matching)
    pipeline.run(demo.master, demo.feeds, stages=["match", "categorize"])

    def matched(warehouse):
        rows = rows_of(warehouse, "categories")
        return {(row["provider"], row["product_id"], row["category"]) for row in rows if row["basis"] == "match"}

    assert len(matched(tmp_path)) > 100
    assert matched(tmp_path) == matched(demo_pipeline.warehouse)
