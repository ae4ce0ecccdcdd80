import pytest

from catint_spark import UserError
from catint_spark.report.show import show
from tests.shop import rows_of


def test_a_product_is_explained(demo_pipeline):
    warehouse = demo_pipeline.warehouse
    pair = next(
        r for r in rows_of(warehouse, "matches") if r["decision"] == "accepted" and r["left_provider"] != "master"
    )
    key = (pair["left_provider"], pair["left_id"])
    [placed] = [row for row in rows_of(warehouse, "categories") if (row["provider"], row["product_id"]) == key]
    text = show(demo_pipeline, *key)
    for part in (
        placed["category"],
        placed["alternatives"][0]["category"],
        pair["right_id"],
        pair["evidence"],
        "run 1  added",
    ):
        assert part in text


def test_words_find_titles_in_any_case_and_order(demo_pipeline, demo):
    product = next(iter(demo.truth.values()))
    expected = {key for key, other in demo.truth.items() if (other.brand, other.line) == (product.brand, product.line)}
    lines = show(demo_pipeline, product.line.upper(), product.brand.lower(), limit=500).splitlines()
    assert {tuple(line.split()[:2]) for line in lines} == expected


def test_an_unknown_id_is_a_mistake(demo_pipeline):
    with pytest.raises(UserError, match="megamart has no product"):
        show(demo_pipeline, "megamart", "x' or '1'='1")
