"""The categorize stage of the pipeline."""

from functools import cache
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from catint_spark.base.stage import Catalog, Changes, StageResult
from catint_spark.categorize import corrections
from catint_spark.categorize.doubted import doubted_categories
from catint_spark.categorize.estimator import Categorizer, with_matched_category
from catint_spark.categorize.inputs import DECLARING_FIELDS
from catint_spark.categorize.predictions import TARGET
from catint_spark.categorize.variants import shared_by_variants
from catint_spark.compute.frames import broadcast_if_few, collect, from_columns, union
from catint_spark.compute.models import model_table, read_model
from catint_spark.compute.platform import materialize
from catint_spark.learn.semantic.encoding import Encoding
from catint_spark.match.families.tables import with_variants
from catint_spark.schema import CORRECTION, KEY
from catint_spark.settings import Settings
from catint_spark.taxonomy import TAXONOMY
from catint_spark.text.features import Channel

VERSION = 3
NAME = "categorize"
MODEL = "categorize_model"
_MAP_KEY = ["provider", "breadcrumb", "category", "category_id"]


def channels(settings: Settings) -> set[Channel]:
    return Categorizer(settings.categorize, settings.text).learner.channels()


def fields(settings: Settings) -> set[str]:
    return set(DECLARING_FIELDS)


def check(catalog: Catalog) -> None:
    """Stop the run before any stage has worked, if the master has a label that the taxonomy lacks."""
    if (taxonomy := _taxonomy(catalog)) is not None or catalog.settings.categorize.taxonomy_map:
        _unfitted(catalog).read_labels(corrections.training_products(catalog.products, catalog.corrections), taxonomy)


def fit(catalog: Catalog) -> StageResult:
    categorizer = _unfitted(catalog)
    matched = cache(lambda: _all_matched_categories(catalog, categorizer))
    training = corrections.training_products(catalog.products, catalog.corrections)
    training = corrections.with_branches(training, catalog.corrections)
    training = corrections.with_model_labels(training, catalog.corrections)
    categorizer.fit_catalog(training, _taxonomy(catalog), matched)
    entities, stored = catalog.current("entities"), catalog.stored("categories")
    categories = _categories(catalog, categorizer, catalog.products, entities, matched(), stored)
    model, evaluation, counts = categorizer.model, categorizer.evaluate(), _counts(categories, 1)
    facts = model.learned.choices[TARGET] | {
        "method": catalog.settings.categorize.method,
        "categories": len(model.ids),
        "separation_weight": round(model.breadcrumb_prior.weight, 3),
        "other_kinds": round(model.novelty.share, 3),
        "threshold": round(model.threshold, 4),
        "held_out_accuracy": evaluation.accuracy and round(evaluation.accuracy, 4),
    }
    tables = {
        "categories": categories,
        "category_map": _category_map(counts),
        MODEL: model_table(catalog.spark, categorizer.state()),
    }
    return _result(catalog, categorizer, tables, counts, facts)


def update(catalog: Catalog, changes: Changes) -> StageResult:
    categorizer, stored, stored_map = fitted(catalog), catalog.stored("categories"), catalog.stored("category_map")
    assert categorizer and stored is not None and stored_map is not None
    replaced, fresh = changes.rows_of(stored), changes.fresh.drop("entity_id", "family_id")
    is_matched = "entity_id" in changes.fresh.columns
    entities = changes.fresh.select(*KEY, "entity_id", "family_id").dropna() if is_matched else None
    matched = None if entities is None else _matched_categories(catalog, categorizer, fresh, entities)
    rows = _categories(catalog, categorizer, fresh, entities, matched, replaced, changes)
    moves = union([_counts(replaced, -1), _counts(rows, 1)])
    tables = {
        "categories": changes.patch(rows, replaced),
        "category_map": _category_map(union([stored_map.drop("share"), moves])),
    }
    return _result(catalog, categorizer, tables, union([_counts(stored, 1), moves]), {})


def fitted(catalog: Catalog) -> Categorizer | None:
    """Return the categorizer as the run has left it so far."""
    table = catalog.current(MODEL)
    return None if table is None else _categorizer(catalog).restore(read_model(table))


def _categorizer(catalog: Catalog) -> Categorizer:
    categorizer = Categorizer(catalog.settings.categorize, catalog.settings.text, catalog.settings.encoder)
    categorizer.encoding = Encoding(catalog.settings.encoder, NAME, catalog.stored)
    return categorizer


def known_categories(model: DataFrame) -> DataFrame:
    """Return the taxonomy that a stored model was fitted with."""
    ids = _stored_labels(model)["labels"]["categories"]
    return from_columns(model.sparkSession, {"category_id": list(ids.values()), "path": list(ids)}, TAXONOMY)


def _stored_labels(model: DataFrame) -> dict[str, Any]:
    return read_model(model.where(F.col("name") == "labels"))


def _unfitted(catalog: Catalog) -> Categorizer:
    """Return an unfitted categorizer that knows what the master's labels meant in earlier taxonomies."""
    categorizer, table = _categorizer(catalog), catalog.stored(MODEL)
    if table is not None and (labels := categorizer.restore(_stored_labels(table)).labels):
        categorizer.labels = corrections.expecting_children(labels, catalog.corrections)
    return categorizer


def _taxonomy(catalog: Catalog) -> pa.Table | None:
    table = catalog.current("taxonomy")
    return None if table is None else corrections.amended_taxonomy(collect(table), catalog.corrections)


def _matched_categories(
    catalog: Catalog, categorizer: Categorizer, products: DataFrame, entities: DataFrame
) -> DataFrame:
    return categorizer.matched_categories(corrections.with_corrected_master(products, catalog.corrections), entities)


def _all_matched_categories(catalog: Catalog, categorizer: Categorizer) -> DataFrame | None:
    if (entities := catalog.current("entities")) is None:
        return None
    matched = materialize(_matched_categories(catalog, categorizer, catalog.products, entities))
    return broadcast_if_few(matched, matched.count())  # or the join would shuffle every product's features


def _categories(
    catalog: Catalog,
    categorizer: Categorizer,
    products: DataFrame,
    entities: DataFrame | None,
    matched: DataFrame | None,
    stored: DataFrame | None,
    changes: Changes | None = None,
) -> DataFrame:
    """Return the rows of `categories` for these products, which are whole families: corrected, or else predicted."""
    assert categorizer.labels
    given = corrections.given_categories(products, categorizer.labels, catalog.corrections)
    doubted = doubted_categories(products, categorizer.labels, catalog.corrections)
    products = corrections.with_corrected_master(products, catalog.corrections)
    unlabelled = categorizer.with_labels(products).where(F.col("known_category").isNull())
    unlabelled = with_matched_category(corrections.with_branches(unlabelled, catalog.corrections), matched)
    if changes:
        categorizer.encode(unlabelled)
    if stored is not None:
        # A stored category moves only for a clearly better one, which must not keep a withdrawn correction alive.
        inferred = stored.where(~F.col("basis").eqNullSafe(CORRECTION))
        unlabelled = unlabelled.join(inferred.select(*KEY, F.col("category").alias("stored_category")), KEY, "left")
    settled = [materialize(rows) for rows in (given, doubted) if rows is not None]
    for rows in settled:
        unlabelled = unlabelled.join(rows, KEY, "left_anti")
    answers = materialize(categorizer.answers(unlabelled))
    if entities is not None:
        known = _known_categories(categorizer, products, given)
        together = changes.together if changes else lambda rows: rows
        answers = shared_by_variants(answers, known, with_variants(entities), together)
    return materialize(union([answers, *settled]))


def _known_categories(categorizer: Categorizer, products: DataFrame, given: DataFrame | None) -> DataFrame:
    """Return the key, `category` and `category_id` of the labelled master products and the corrected products."""
    assert categorizer.labels
    ids = categorizer.labels.categories
    taxonomy = from_columns(products.sparkSession, {"category_id": list(ids.values()), "path": list(ids)}, TAXONOMY)
    labelled = categorizer.with_labels(products).select(*KEY, F.col("known_category").alias("category"))
    known = labelled.join(F.broadcast(taxonomy.withColumnRenamed("path", "category")), "category", "inner")
    return known if given is None else known.unionByName(given.select(*known.columns))


def _counts(categories: DataFrame, sign: int) -> DataFrame:
    """Return a row of `category_map` for each product, yet to be added up."""
    accepted = F.when(F.col("decision") == "accepted", sign).otherwise(0)
    return categories.select(*_MAP_KEY, F.lit(sign).alias("products"), accepted.alias("accepted"))


def _category_map(counts: DataFrame) -> DataFrame:
    """Return, for each provider's breadcrumb, the categories that its products went to."""
    sums = [F.sum(name).alias(name) for name in ("products", "accepted")]
    counted = counts.where(F.col("breadcrumb") != "").groupBy(*_MAP_KEY).agg(*sums).where(F.col("products") > 0)
    breadcrumb = Window.partitionBy("provider", "breadcrumb")
    return counted.withColumn("share", F.col("products") / F.sum("products").over(breadcrumb))


def _result(
    catalog: Catalog, categorizer: Categorizer, tables: dict[str, Any], counts: DataFrame, facts: dict[str, Any]
) -> StageResult:
    products, accepted = (total or 0 for total in counts.agg(F.sum("products"), F.sum("accepted")).collect()[0])
    summary = f"{accepted:,} accepted, {products - accepted:,} for review"
    if categorizer.labels and (lapsed := corrections.lapsed_categories(categorizer.labels, catalog.corrections)):
        summary += f"; corrections to {', '.join(lapsed)} have lapsed with their category"
    encoding = categorizer.encoding
    if encoding.failure:
        summary += f"; {encoding.failure}"
    facts = {"accepted": accepted, "review": products - accepted} | facts | encoding.facts()
    return StageResult(tables | encoding.tables(catalog.spark), facts, summary)
