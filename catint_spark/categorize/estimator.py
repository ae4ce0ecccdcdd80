"""Categorize DataFrames of products, with no warehouse."""

from dataclasses import asdict, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.categorize.evaluation import Evaluation, evaluate
from catint_spark.categorize.evidence import SPELLED
from catint_spark.categorize.labels import Labels, Origin, read_moves, reconcile
from catint_spark.categorize.model import CATEGORIES, CategoryModel
from catint_spark.categorize.predictions import TARGET, Predictions
from catint_spark.categorize.resemblance import TITLE
from catint_spark.categorize.shelves import NO_SHELF
from catint_spark.categorize.tree import Tree, described
from catint_spark.compute.blocks import Blocks
from catint_spark.compute.frames import collect, from_columns, map_batches
from catint_spark.compute.platform import Shared
from catint_spark.errors import UserError
from catint_spark.featurize import feature_inputs
from catint_spark.learn.learner import MAX_CLASSES, Learner, drawn, held_out, inputs
from catint_spark.learn.model import Model
from catint_spark.products import as_products, breadcrumb, key_hash, label
from catint_spark.schema import KEY, MASTER
from catint_spark.settings.categorize import CategorizeSettings
from catint_spark.settings.run import TextSettings
from catint_spark.text.features import Features

_RENAMED = pa.schema([("written_label", pa.string()), ("renamed_label", pa.string())])


class Categorizer:
    """Learns the categories of a master catalog, and puts other products into them."""

    def __init__(self, settings: CategorizeSettings | None = None, text: TextSettings | None = None) -> None:
        self.settings = settings or CategorizeSettings()
        self.learner = Learner(self.settings.method, (text or TextSettings()).language, self.settings.sample)
        self.labels: Labels | None = None
        self._model: CategoryModel | None = None

    @property
    def model(self) -> CategoryModel:
        if self._model is None:
            raise UserError("Call fit first.")
        return self._model

    def fit(
        self, master: DataFrame | None, unlabelled: DataFrame | None = None, taxonomy: pa.Table | None = None
    ) -> "Categorizer":
        """Learn from the master's `category` column, from a `taxonomy` (see `parse_taxonomy`), or from both."""
        frames = [] if master is None else [_as_master(master)]
        frames += [] if unlabelled is None else [as_products(unlabelled)]
        if not frames:
            raise UserError("fit needs a master, or a taxonomy and some products.")
        products = frames[0].unionByName(frames[1], allowMissingColumns=True) if frames[1:] else frames[0]
        return self.fit_catalog(products, taxonomy)

    def fit_catalog(
        self, products: DataFrame, taxonomy: pa.Table | None = None, entities: DataFrame | None = None
    ) -> "Categorizer":
        """As `fit`, for the master and the feeds in one DataFrame."""
        self.labels, unlabelled = self.read_labels(products, taxonomy)
        if not self.labels.categories:
            raise UserError("No master product has a category. Give the master a category column, or give a taxonomy.")
        labelled = self.with_labels(products)
        classes = {TARGET: [described(path) for path in self.labels.categories]}
        learned = self.learner.fit(labelled, {TARGET: F.col("known_category")}, classes)
        sampled = F.col("known_category").isNull() & drawn(key_hash(), self.settings.sample / max(unlabelled, 1))
        feed = self.with_matches(labelled.where(sampled), products, entities)
        sample = _predictions(feed, labelled.dropna(subset=["known_category"]), learned)
        self._model = CategoryModel.fit(learned, sample, list(self.labels.categories.values()), self.settings)
        return self

    def transform(self, products: DataFrame) -> DataFrame:
        """A row of `categories` for each product."""
        products, model = as_products(products), self.model
        shared = Shared(replace(model, learned=model.learned.for_ranking()))
        # A master product that has a label and is still here lost its category, which a person should see.
        frame = products.select(
            *KEY,
            *inputs(products, model.learned, SPELLED),
            *_context(products),
            (F.coalesce(F.trim(label()), F.lit("")) == "").alias("may_accept"),
        )
        return map_batches(frame, lambda batch: shared.value.answer(batch), CATEGORIES)

    def held_out(self, master: DataFrame) -> DataFrame:
        """For each labelled product that was fitted on, the answer had its label been unknown. See `HELD_OUT`."""
        products = master if "provider" in master.columns else _as_master(master)
        return held_out(self.with_labels(as_products(products)), self.model.learned, {TARGET: F.col("known_category")})

    def evaluate(self) -> Evaluation:
        """How well the master's own held-out labels were predicted."""
        return evaluate(self.model.tree, self.model.learned.held_out[TARGET], self.model.threshold)

    def read_labels(self, products: DataFrame, taxonomy: pa.Table | None) -> tuple[Labels, int]:
        """The categories and what each label means, and the number of products that need a category."""
        counted = collect(products.groupBy(label().alias("label")).count().limit(MAX_CLASSES + 2))
        sizes = dict(zip(*counted.to_pydict().values(), strict=True))
        unlabelled = sizes.pop(None, 0)
        if max(len(sizes), len(taxonomy or ())) > MAX_CLASSES:
            raise UserError(f"There are over {MAX_CLASSES:,} categories, the limit. Is it the right column?")
        ids = None
        if taxonomy is not None:
            ids = dict(zip(taxonomy["path"].to_pylist(), taxonomy["category_id"].to_pylist(), strict=True))
        moves = read_moves(self.settings.taxonomy_map) if self.settings.taxonomy_map else None
        labels = reconcile(sizes, ids, moves, self.labels)
        return labels, unlabelled + sum(sizes[old] for old, new in labels.renamed.items() if new is None)

    def with_labels(self, products: DataFrame) -> DataFrame:
        """Add `known_category`: a master product's category in today's taxonomy, or null."""
        if not self.labels or not (renamed := self.labels.renamed):
            return products.withColumn("known_category", label())
        columns = dict(zip(_RENAMED.names, (list(renamed), list(renamed.values())), strict=True))
        table = F.broadcast(from_columns(products.sparkSession, columns, _RENAMED))
        known = F.when(F.col("written_label").isNull(), label()).otherwise(F.col("renamed_label"))
        joined = products.join(table, label() == F.col("written_label"), "left")
        return joined.withColumn("known_category", known).drop(*_RENAMED.names)

    def with_matches(self, products: DataFrame, catalog: DataFrame, entities: DataFrame | None) -> DataFrame:
        """Add `matched_category`: that of the catalog's master products in the same entity, where they agree."""
        if entities is None:
            return products
        entities = entities.select(*KEY, "entity_id")
        known = self.with_labels(catalog).select(*KEY, "known_category").dropna().join(entities, KEY, "inner")
        agreed = known.groupBy("entity_id").agg(
            F.min("known_category").alias("one"), F.max("known_category").alias("other")
        )
        matched = entities.join(agreed.where(F.col("one") == F.col("other")), "entity_id", "inner")
        return products.join(matched.select(*KEY, F.col("one").alias("matched_category")), KEY, "left")

    def state(self) -> dict[str, Any]:
        """For `model_table`."""
        assert self.labels
        return self.model.state() | {"labels": asdict(self.labels)}

    def restore(self, state: dict[str, Any]) -> "Categorizer":
        """From `state`. Its `labels` alone are enough for the next fit to follow a changing taxonomy."""
        origins = {key: Origin(*origin) for key, origin in state["labels"]["origins"].items()}
        self.labels = Labels(**state["labels"] | {"origins": origins})
        self._model = CategoryModel.from_state(state) if "classes" in state else None
        return self


def _as_master(frame: DataFrame) -> DataFrame:
    return as_products(frame, MASTER).withColumn("provider", F.lit(MASTER))


def _context(products: DataFrame) -> list[Any]:
    """What `Predictions` and `CategoryModel.answer` read besides the text."""
    shelf = F.when(F.trim(breadcrumb()) != "", F.xxhash64("provider", breadcrumb())).otherwise(NO_SHELF)
    optional = [
        (F.col(name) if name in products.columns else F.lit(None).cast("string")).alias(name)
        for name in ("matched_category", "stored_category", "branch")
    ]
    return [shelf.alias("shelf"), *optional]


def _predictions(feed: DataFrame, master: DataFrame, learned: Model) -> Predictions:
    """For a sample of the feed and for the master's held-out products, in one pass."""
    shared = Shared((learned, Tree(learned.classes[TARGET])))
    titles = master.select(key_hash().alias("key"), *feature_inputs(master, [TITLE]), F.lit(True).alias("is_labelled"))
    rows = feed.select(*inputs(feed, learned), *_context(feed), F.lit(False).alias("is_labelled"))

    def predict(batch: pa.RecordBatch) -> list[Predictions]:
        (model, tree), is_labelled = shared.value, batch["is_labelled"]
        held, others = (Features(batch.filter(side), model.language) for side in (is_labelled, pc.invert(is_labelled)))
        parts = [Predictions.held_out(model, held)] if held.batch.num_rows else []
        return [*parts, Predictions.of(model, tree, others)] if others.batch.num_rows else parts

    if not (parts := Blocks.of(rows.unionByName(titles, allowMissingColumns=True)).sum(predict)):
        raise UserError("fit needs a master, or a taxonomy and some products.")
    return Predictions.stack(parts)
