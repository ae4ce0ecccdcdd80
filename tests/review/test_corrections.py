import csv
from collections import Counter

import openpyxl
import pytest

from catint_spark import UserError
from catint_spark.export.exports import export_results, export_review
from catint_spark.report.show import show
from tests.shop import Shop, offers, rows_of, versions, write_csv

KETTLES, TOASTERS = "Home > Kettles", "Home > Toasters"
WORDS = ["steel", "glass", "cordless", "compact", "retro", "quiet"]


def goods(noun, **cells):
    return [{"id": f"{noun}-{word}", "title": f"{word} {noun}", **cells} for word in WORDS]


def keyed(warehouse, table, column):
    return {(row["provider"], row["product_id"]): row[column] for row in rows_of(warehouse, table)}


def test_corrections_teach_and_hold_from_night_to_night(spark, tmp_path):
    shop = Shop(spark, tmp_path)
    master = goods("kettle", category=KETTLES) + goods("toaster", category=TOASTERS)
    feed = goods("samovar", category="Urns") + goods("griddle") + [{"id": "007", "title": "steel kettle"}]
    answers = [
        {"provider": "acme", "product_id": "007", "category": "home>toasters"},
        {"provider": "acme", "breadcrumb": "urns", "category": KETTLES},
        {"provider": "master", "product_id": "kettle-retro", "category": TOASTERS},
        *({"provider": "acme", "product_id": f"griddle-{word}", "category": TOASTERS} for word in WORDS[:3]),
    ]
    fixes = write_csv(tmp_path / "fixes.csv", answers)

    def night(feeds, **options):
        return shop.night(feeds, "categorize", **options)

    night({"master": master, "acme": feed}, corrections=fixes)
    placed = shop.by_id("categories", "category")
    assert (placed["007"], placed["samovar-quiet"], placed["griddle-quiet"]) == (TOASTERS, KETTLES, TOASTERS)
    assert shop.by_id("categories", "evidence")["griddle-quiet"][0] == "griddle"
    assert shop.by_id("categories", "category", "master") == {"kettle-retro": TOASTERS}

    before = versions(shop.warehouse)
    night({"master": master, "acme": feed}, corrections=fixes)
    assert versions(shop.warehouse) == before | {"runs": before["runs"] + 1}

    # A changed feed and an edit of the master, first on the stored model and then with a refit.
    feed[-1]["title"] = "steel cordless kettle"
    feed.append({"id": "new", "title": "toaster", "category": "Urns"})
    master[4]["category"] = "Home > Lamps"
    summary = night({"master": master, "acme": feed}, corrections=fixes, refit=True)
    placed = shop.by_id("categories", "category")
    assert (placed["007"], placed["new"]) == (TOASTERS, KETTLES)
    assert shop.by_id("categories", "category", "master") == {}
    assert "kettle-retro is 'Home > Lamps'" in str(summary)

    feed[-2]["title"] = "steel cordless quiet kettle"
    assert night({"acme": feed}).stages["categorize"].action == "updated"
    assert shop.by_id("categories", "category")["007"] == TOASTERS

    withdrawal = spark.createDataFrame(
        [("acme", "007", "withdraw")], "provider string, product_id string, answer string"
    )
    night({}, corrections=withdrawal)
    assert shop.by_id("categories", "category")["007"] == KETTLES


def test_a_bad_file_names_its_rows_and_changes_nothing(demo_copy, demo, tmp_path):
    sku = next(product_id for provider, product_id in demo.truth if provider == "megamart")
    category = demo.truth["megamart", sku].kind.category
    rows = [
        {"provider": "megamart", "product_id": sku.lstrip("0"), "category": category},
        {"provider": "megamrt", "product_id": sku, "category": category},
        {"provider": "megamart", "product_id": sku, "category": category[:-1]},
        {"proposal_id": "split-0", "answer": "accept"},
        {"provider": "megamart", "breadcrumb": "Nowhere", "category": category},
    ]
    before = versions(demo_copy.warehouse)
    with pytest.raises(UserError) as refusal:
        demo_copy.run(corrections=write_csv(tmp_path / "fixes.csv", rows))
    lines = str(refusal.value).splitlines()
    assert lines[0].endswith(f"row 2: megamart has no product '{sku.lstrip('0')}'. Did you mean {sku}?")
    assert lines[1].endswith("row 3: there is no provider 'megamrt'. Did you mean megamart?")
    assert lines[2].endswith(f"Did you mean {category}?")
    assert "row 5: the last run has no proposal" in lines[3]
    assert "row 6: there is no megamart breadcrumb 'Nowhere'" in lines[4]
    assert versions(demo_copy.warehouse) == before


@pytest.mark.slow
def test_a_workbooks_answers_reach_every_stage_and_outlive_a_rollback(demo_copy, tmp_path):
    warehouse, path = demo_copy.warehouse, tmp_path / "review.xlsx"
    entities = keyed(warehouse, "entities", "entity_id")
    match = min(rows_of(warehouse, "matches"), key=lambda row: (row["decision"], row["left_id"]))
    parted = [(match[f"{side}_provider"], match[f"{side}_id"]) for side in ("left", "right")]
    joined = [key for key in sorted(entities) if key[0] == "megamart" and entities[key] != entities[parted[0]]][:2]

    export_review(demo_copy, path)
    book = openpyxl.load_workbook(path)
    sheet, columns = book["Questions"], [cell.value for cell in book["Questions"][1]]
    rows = [dict(zip(columns, cells, strict=True)) for cells in sheet.iter_rows(min_row=2)]
    split, *_ = (row for row in rows if (row["proposal_id"].value or "").startswith("split"))
    dismissed, *_ = (row for row in rows if row["proposal_id"].value and row is not split)
    split["answer"].value, split["new_name"].value, dismissed["answer"].value = "rename", "Novelties", "dismiss"
    child = split["suggestion"].value.rpartition(" > ")[0] + " > Novelties"
    members = [
        key
        for key, to in keyed(warehouse, "proposal_members", "proposal_id").items()
        if to == split["proposal_id"].value
    ]
    names = ("provider", "product_id", "other_provider", "other_id")
    for cells in [
        dict(zip(names, parted[0] + parted[1], strict=True), answer="no"),
        dict(zip(names, joined[0] + joined[1], strict=True), answer="yes"),
        dict(zip(names, joined[0], strict=False), attribute="Colour", answer="mauve"),
    ]:
        sheet.append([cells.get(name) for name in columns])
    book.save(path)

    def check():
        ids, placed = keyed(warehouse, "entities", "entity_id"), keyed(warehouse, "categories", "category")
        assert ids[parted[0]] != ids[parted[1]]
        assert ids[joined[0]] == ids[joined[1]]
        touched = {entities[key] for key in parted + joined}
        # The answers also teach the matcher, which may then decide a few other pairs differently.
        before, now = (
            {frozenset(key for key in rows if rows[key] == entity): entity for entity in set(rows.values())}
            for rows in (entities, ids)
        )
        assert all(now.get(members, entity) == entity for members, entity in before.items())
        assert sum(ids[key] != old for key, old in entities.items() if old not in touched) <= 0.01 * len(ids)
        assert ids.keys() == entities.keys() >= keyed(warehouse, "attributes", "value").keys()
        assert {placed[key] for key in members} == {child}
        assert {row["category"] for row in rows_of(warehouse, "golden") if row["entity_id"] == ids[members[0]]} == {
            child
        }
        assert [row["value"] for row in rows_of(warehouse, "attributes") if row["source"] == "correction"] == ["mauve"]
        answered = {split["proposal_id"].value, dismissed["proposal_id"].value}
        assert not answered & {row["proposal_id"] for row in rows_of(warehouse, "proposals")}

    assert demo_copy.run(corrections=path).stages["corrections"].facts["stored"] == 5
    check()
    for what, column in [("master", "category"), ("taxonomy", "path")]:
        with export_results(demo_copy, what, tmp_path / f"{what}.csv").path.open(encoding="utf-8") as file:
            assert child in {row[column] for row in csv.DictReader(file)}
    assert f"{child} (corrected)" in show(demo_copy, *members[0])
    demo_copy.rollback(1)
    check()


@pytest.mark.slow
def test_a_night_under_pair_corrections_moves_only_the_products_that_it_concerns(spark, tmp_path):
    shop, feeds = Shop(spark, tmp_path), {"acme": offers(30), "bolt": offers(30)}
    names = ("provider", "product_id", "other_provider", "other_id", "same")
    answers = [("acme", "p0", "bolt", "p0", "no"), ("acme", "p1", "bolt", "p2", "yes")]
    path = write_csv(tmp_path / "answers.csv", [dict(zip(names, answer, strict=True)) for answer in answers])
    shop.night(feeds, ["match"], corrections=path)
    before = keyed(shop.warehouse, "entities", "entity_id")
    assert before["acme", "p0"] != before["bolt", "p0"]
    assert before["acme", "p1"] == before["bolt", "p2"]

    summary = shop.night({"acme": offers(31), "bolt": offers(29)}, ["match"])

    after = keyed(shop.warehouse, "entities", "entity_id")
    assert summary.stages["match"].action == "updated"
    assert summary.changes == {"added": 1, "retired": 1, "entity": 2}
    assert {key for key, _ in before.items() ^ after.items()} == {("bolt", "p29"), ("acme", "p30")}
    assert {row["entity_id"]: row["offer_count"] for row in shop.rows("golden")} == Counter(after.values())


@pytest.mark.slow
def test_not_the_same_takes_back_the_category_that_the_match_gave(spark, tmp_path):
    shop, code = Shop(spark, tmp_path), "4006381333931"
    master = goods("kettle", category=KETTLES) + goods("toaster", category=TOASTERS)
    master[0] |= {"title": "steel kettle Brisko", "gtin": code}
    shop.night(
        {"master": master, "acme": [{"id": "1", "title": "Brisko steel", "gtin": code}]}, "match,categorize,attributes"
    )
    assert shop.by_id("categories", "basis") == {"1": "match"}
    answer = {
        "provider": "acme",
        "product_id": "1",
        "other_provider": "master",
        "other_id": master[0]["id"],
        "same": "no",
    }

    summary = shop.night({}, "match,categorize", corrections=write_csv(tmp_path / "fixes.csv", [answer]))

    assert summary.stages["categorize"].action == "updated"
    assert summary.stages["match"].facts["entities"] == len(shop.rows("golden")) == 13
    assert shop.by_id("categories", "basis") != {"1": "match"}
