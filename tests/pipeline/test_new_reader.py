"""The first night after a release that reads the same feeds differently."""

import pytest

from catint_spark.pipeline import intake
from tests.shop import Shop


def test_products_keep_their_ids_although_a_new_reader_finds_other_titles_and_codes(spark, tmp_path, monkeypatch):
    shop = Shop(spark, tmp_path)
    before = {
        "coded": [{"Our key": f"A-{n}", "title": f"Maker {n}"} for n in range(3)],
        "mixed": [{"sku": "1", "title": "Atlas"}, {"sku": "", "title": "Almanac"}],
    }
    with monkeypatch.context() as patch:
        patch.setattr(intake, "READER_VERSION", 1)
        shop.night(before)
    coded, mixed = shop.by_id("products", "title", "coded"), shop.by_id("products", "title", "mixed")

    after = {
        "coded": [{"Our key": f"A-{n}", "title": f"Screw {n}"} for n in range(3)],
        "mixed": [{"sku": "1", "title": "Atlas"}, {"sku": "", "title": "Almanac", "isbn": "0306406152"}],
    }
    assert not shop.night(after).held
    assert shop.by_id("products", "title", "coded") == {
        key: old.replace("Maker", "Screw") for key, old in coded.items()
    }
    assert shop.by_id("products", "title", "mixed") == mixed


@pytest.mark.slow
def test_a_list_of_changes_does_not_give_its_provider_an_id_column(spark, tmp_path):
    shop = Shop(spark, tmp_path)
    shop.night({"acme": [{"title": "Atlas", "price": "5"}]})
    [key] = shop.by_id("products", "title")
    shop.night({"acme": [{"id": key, "price": "6"}]}, partial=True)
    shop.night({"acme": [{"id": "1", "title": "Atlas", "price": "7"}]})
    assert shop.by_id("products", "price") == {key: 7}
