"""A stored product keeps its id, and an id that names another product inherits nothing."""

import pytest

from tests.shop import Shop, offers, versions, write_csv

WASHER, BISCUITS = {"id": "7", "title": "Washing Machine"}, {"id": "7", "title": "Dog Biscuits"}


def ids_by(shop, column, provider="acme"):
    return {value: product_id for product_id, value in shop.by_id("products", column, provider).items()}


def test_products_that_share_an_id_keep_theirs_as_others_come_and_go(shop):
    def night(*rows):
        changes = shop.night({"cord": list(rows)}).changes
        return ids_by(shop, "title", "cord"), changes

    night(WASHER)
    ids, changes = night(BISCUITS, WASHER)
    biscuits = ids["Dog Biscuits"]
    assert (ids["Washing Machine"], biscuits[:2], changes) == ("7", "7~", {"added": 1})
    before = versions(shop.warehouse)
    assert night(WASHER, BISCUITS) == (ids, {})
    assert versions(shop.warehouse) == before | {"runs": before["runs"] + 1}
    renamed = BISCUITS | {"title": "Dog Biscuits, large"}
    assert night(WASHER, renamed) == ({"Washing Machine": "7", "Dog Biscuits, large": biscuits}, {"edited": 1})
    assert night(renamed) == ({"Dog Biscuits, large": biscuits}, {"retired": 1})


def test_rows_without_ids_keep_theirs_when_their_prices_cross_or_a_code_is_added(shop):
    def teas(loose, bagged, gtin=""):
        rows = [
            {"title": "Green Tea", "description": text, "price": p} for text, p in [("loose", loose), ("bags", bagged)]
        ]
        return {"cord": [*rows, {"title": "Oolong", "description": "tin", "price": "9", "gtin": gtin}]}

    shop.night(teas("3.00", "5.00"))
    ids = ids_by(shop, "description", "cord")

    summary = shop.night(teas("6.00", "4.00", "4006381333931"))

    assert ids_by(shop, "description", "cord") == ids
    assert summary.changes == {"edited": 1, "offer": 2}


@pytest.mark.slow
def test_a_reused_id_inherits_neither_entity_nor_corrections(spark, tmp_path):
    shop, others, stages = Shop(spark, tmp_path), offers(30), "match,attributes"
    answers = [
        {"provider": "acme", "product_id": "7", "attribute": "colour", "value": "mauve"},
        {"provider": "acme", "product_id": "p1", "other_provider": "acme", "other_id": "7", "same": "yes"},
    ]
    fixes = write_csv(tmp_path / "fixes.csv", answers)

    def night(*rows):
        summary = shop.night({"acme": [*others, *rows]}, stages, corrections=fixes)
        return summary, shop.by_id("entities", "entity_id"), shop.by_id("attributes", "value").get("7")

    _, first, colour = night(WASHER)
    assert (first["7"], colour) == (first["p1"], "mauve")

    summary, entities, colour = night(BISCUITS)
    assert (summary.changes["added"], summary.changes["retired"], colour) == (1, 1, None)
    assert entities == first | {"7": entities["7"]}
    assert entities["7"].endswith("-2")
    assert "acme 7" in str(summary)

    night()
    _, back, colour = night(WASHER | {"title": "Washing Machine 8 kg"})
    assert (back, shop.by_id("attributes", "source")["7"] is not None) == (first, True)
    assert "mauve" in {row["value"] for row in shop.rows("attributes")}
