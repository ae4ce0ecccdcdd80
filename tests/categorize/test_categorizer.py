import json

import pytest
from pyspark.sql import functions as F

from benchmarks.generator import INPUT_COLUMNS, Shape, generate
from catint_spark import Categorizer, Pipeline
from catint_spark.base.products import as_products
from catint_spark.categorize.estimator import with_matched_category
from catint_spark.cli import execute
from catint_spark.compute.frames import collect, from_columns
from catint_spark.compute.models import model_table, read_model
from catint_spark.errors import UserError
from catint_spark.schema import KEY
from catint_spark.settings.categorize import CategorizeSettings
from catint_spark.taxonomy import parse_taxonomy

COLOURS = ["red", "green", "blue", "black", "white", "grey", "pink", "brown", "large", "small", "old", "new"]


def master_of(spark, rows):
    return spark.createDataFrame(
        [(str(n), *row) for n, row in enumerate(rows)], "id string, title string, category string"
    )


def answers(spark, categorizer, *titles):
    rows = categorizer.transform(master_of(spark, [(title, None) for title in titles])).collect()
    return sorted(rows, key=lambda row: int(row.product_id))


def test_answers_on_a_generated_catalog_can_be_trusted(spark):
    catalog = generate(Shape(products=6000, categories=60, master_share=0.1))
    inputs = catalog.select(INPUT_COLUMNS)
    products = from_columns(spark, inputs, inputs.schema)
    feed = products.where(F.col("provider") != "master")
    fitted = Categorizer().fit(products.where(F.col("provider") == "master"), feed)
    restored = Categorizer().restore(read_model(model_table(spark, fitted.state())))
    rows = collect(restored.transform(feed)).to_pandas().merge(catalog.drop(["category"]).to_pandas(), on=KEY)
    right, accepted, safe = (
        rows.category == rows.true_category,
        rows.decision == "accepted",
        rows.dropna(subset="safe_category"),
    )
    assert right.mean() > 0.65
    # Few labels are judged in folds, by models that lack a fifth of them, so confidence errs on the low side.
    assert -0.1 < rows.confidence.mean() - right.mean() < 0.02
    assert right[accepted].mean() > 0.93
    assert accepted.mean() > 0.3
    assert len(safe) > accepted.sum()
    assert sum(map(str.startswith, safe.true_category, safe.safe_category)) > 0.93 * len(safe)
    assert set(rows.alternatives.map(len)) == {3}


def test_any_language_and_the_words_that_decided(spark):
    kinds = {"Bouilloire électrique": "Kettles", "電気スタンド": "Lamps", "running shoes": "Shoes"}
    master = master_of(spark, [(f"{colour} {title}", kind) for title, kind in kinds.items() for colour in COLOURS])
    rows = answers(
        spark, Categorizer().fit(master), "BOUILLOIRE ELECTRIQUE", "新電気スタンド", "red running shoe", "zzq", None
    )
    assert [row.category for row in rows[:3]] == ["Kettles", "Lamps", "Shoes"]
    assert [row.decision for row in rows] == ["accepted"] * 3 + ["review"] * 2
    assert [set(rows[at].evidence) for at in (0, 2)] == [{"bouilloire", "electrique"}, {"running", "shoe"}]
    assert [(row.basis, row.safe_category) for row in rows[3:]] == [("nothing", None)] * 2


@pytest.mark.parametrize("method", ["auto", "rpcpml"])
def test_a_taxonomy_with_no_master(spark, method):
    taxonomy = parse_taxonomy("1 - Home\n2 - Home > Kettles\n3 - Home > Lamps\n4 - Home > Lamps > Desk Lamps", "t")
    feed = master_of(spark, [("steel kettle", None)])
    categorizer = Categorizer(CategorizeSettings(method)).fit(None, feed, taxonomy)
    rows = answers(spark, categorizer, "steel kettle", "desk lamp")
    assert [(row.category_id, row.decision) for row in rows] == [("2", "review"), ("4", "review")]


@pytest.mark.parametrize("method", ["auto", "rpcpml"])
@pytest.mark.parametrize("rows", [[("tall kettle", "Home")], [("tall kettle", "Home"), ("wool hat", "Wear > Hats")]])
def test_one_category_or_one_product_in_each(spark, method, rows):
    feed = master_of(spark, [("kettle", None), ("", None)])
    [row] = answers(spark, Categorizer(CategorizeSettings(method)).fit(master_of(spark, rows), feed), "kettle")
    assert (row.category, row.decision, row.evidence) == ("Home", "review", ["kettle"])


def test_a_master_without_labels_is_refused(spark):
    with pytest.raises(UserError, match="No master product has a category"):
        Categorizer().fit(master_of(spark, [("kettle", None), ("lamp", " ")]))


def test_a_match_to_a_master_product_gives_its_category(spark):
    master = as_products(master_of(spark, [("kettle", "Kettles"), ("lamp", "Lamps")]), "master")
    feed = as_products(master_of(spark, [("XK-200", None)]))
    entities = spark.createDataFrame([("master", "1", "e"), ("feed", "0", "e")], [*KEY, "entity_id"])
    categorizer = Categorizer(CategorizeSettings("nb")).fit(master)
    [row] = categorizer.transform(
        with_matched_category(feed, categorizer.matched_categories(master, entities))
    ).collect()
    assert (row.category, row.basis) == ("Lamps", "match")


@pytest.mark.slow
def test_nights_with_a_new_taxonomy(spark, tmp_path, capsys):
    def write(name, *lines):
        (tmp_path / name).write_text("\n".join(lines))
        return str(tmp_path / name)

    def categories():
        return {row.product_id: row for row in pipeline.table("categories").collect()}

    rows = [
        f"{kind}{n},{colour} {kind},Home > {kind}s" for kind in ("kettle", "lamp") for n, colour in enumerate(COLOURS)
    ]
    offers = ["id,title,category", *(f"k{n},{colour} kettle,Kitchen" for n, colour in enumerate(COLOURS))]
    pipeline = Pipeline(tmp_path / "warehouse", spark=spark)
    first = write("first.txt", "1 - Home > Kettles", "2 - Home > Lamps")
    master, feed = write("master.csv", "id,title,category", *rows), write("shop.csv", *offers)
    pipeline.run(master, [feed], taxonomy=first, stages=["categorize"])
    [mapped] = pipeline.table("category_map").collect()
    assert (mapped.breadcrumb, mapped.category, mapped.products, mapped.share) == ("Kitchen", "Home > Kettles", 12, 1)

    assert execute(["evaluate", "--warehouse", str(tmp_path / "warehouse"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["categories"]["accuracy_by_level"] == [1, 1]

    second = write("second.txt", "1 - House > Kettles", "2 - House > Lamps", "3 - House > Lamps > Desk Lamps")
    pipeline.run(taxonomy=second, stages=["categorize"])
    before = categories()
    assert (before["k0"].category, before["k0"].category_id) == ("House > Kettles", "1")
    assert [row.decision for row in before.values() if row.provider == "master"] == ["review"] * 12

    summary = pipeline.run(feeds=[write("shop.csv", *offers, "d,desk lamp,Lights")], stages=["categorize"])
    after = categories()
    assert summary.stages["categorize"].action == "updated"
    assert after.pop("d").category == "House > Lamps > Desk Lamps"
    assert after == before
