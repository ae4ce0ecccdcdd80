"""One warehouse through a first run, a night and people's answers."""

import pytest

from tests.shop import Shop, offers, write_csv

STAGES = ["match", "categorize"]


def product(product_id, title, **cells):
    return {"id": product_id, "title": title, "brand": "Harbour", "price": "20"} | cells


@pytest.mark.slow
def test_families_keep_their_ids_and_share_a_category(spark, tmp_path):
    shop = Shop(spark, tmp_path)
    master = [
        *offers(30, category="Kitchen > Kettles"),
        *(product(f"s{number}", f"Linen shirt cut L{number}0", category="Clothes > Shirts") for number in range(10)),
        product("tee", "Kettle Logo Top Red", category="Clothes > Shirts"),
    ]
    acme = [
        product("a", "Kettle Logo Top Blue"),
        product("b", "Ridge Jacket", parent_id="ridge", colour="Moss", gtin="4006381333931"),
        product("c", "Ridge Jacket", parent_id="ridge", colour="Sand"),
        product("d", "Norvo Phone 14 Black 128GB"),
        product("e", "Norvo Phone 14 Blue 256GB"),
        product("f", "Norvo Phone 14 Pro Blue 256GB"),
    ]
    bolt = [
        product("x", "Ridge Jacket Moss", parent_id="9", gtin="4006381333931"),
        product("y", "Ridge Jacket Black", parent_id="9"),
    ]

    def families():
        return {row["product_id"]: row["family_id"] for row in shop.rows("entities")}

    def described():
        return {row["name"]: (row["options"], row["variant_count"]) for row in shop.rows("families")}

    def assert_tables_agree():
        of_entity = {row["entity_id"]: row["family_id"] for row in shop.rows("entities")}
        assert {row["entity_id"]: row["family_id"] for row in shop.rows("golden")} == of_entity
        several = [item for item in of_entity.items() if list(of_entity.values()).count(item[1]) > 1]
        assert sorted((row["entity_id"], row["family_id"]) for row in shop.rows("variants")) == sorted(several)

    shop.night({"master": master, "acme": acme, "bolt": bolt}, STAGES)
    first = families()
    assert [[key for key in "abcdefxy" if first[key] == first[head]] for head in ("tee", "b", "d")] == [
        *(["a"], ["b", "c", "x", "y"], ["d", "e"])
    ]
    assert described() == {
        "Kettle Logo Top": (["Colour"], 2),
        "Ridge Jacket": (["Colour"], 3),
        "Norvo Phone 14": (["Colour", "Capacity"], 2),
    }
    assert shop.by_id("categories", "category")["a"] == "Clothes > Shirts"
    assert shop.by_id("categories", "basis")["a"] == "variant"
    assert_tables_agree()

    # One variant goes, two come, and a lone product is renamed.
    acme[3:] = [acme[4], product("f", "Norvo Phone 14 Pro Blue 256 GB 5G"), product("g", "Norvo Phone 14 Red 256GB")]
    night = shop.night({"acme": [*acme, product("h", "Kettle Logo Top Green")]}, STAGES)
    assert night.stages["match"].action == "updated"
    first |= {"g": first.pop("d"), "h": first["tee"]}
    assert families() == first
    assert described()["Norvo Phone 14 256GB"] == (["Colour"], 2)
    assert shop.by_id("categories", "category")["h"] == "Clothes > Shirts"
    assert_tables_agree()

    pair = {"provider": "acme", "other_provider": "acme"}
    answers = [
        pair | {"product_id": "h", "other_id": "a", "variants": "no"},
        pair | {"product_id": "f", "other_id": "e", "variants": "yes"},
    ]
    shop.pipeline.apply_corrections(write_csv(tmp_path / "answers.csv", answers))
    corrected = families()
    assert corrected["h"].endswith("-3")
    assert corrected == first | {"f": first["e"], "h": corrected["h"]}
    assert {row["product_id"] for row in shop.rows("changes") if row["change"] == "family"} == {"f", "h"}
    assert_tables_agree()
