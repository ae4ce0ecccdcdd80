"""Categorize DataFrames of products, with no warehouse."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from catint_spark.base.products import as_products, is_master, key_hash, label
from catint_spark.base.saving import MODEL, Saveable
from catint_spark.base.tabular import Table
from catint_spark.categorize.decisions import NEVER
from catint_spark.categorize.evaluation import Evaluation, evaluate
from catint_spark.categorize.evidence import SPELLED
from catint_spark.categorize.inputs import context, fingerprint, is_copy
from catint_spark.categorize.labels import Labels, Origin, read_moves, reconcile
from catint_spark.categorize.model import CATEGORIES, CategoryModel
from catint_spark.categorize.model_answers import weigh_answers
from catint_spark.categorize.predictions import TARGET, Predictions
from catint_spark.categorize.sampling import sample_predictions
from catint_spark.categorize.start.model import StartModel
from catint_spark.categorize.start.ranker import CALIBRATED_ENCODER
from catint_spark.categorize.start.sample import collect_sample
from catint_spark.categorize.tree import Tree, described
from catint_spark.compute.frames import collect, from_columns, map_batches
from catint_spark.compute.models import model_table, read_model
from catint_spark.compute.platform import Shared
from catint_spark.errors import UserError
from catint_spark.learn.learner import MAX_CLASSES, Learner, drawn, held_out, inputs
from catint_spark.learn.semantic.embeddings import Embedder
from catint_spark.learn.semantic.encoding import Encoding
from catint_spark.learn.semantic.stacking import with_encoder, with_later_products
from catint_spark.schema import KEY, MASTER
from catint_spark.settings import Settings
from catint_spark.settings.categorize import CategorizeSettings
from catint_spark.settings.encoder import EncoderSettings
from catint_spark.settings.run import TextSettings
from catint_spark.text.features import Features

START_LABELS = 2  # labels for each category: with fewer, the cold start from category names is used
_RENAMED = pa.schema([("written_label", pa.string()), ("renamed_label", pa.string())])

Matched = Callable[[], DataFrame | None]


class Categorizer(Saveable):
    """Learns the categories of a master catalog, and puts other products into them."""

    def __init__(
        self,
        settings: CategorizeSettings | None = None,
        text: TextSettings | None = None,
        encoder: EncoderSettings | None = None,
    ) -> None:
        self.settings = settings or CategorizeSettings()
        self.text = text or TextSettings()
        self.learner = Learner(self.settings.method, self.text.language, self.settings.sample)
        self.encoding = Encoding(encoder)
        self.labels: Labels | None = None
        self.start: StartModel | None = None  # where there was no master to learn from
        self._label_counts = (0, 0)  # of the master, and of answers for the feeds' products
        self._model: CategoryModel | None = None

    @property
    def model(self) -> CategoryModel:
        if self._model is None:
            raise UserError("Call fit first.")
        return self._model

    def fit(
        self, master: Table | None, unlabelled: Table | None = None, taxonomy: pa.Table | None = None
    ) -> "Categorizer":
        """Learn from the master's `category` column, from a `taxonomy` (see `parse_taxonomy`), or from both."""
        frames = [] if master is None else [_as_master(master)]
        frames += [] if unlabelled is None else [as_products(unlabelled)]
        if not frames:
            raise UserError("fit needs a master, or a taxonomy and some products.")
        products = frames[0].unionByName(frames[1], allowMissingColumns=True) if frames[1:] else frames[0]
        return self.fit_catalog(products, taxonomy)

    def fit_catalog(
        self, products: DataFrame, taxonomy: pa.Table | None = None, matched: Matched = lambda: None
    ) -> "Categorizer":
        """As `fit`, for the master and the feeds in one DataFrame.

        `matched` returns the `matched_categories`. It is called last, so that matching can go on meanwhile.
        """
        self.labels, unlabelled = self.read_labels(products, taxonomy)
        if not self.labels.categories:
            raise UserError("No master product has a category. Give the master a category column, or give a taxonomy.")
        labelled, self.start, self.encoding.budget = self.with_labels(products), None, self.encoding.settings.budget
        is_start = taxonomy is not None and self._suits_start(len(self.labels.categories))
        if is_start and (embedder := self.encoding.for_fit(products.sparkSession)):
            self._model = self._fit_start(labelled, embedder)
            return self
        sampled = F.col("known_category").isNull() & drawn(key_hash(), self.settings.sample / max(unlabelled, 1))
        feed = labelled.where(sampled)
        by_people = labelled.where(~F.col("by_model")) if "by_model" in labelled.columns else labelled
        self._model = self._fit_labels(by_people, by_people, feed, matched, unlabelled)
        if by_people is not labelled:
            ranked, credible = weigh_answers(labelled.where("by_model").dropna(subset=["known_category"]), self._model)
            self._model = replace(
                self._fit_labels(by_people.unionByName(credible), by_people, feed, matched, unlabelled), ranked=ranked
            )
        return self

    def _fit_labels(
        self, products: DataFrame, by_people: DataFrame, feed: DataFrame, matched: Matched, unlabelled: int
    ) -> CategoryModel:
        """Learn from `products`. Decisions are fitted on the labels of `by_people`, and on a sample of the feed."""
        assert self.labels
        classes, ids = (
            {TARGET: [described(path) for path in self.labels.categories]},
            [*self.labels.categories.values()],
        )
        targets = {TARGET: F.col("known_category")}
        learned = self.learner.fit(products, targets, classes)
        if self.settings.method == "auto":
            learned = with_encoder(learned, by_people, targets, classes, self.encoding, unlabelled)
        sample = sample_predictions(
            with_matched_category(feed, matched()), by_people.dropna(subset=["known_category"]), learned, ids
        )
        return CategoryModel.fit(learned, sample, ids, self.settings)

    def _suits_start(self, categories: int) -> bool:
        """Return whether there are so few labels that the cold start from category names is better."""
        # Answers go to the hardest products, so they can't stand in for a master until they are very many.
        master, answers = self._label_counts
        few = master < START_LABELS * categories and master + answers <= self.encoding.budget / 2
        return few and self.settings.method == "auto"

    def _fit_start(self, products: DataFrame, embedder: Embedder) -> CategoryModel:
        assert self.labels
        batch, categories = collect_sample(products, self.encoding.budget), self.labels.categories
        if not batch.num_rows:
            raise UserError("fit needs a master, or a taxonomy and some products.")
        self.encoding.budget -= batch.num_rows
        language, ids = self.learner.language, list(categories.values())
        self.start, ranked, student = StartModel.fit(batch, list(categories), language, embedder, self.encoding.model)
        # A person's answer is no prediction, and would lower the thresholds for the products that are.
        rows = np.flatnonzero(np.asarray(batch["known_category"].is_null()) | np.asarray(batch["by_model"]))
        features = Features(batch.take(rows), language)
        sample = Predictions.of(student, Tree(list(categories), ids), features, ranked.ranking(rows))
        model = CategoryModel.start(student, sample, ranked, ids, self.settings)
        is_calibrated = embedder.encoder.digest == CALIBRATED_ENCODER
        return model if is_calibrated else replace(model, threshold=NEVER, is_start=False)

    def transform(self, products: Table) -> DataFrame:
        """Return a row of `categories` for each product."""
        products = as_products(products)
        return self.encode(products).answers(products)

    def encode(self, products: DataFrame) -> "Categorizer":
        """If the fit used the encoder, encode those of these products that are new, within the budget."""
        if not self.start:
            self._model = replace(self.model, learned=with_later_products(self.model.learned, products, self.encoding))
        if not self.start or not self.encoding.budget:
            return self
        model, batch = self.model, collect_sample(products.drop("known_category"), self.encoding.settings.budget)
        batch = batch.filter(pa.array(model.ranked.find(batch["fingerprint"]) < 0)).slice(0, self.encoding.budget)
        if batch.num_rows and (embedder := self.encoding.of(products.sparkSession, self.start.encoder)):
            self.encoding.budget -= batch.num_rows
            self._model = replace(model, ranked=self.start.rank(batch, model.learned, embedder).after(model.ranked))
        return self

    def answers(self, products: DataFrame) -> DataFrame:
        """As `transform`, without encoding anything."""
        shared = Shared(replace(self.model, learned=self.model.learned.for_ranking()))
        return map_batches(self.with_inputs(products), lambda batch: shared.value.answer(batch), CATEGORIES)

    def with_inputs(self, products: DataFrame) -> DataFrame:
        """Return the columns that `model` reads."""
        # A master product that has a label and is still here lost its category, which a person should see.
        return products.select(
            *KEY,
            *inputs(products, self.model.learned, SPELLED),
            *context(products),
            *([fingerprint()] if len(self.model.ranked.fingerprints) else []),
            (F.coalesce(F.trim(label()), F.lit("")) == "").alias("may_accept"),
        )

    def held_out(self, master: Table) -> DataFrame:
        """Return a row of `HELD_OUT` for each labelled product of the fit: its prediction without its own label."""
        products = master if "provider" in master.columns else _as_master(master)
        return held_out(self.with_labels(as_products(products)), self.model.learned, {TARGET: F.col("known_category")})

    def evaluate(self) -> Evaluation:
        """Return how well the master's own held-out labels were predicted."""
        return evaluate(self.model.tree, self.model.learned.held_out[TARGET], self.model.threshold)

    def read_labels(self, products: DataFrame, taxonomy: pa.Table | None) -> tuple[Labels, int]:
        """Return the categories with what each label means, and the number of products that need a category."""
        counts = products.groupBy(label().alias("label")).agg(F.count("*"), F.count_if(is_copy()))
        written, totals, answers = collect(counts.limit(MAX_CLASSES + 2)).to_pydict().values()
        sizes = dict(zip(written, totals, strict=True))
        unlabelled = sizes.pop(None, 0)
        self._label_counts = (sum(sizes.values()) - sum(answers), sum(answers))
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

    def matched_categories(self, products: DataFrame, entities: DataFrame) -> DataFrame:
        """Return the key and `matched_category` of each unlabelled product whose entity's master products agree."""
        entities = entities.select(*KEY, "entity_id")
        master = self.with_labels(products).where(is_master()).select(*KEY, "known_category")
        master = master.join(entities.where(is_master()), KEY, "inner")
        agreed = master.groupBy("entity_id").agg(
            F.min("known_category").alias("one"), F.max("known_category").alias("other")
        )
        unlabelled = master.where(F.col("known_category").isNull()).select(*entities.columns)
        matched = entities.where(~is_master()).union(unlabelled).join(agreed.where("one = other"), "entity_id", "inner")
        return matched.select(*KEY, F.col("one").alias("matched_category"))

    def state(self) -> dict[str, Any]:
        """Return the named arrays for `model_table`."""
        state = self.model.state()
        assert self.labels
        return state | (self.start.state() if self.start else {}) | {"labels": asdict(self.labels)}

    def restore(self, state: dict[str, Any]) -> "Categorizer":
        """Restore the model from `state`.

        Its `labels` alone are enough for the next fit to follow a changing taxonomy.
        """
        origins = {key: Origin(*origin) for key, origin in state["labels"]["origins"].items()}
        self.labels = Labels(**state["labels"] | {"origins": origins})
        self._model = CategoryModel.from_state(state) if "classes" in state else None
        if "start.encoder" in state:
            self.start = StartModel.from_state(state, self.model.tree, self.model.learned.vocabulary.background)
        return self

    def _saved(self, spark: SparkSession) -> tuple[Settings, dict[str, DataFrame]]:
        tables = {MODEL: model_table(spark, self.state())} | self.encoding.all_tables(spark)
        return Settings(categorize=self.settings, text=self.text, encoder=self.encoding.settings), tables

    @classmethod
    def _loaded(cls, settings: Settings, tables: dict[str, DataFrame]) -> Self:
        categorizer = cls(settings.categorize, settings.text, settings.encoder)
        categorizer.encoding.stored = tables.get
        categorizer.restore(read_model(tables[MODEL]))
        return categorizer


def with_matched_category(products: DataFrame, matched: DataFrame | None) -> DataFrame:
    """Return the products with their `matched_category`, if the catalog has been matched."""
    return products if matched is None else products.join(matched, KEY, "left")


def _as_master(frame: Table) -> DataFrame:
    return as_products(frame, MASTER).withColumn("provider", F.lit(MASTER))
