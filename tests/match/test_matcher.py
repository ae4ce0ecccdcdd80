import csv
import io
from dataclasses import replace

import pytest
from pyspark.sql import functions as F

from benchmarks.generator import INPUT_COLUMNS, Shape, generate
from benchmarks.match_measures import pair_scores
from catint_spark import Matcher, Settings, UserError
from catint_spark.base.products import as_products
from catint_spark.base.stage import Catalog, Changes
from catint_spark.cli import execute
from catint_spark.compute.exchange import Exchange
from catint_spark.compute.platform import materialize
from catint_spark.match import stage
from catint_spark.match.grouping.entities import find_entities
from catint_spark.match.grouping.resolve import NODE_COLUMNS
from catint_spark.match.matching import match
from catint_spark.match.online import dedupe
from catint_spark.settings.match import MatchSettings
from catint_spark.settings.run import TextSettings
from tests.shop import applied


@pytest.fixture(scope="module")
def catalog():
    return generate(Shape(products=1_500, categories=30)).to_pandas()


@pytest.fixture(scope="module")
def offers(spark, catalog):
    return materialize(as_products(spark.createDataFrame(catalog[INPUT_COLUMNS].drop(columns="description"))))


def test_results_are_right_however_the_work_is_divided(offers, catalog):
    matcher = Matcher().fit(offers)
    entities, matches = matcher.transform(offers).toPandas(), matcher.matches(offers).collect()
    rows = catalog.merge(entities, validate="one_to_one")
    assert pair_scores(rows.true_entity, rows.entity_id)[2] > 0.98

    whole = match(offers.repartition(7), MatchSettings(), TextSettings())
    divided = replace(whole.candidates, exchange=Exchange(3))
    pairs = divided.compare(divided.find(whole.entries), whole.records).keep().map(lambda tables: tables["pairs"])
    nodes = whole.records.map(lambda records: records.select(NODE_COLUMNS))
    resolved = find_entities(nodes, pairs, whole.classifier, divided.exchange, rows=10_000, rows_per_task=5_000)
    assert sorted(resolved.entities.collect()) == sorted(entities.itertuples(index=False, name=None))
    assert sorted(resolved.matches.collect()) == sorted(matches)


def test_an_unknown_field_is_an_error_that_lists_the_known_ones(offers):
    with pytest.raises(
        UserError, match=r"'titel'.*Did you mean title\? There are: brand, category, gtin, price, title"
    ):
        Matcher(MatchSettings(fields=("titel",))).fit(offers)


def test_nights_of_changes_end_where_a_fresh_load_would(spark, offers, catalog):
    tables = {}

    def night(products, stale=None):
        state = Catalog(spark, Settings(), products, 1_500, 0, {}, tables.get, tables.get, 1 + len(tables))
        if stale is None:
            result = stage.fit(state)
        else:
            changes = Changes(products.where(stale), offers.where(stale).select("provider", "product_id"), 150)
            result = stage.update(state, changes)
        tables.update(applied(result, tables), products=products)
        return tables["entities"].toPandas()

    digit = F.substring("product_id", -1, 1)
    first = night(offers.where(digit > "1"))
    night(offers.where(digit > "0"), digit == "1")
    last = night(offers.where(digit != "9"), digit.isin("0", "9"))

    assert (
        len(first.merge(last, on=["provider", "product_id", "entity_id"]))
        == (~first.product_id.str.endswith("9")).sum()
    )
    rows = catalog.merge(last, validate="one_to_one")
    assert len(rows) == len(last) == 1_350
    assert pair_scores(rows.true_entity, rows.entity_id)[2] > 0.98
    assert not tables["matches"].where("left_id like '%9' or right_id like '%9'").count()


@pytest.mark.slow
def test_a_placeholder_barcode_is_counted_exactly_at_night_and_remembered(spark):
    def products(rows):
        return materialize(
            as_products(spark.createDataFrame(rows, "provider string, id string, title string, gtin string"))
        )

    kinds = ["hose", "lamp", "socks", "pan", "lead", "vase"]
    stored = [
        ("a", kind, f"Oakmere Heritage Collection {kind} {kind[0]}x{place}000", "4006381333931")
        for place, kind in enumerate(kinds)
    ]
    # The second placeholder first appears at night, on titles that are alike enough to merge under one barcode.
    fresh = [("c", kind, f"Vistel Everyday Essentials {kind}", "036000291452") for kind in kinds]
    fresh.append(("b", "hose", stored[0][2], "5000112637922"))
    tables = {}
    for night, rows in enumerate([stored, stored + fresh]):
        state = Catalog(spark, Settings(), products(rows), len(rows), 0, {}, tables.get, tables.get, 1 + night)
        changes = Changes(products(fresh), products(fresh).select("provider", "product_id"), len(fresh))
        tables.update(
            applied(stage.update(state, changes) if night else stage.fit(state), tables), products=state.products
        )
    entities = tables["entities"].toPandas()
    assert entities[entities.entity_id.duplicated(keep=False)].product_id.tolist() == ["hose", "hose"]


def test_dedupe_takes_a_dataframe_for_each_source(spark):
    one = spark.createDataFrame([(1, "Emma", "Jane Austen"), (2, "Dune", "Frank Herbert")], ["id", "title", "author"])
    other = spark.createDataFrame([(1, "Dune", "Herbert, Frank")], ["id", "title", "author"])
    found = {row.title: list(map(tuple, row.offers)) for row in dedupe({"a": one, "b": other}).collect()}
    assert found == {"Emma": [("a", "1")], "Dune": [("a", "2"), ("b", "1")]}


def test_the_dedupe_command_prints_each_product_once(spark, tmp_path, capsys):
    (tmp_path / "a.csv").write_text("sku,name,price\n1,Sony WH-1000XM4,249\n2,Desk lamp,20\n")
    (tmp_path / "b.csv").write_text("sku,name,price\n7,sony wh1000xm4,239\n")
    assert execute(["dedupe", str(tmp_path / "a.csv"), str(tmp_path / "b.csv")]) == 0
    rows = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert sorted((row["offer_count"], row["price"]) for row in rows) == [("1", "20"), ("2", "239")]
    assert execute(["dedupe", str(tmp_path / "a.csv"), str(tmp_path / "absent.csv")]) == 2
