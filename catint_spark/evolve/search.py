"""The passes over a catalog that find proposals. What reaches the driver has a bounded size."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.cluster.sample import collect_sorted, learning_inputs
from catint_spark.cluster.terms import CHANNELS
from catint_spark.compute.blocks import Blocks
from catint_spark.compute.frames import arrow_schema, as_batch, collect, map_batches
from catint_spark.compute.platform import Shared, materialize
from catint_spark.evolve.census import Census
from catint_spark.evolve.mistakes import mistakes, twins
from catint_spark.evolve.novelties import CANDIDATE_MISFIT, DOUBT_WEIGHT, USUAL_CONFIDENCE, new_categories
from catint_spark.evolve.proposals import Proposal
from catint_spark.featurize import feature_inputs
from catint_spark.products import label
from catint_spark.schema import KEY, PATH_SEPARATOR
from catint_spark.settings.cluster import ClusterSettings, EvolveSettings
from catint_spark.text.features import Channel, Features
from catint_spark.text.vocabulary import Vocabulary

MAX_DISPUTED = 50_000
MAX_CANDIDATES = 30_000
LEAST_NOVELTY = 0.03  # below this, doubt alone would make a candidate
RULED_OUT = 0.002  # the confidence left for a misplaced product's own category
SIBLING_DOUBT = 1 / 3  # siblings are often confused in good faith, so they are allowed only this share of the doubt
CENSUS_CHANNELS = [*CHANNELS, Channel("brand", "stems")]


def take_census(products: DataFrame, language: str, vocabulary: Vocabulary) -> Census | None:
    rows = products.select(label().alias("label"), *feature_inputs(products, CENSUS_CHANNELS, spelled=["title"]))
    return Blocks.of(rows).sum(lambda batch: Census.of(Features(batch, language, vocabulary), batch["label"]))


@dataclass(frozen=True)
class Search:
    products: DataFrame
    census: Census
    settings: EvolveSettings
    language: str
    vocabulary: Vocabulary

    def mistakes(self, opinions: DataFrame) -> Iterator[Proposal]:
        """`misplaced` and `merge` proposals, from the categorizer's held-out answers for the master."""
        settings = self.settings
        opinions = materialize(opinions.where(F.col("value") != F.col("label")).drop("target", "alternatives"))
        counted = collect(opinions.groupBy("label", "value").count().where(F.col("count") > 1))
        confusions = {(row["label"], row["value"]): row["count"] for row in counted.to_pylist()}
        merges = twins(confusions, self.census.sizes, settings.merge_confusion, settings.min_size)
        moves = ["\n".join(move) for pair in merges for move in (pair, pair[::-1])]
        is_twin = F.concat_ws("\n", "label", "value").isin(moves)
        disputed = opinions.where(is_twin | _is_misplaced(settings.misplaced_confidence))
        surest = disputed.orderBy(F.desc("confidence"), *KEY).limit(MAX_DISPUTED)
        texts = self.products.where(label().isNotNull()).select(*KEY, *learning_inputs())
        batch = collect_sorted(texts.join(F.broadcast(surest), KEY, "inner"))
        if batch.num_rows:
            yield from mistakes(Features(batch, self.language, self.vocabulary), merges, self.census, settings.min_size)

    def novelties(self, categories: DataFrame, clustering: ClusterSettings) -> Iterator[Proposal]:
        """`new_category` proposals."""
        # With one category to choose from, the categorizer is always sure.
        confidence = F.col("confidence") if len(self.census.sizes) > 1 else F.lit(USUAL_CONFIDENCE)
        guesses = categories.select(*KEY, F.col("category").alias("guess"), confidence.alias("confidence"))
        novel = self._novel_products().join(guesses, KEY, "inner")
        misfit = F.col("novelty") + DOUBT_WEIGHT * (USUAL_CONFIDENCE - F.col("confidence"))
        candidates = novel.withColumn("misfit", misfit).where(F.col("misfit") > CANDIDATE_MISFIT)
        batch = collect_sorted(candidates.orderBy(F.desc("misfit"), "draw").limit(MAX_CANDIDATES))
        if batch.num_rows >= self.settings.min_size:
            features = Features(batch, self.language, self.vocabulary)
            yield from new_categories(features, self.census, self.settings.min_size, clustering)

    def _novel_products(self) -> DataFrame:
        """The unlabelled products whose `novelty` could make them candidates, with their text."""
        unlabelled = self.products.where(label().isNull())
        stems = [channel.column for channel in CENSUS_CHANNELS if channel.column in unlabelled.columns]
        census, language = Shared(self.census), self.language
        schema = arrow_schema(unlabelled.select(*KEY, *learning_inputs())).append(pa.field("novelty", pa.float64()))

        def keep_novel(batch: pa.RecordBatch) -> pa.RecordBatch:
            novelty = census.value.novelty(Features(batch, language))
            columns = {name: batch[name] for name in batch.schema.names} | {"novelty": novelty}
            return as_batch(columns, schema).filter(pa.array(novelty > LEAST_NOVELTY))

        return map_batches(unlabelled.select(*KEY, *learning_inputs(), *stems), keep_novel, schema)


def _is_misplaced(confidence: float) -> Column:
    own, better = (F.regexp_extract(name, f"^(.*){PATH_SEPARATOR}", 1) for name in ("label", "value"))
    doubt = F.when((own == better) & (own != ""), SIBLING_DOUBT).otherwise(1) * (1 - confidence)
    return (F.col("confidence") >= 1 - doubt) & (F.col("label_confidence") <= RULED_OUT)
