"""Matching a whole catalog: records, rarity, candidates, and a judge that learns from a sample of them."""

from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.arrays import concatenate
from catint_spark.compute.blocks import Blocks
from catint_spark.compute.exchange import Exchange, Tables
from catint_spark.compute.platform import Shared, partitions_for
from catint_spark.errors import UserError
from catint_spark.match import prior
from catint_spark.match.candidates import Candidates
from catint_spark.match.columns import values
from catint_spark.match.entities import Resolved, find_entities
from catint_spark.match.fields import choose_fields, record_inputs
from catint_spark.match.keys import index_entries
from catint_spark.match.layout import Layout
from catint_spark.match.model import Judge
from catint_spark.match.pairs import pair_ids
from catint_spark.match.rarity import Rarity, count_tokens, table_bits
from catint_spark.match.records import encode
from catint_spark.match.resolve import NODE_COLUMNS
from catint_spark.settings.match import MatchSettings
from catint_spark.text.hashing import mix

SAMPLED_PAIRS = 100_000
RECORDS_PER_BUCKET = 125_000
ONE_BUCKET_RECORDS = 15_000  # up to here, shuffles would cost more than a second task saves

Summary = tuple[pa.RecordBatch, pa.RecordBatch, int]


@dataclass(frozen=True)
class Matching:
    """A catalog whose candidate pairs have been compared."""

    candidates: Candidates
    judge: Judge
    records: Blocks[pa.RecordBatch]
    entries: Blocks[pa.RecordBatch]
    compared: Blocks[Tables]
    tally: dict[str, int]

    def resolve(self) -> Resolved:
        nodes = self.records.map(lambda records: records.select(NODE_COLUMNS))
        pairs = self.compared.map(lambda tables: tables["pairs"])
        rows = self.tally["records"] + self.tally["plausible_pairs"]
        return find_entities(nodes, pairs, self.judge, self.candidates.exchange, rows)


def match(products: DataFrame, settings: MatchSettings, language: str, judge: Judge | None = None) -> Matching:
    """Compare the products, and learn a judge from them unless one is given."""
    if judge is None:
        fields, size = choose_fields(products, settings)
        layout = Layout(fields, language)
    else:
        layout, size = judge.classifier.layout, products.count()
    if not size:
        raise UserError("There are no products to match.")
    records = encoded(products, layout, settings, F.lit(0)).keep()
    counts = records.sum(partial(count_tokens, layout=layout, bits=table_bits(size)))
    rarity = Shared(Rarity.of(np.asarray(counts), size))
    candidates = Candidates(exchange_for(products, size), layout, rarity, floor_for(settings))
    entries = records.map(lambda batch: index_entries(batch, rarity.value)).keep()
    compared = candidates.compare(candidates.find(entries), records).keep()
    sample, tally = sample_pairs(compared)
    share = sample.num_rows / tally["plausible_pairs"] if sample.num_rows else 1.0
    judge = judge or Judge.learn(sample, share, layout, rarity.value, settings)
    return Matching(candidates, judge, records, entries, compared, tally | {"records": size})


def encoded(products: DataFrame, layout: Layout, settings: MatchSettings, settled: Column) -> Blocks[pa.RecordBatch]:
    return Blocks.of(record_inputs(products, layout, settings, settled)).map(partial(encode, layout=layout))


def exchange_for(products: DataFrame, size: int) -> Exchange:
    return Exchange(
        1 if size <= ONE_BUCKET_RECORDS else partitions_for(products.sparkSession, size, RECORDS_PER_BUCKET)
    )


def floor_for(settings: MatchSettings) -> float:
    """The paper's methods learn from unlike pairs too, and owe nothing to the prior."""
    return prior.HOPELESS if settings.method == "auto" else -np.inf


def sample_pairs(compared: Blocks[Tables]) -> tuple[pa.RecordBatch, dict[str, int]]:
    """The pairs with the smallest hashes, and the totals of the work that led to all of them."""

    def smallest(pairs: pa.RecordBatch) -> pa.RecordBatch:
        return pairs.take(np.argsort(mix(pair_ids(pairs)))[:SAMPLED_PAIRS])

    def summary(tables: Tables) -> Summary:
        return smallest(tables["pairs"]), tables["tally"], tables["pairs"].num_rows

    def merged(one: Summary, other: Summary) -> Summary:
        return smallest(concatenate([one[0], other[0]])), concatenate([one[1], other[1]]), one[2] + other[2]

    sample, tally, plausible = cast(Summary, compared.sum(summary, merged))
    totals = {name: int(values(tally, name).sum()) for name in ("pairs", "sketch_pairs")}
    return sample, totals | {"largest_block": int(values(tally, "largest_block").max()), "plausible_pairs": plausible}
