import pytest

from catint_spark.review.breadcrumb_questions import breadcrumb_questions
from catint_spark.review.questions import questions
from catint_spark.warehouse import Warehouse
from catint_spark.warehouse.results import Results
from tests.kinds import titles
from tests.shop import Shop, write_csv

ORAL = "Health > Oral Care"
SHELVES = {
    "toothpaste": f"{ORAL} > Toothpaste",
    "toothbrush": f"{ORAL} > Toothbrushes",
    "paint brush": "Home > Brushes",
    "kettle": "Home > Kitchen",
    "kettle descaler tablets": "Home > Kitchen > Descalers",
}


def test_a_leaf_is_suggested_only_when_nearly_all_agree(spark):
    guesses = {
        "Oral Care": [SHELVES["toothpaste"]] * 17 + [SHELVES["toothbrush"]] * 8,
        "Paste": [SHELVES["toothpaste"]] * 24 + [SHELVES["toothbrush"]],
        "Offers": [SHELVES["toothpaste"]] * 17 + [SHELVES["kettle"]] * 8,
    }
    rows = [("acme", crumb, path, 0.6, "review", "text", True, "x") for crumb in guesses for path in guesses[crumb]]
    columns = ["provider", "breadcrumb", "guess", "confidence", "decision", "basis", "wanted", "title"]
    asked = breadcrumb_questions(spark.createDataFrame(rows, columns), 10)
    assert {each.breadcrumb: each.suggestion for each in asked} == {"Oral Care": ORAL, "Paste": SHELVES["toothpaste"]}


@pytest.mark.slow
def test_inside_a_named_branch_the_model_chooses(spark, tmp_path):
    def offer(name, title, crumb="Dental"):
        return {"id": name, "title": title, "category": crumb}

    def placed():
        rows = shop.rows("categories")
        return {row["product_id"]: (row["category"], row["decision"], row["safe_category"]) for row in rows}

    shop = Shop(spark, tmp_path)
    master = [offer(f"{k}{n}", title, path) for k, path in SHELVES.items() for n, title in enumerate(titles(k, 15))]
    feed = [offer("paste", "Acme eco toothpaste"), offer("brush", "Cato travel brush")]
    feed += [offer(f"odd{n}", "zzq") for n in range(5)]
    feed += [offer("tabs", "kettle descaler tablets", "Cook"), offer("pan", "wok", "Cook")]
    answers = [
        {"provider": "acme", "breadcrumb": "dental", "category": "health>oral care"},
        {"provider": "acme", "breadcrumb": "Cook", "category": "Home > Kitchen"},
    ]
    shop.night({"master": master, "acme": feed}, "categorize", corrections=write_csv(tmp_path / "fixes.csv", answers))
    found = placed()
    assert found["paste"] == (SHELVES["toothpaste"], "accepted", SHELVES["toothpaste"])
    assert found["brush"][0] == SHELVES["toothbrush"]
    assert found["odd0"][1:] == ("review", ORAL)
    # This branch is a category too.
    assert found["pan"] == ("Home > Kitchen", "accepted", "Home > Kitchen")
    assert found["tabs"][:2] == ("Home > Kitchen > Descalers", "accepted")
    assert {asked.question for asked in questions(Results(Warehouse(spark, shop.pipeline.warehouse)))} == {"category"}

    summary = shop.night({"acme": [*feed, offer("later", "paint brush")]}, "categorize")
    assert summary.stages["categorize"].action == "updated"
    assert placed()["later"][2].startswith(ORAL)
