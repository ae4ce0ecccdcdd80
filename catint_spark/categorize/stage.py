"""The categorize stage of the pipeline."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from catint_spark.categorize.estimator import Categorizer
from catint_spark.categorize.predictions import TARGET
from catint_spark.compute.frames import collect
from catint_spark.compute.models import model_table, read_model
from catint_spark.compute.platform import materialize
from catint_spark.schema import KEY
from catint_spark.settings import Settings
from catint_spark.stage import Catalog, Changes, StageResult
from catint_spark.text.features import Channel

MODEL = "categorize_model"


def channels(settings: Settings) -> set[Channel]:
    return Categorizer(settings.categorize, settings.text).learner.channels()


def check(catalog: Catalog) -> None:
    """A label that the taxonomy lacks should stop the run before any stage has worked."""
    if (taxonomy := _taxonomy(catalog)) is not None or catalog.settings.categorize.taxonomy_map:
        _unfitted(catalog).read_labels(catalog.products, taxonomy)


def fit(catalog: Catalog) -> StageResult:
    categorizer = _unfitted(catalog).fit_catalog(catalog.products, _taxonomy(catalog), catalog.current("entities"))
    categories = materialize(_answers(catalog, categorizer))
    model, evaluation = categorizer.model, categorizer.evaluate()
    facts = model.learned.choices[TARGET] | {
        "method": catalog.settings.categorize.method,
        "categories": len(model.ids),
        "separation_weight": round(model.shelves.weight, 3),
        "other_kinds": round(model.novelty.share, 3),
        "threshold": round(model.threshold, 4),
        "held_out_accuracy": evaluation.accuracy and round(evaluation.accuracy, 4),
    }
    return _result(categories, {MODEL: model_table(catalog.spark, categorizer.state())}, facts)


def update(catalog: Catalog, changes: Changes) -> StageResult:
    categorizer, stored = fitted(catalog), catalog.stored("categories")
    if categorizer is None or stored is None:
        return fit(catalog)
    labels, _ = categorizer.read_labels(catalog.products, _taxonomy(catalog))
    if labels.categories.keys() - set(categorizer.model.learned.classes[TARGET]):
        return fit(catalog)
    categorizer.labels = labels
    categories = changes.apply(stored, _answers(catalog, categorizer, changes))
    return replace(_result(categories, {}, {}), patched=changes.stale)


def fitted(catalog: Catalog) -> Categorizer | None:
    """The categorizer as the run has left it so far."""
    table, settings = catalog.current(MODEL), catalog.settings
    return None if table is None else Categorizer(settings.categorize, settings.text).restore(read_model(table))


def category_map(categories: DataFrame) -> DataFrame:
    """For each provider's breadcrumb, the categories that its products went to."""
    pairs = categories.where(F.col("breadcrumb") != "").groupBy("provider", "breadcrumb", "category", "category_id")
    counted = pairs.agg(F.count("*").alias("products"), F.count_if(F.col("decision") == "accepted").alias("accepted"))
    shelf = Window.partitionBy("provider", "breadcrumb")
    return counted.withColumn("share", F.col("products") / F.sum("products").over(shelf))


def _unfitted(catalog: Catalog) -> Categorizer:
    """A categorizer that remembers what the master's labels meant in earlier taxonomies."""
    categorizer, table = Categorizer(catalog.settings.categorize, catalog.settings.text), catalog.stored(MODEL)
    return categorizer if table is None else categorizer.restore(read_model(table.where(F.col("name") == "labels")))


def _taxonomy(catalog: Catalog) -> pa.Table | None:
    table = catalog.current("taxonomy")
    return None if table is None else collect(table)


def _answers(catalog: Catalog, categorizer: Categorizer, changes: Changes | None = None) -> DataFrame:
    """For the changed products, or for all."""
    entities, stored, masters = catalog.current("entities"), catalog.stored("categories"), catalog.products
    if changes and entities is not None:
        ids = changes.nearby(entities.join(changes.stale, KEY, "left_semi").select("entity_id"))
        entities = materialize(entities.join(ids, "entity_id", "left_semi"))
        masters = masters.join(changes.nearby(entities), KEY, "left_semi")
    products = categorizer.with_labels(changes.fresh if changes else catalog.products)
    products = categorizer.with_matches(products.where(F.col("known_category").isNull()), masters, entities)
    if stored is not None:
        stored = stored.join(changes.stale, KEY, "left_semi") if changes else stored
        products = products.join(stored.select(*KEY, F.col("category").alias("stored_category")), KEY, "left")
    return categorizer.transform(products)


def _result(categories: DataFrame, tables: dict[str, DataFrame], facts: dict[str, Any]) -> StageResult:
    counts = {"accepted": 0, "review": 0} | dict(map(tuple, categories.groupBy("decision").count().collect()))
    summary = f"{counts['accepted']:,} accepted, {counts['review']:,} for review"
    tables = {"categories": categories, "category_map": category_map(categories)} | tables
    return StageResult(tables, counts | facts, summary)
