"""Entities under people's word on pairs. Only the entities that an answer touches are grouped again."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.arrays import concatenate
from catint_spark.compute.frames import Columns, map_partitions
from catint_spark.compute.platform import materialize
from catint_spark.products import key_hash
from catint_spark.results import CORRECTION, SIDES, with_sides
from catint_spark.review.answers import PAIR, YES
from catint_spark.review.overrides import rows_like
from catint_spark.review.regroup import APART, BELONGS, TOGETHER, regroup
from catint_spark.review.rulings import Rulings
from catint_spark.schema import KEY, PAIR_KEY

_GROUPS = pa.schema([("node", pa.int64()), ("group", pa.int64())])


def _node(side: str) -> Column:
    return F.xxhash64(f"{side}_provider", f"{side}_id")


def _pair() -> Column:
    return F.sort_array(F.array(*map(_node, SIDES))).alias("pair")


def linked(
    entities: DataFrame, matches: DataFrame, rulings: Rulings, run_id: int
) -> tuple[DataFrame, DataFrame, DataFrame]:
    """The new `entities` and `matches`, and the keys of the touched entities' products.

    Those entities get passing ids, for the pipeline to make lasting.
    """
    entities, matches = materialize(entities), materialize(matches)
    answers = rulings.of_kind(PAIR).select(*KEY, "other_provider", "other_id", F.col("answer") == YES)
    answers = materialize(with_sides(answers.toDF(*PAIR_KEY, "same"), entities))
    touched = answers.select(F.explode(F.array("left_entity_id", "right_entity_id")).alias("entity_id"))
    members = entities.join(F.broadcast(touched), "entity_id", "left_semi").withColumn("node", key_hash())
    members = materialize(members)
    groups = map_partitions(_links(members, matches, answers).repartition(1), _groups, _GROUPS)
    passing_id = F.lower(F.lpad(F.hex(F.xxhash64("group", F.lit(run_id))), 16, "0"))
    regrouped = materialize(members.join(groups, "node", "inner").select(*KEY, passing_id.alias("entity_id")))
    entities = entities.join(F.broadcast(regrouped), KEY, "left_anti").unionByName(regrouped)
    return entities, _matches(matches, answers, regrouped), regrouped.select(*KEY)


def _links(members: DataFrame, matches: DataFrame, answers: DataFrame) -> DataFrame:
    firsts = members.groupBy("entity_id").agg(F.min("node").alias("first"))
    belongs = members.join(firsts, "entity_id", "inner").select("node", "first", F.lit(BELONGS))
    matched = with_sides(matches.where(F.col("decision") == "accepted"), F.broadcast(members.select(*KEY)))
    ruled = answers.select(*map(_node, SIDES), F.when(F.col("same"), TOGETHER).otherwise(APART))
    return belongs.union(matched.select(*map(_node, SIDES), "score")).union(ruled).toDF(*SIDES, "score")


def _groups(batches: Iterator[pa.RecordBatch]) -> Iterator[Columns]:
    if parts := list(batches):
        nodes, groups = regroup(*map(np.asarray, concatenate(parts).columns))
        yield {"node": nodes, "group": groups}


def _matches(matches: DataFrame, answers: DataFrame, regrouped: DataFrame) -> DataFrame:
    """An answered pair is accepted or gone. Any other is accepted if, and only if, it is in one entity."""
    others = matches.withColumn("pair", _pair()).join(F.broadcast(answers.select(_pair())), "pair", "left_anti")
    same = rows_like(
        matches,
        answers.where("same"),
        score=F.lit(1.0),
        decision=F.lit("accepted"),
        evidence=F.lit(f"{CORRECTION}: the same product"),
    )
    pairs = others.drop("pair").unionByName(same)
    for side in SIDES:
        ends = regrouped.toDF(f"{side}_provider", f"{side}_id", side)
        pairs = pairs.join(F.broadcast(ends), [f"{side}_provider", f"{side}_id"], "left")
    is_parted = (F.col("left") != F.col("right")) & (F.col("decision") == "accepted")
    decision = (
        F.when(is_parted, "review").when(F.col("left") == F.col("right"), "accepted").otherwise(F.col("decision"))
    )
    evidence = F.when(is_parted, F.concat("evidence", F.lit("; kept apart by a correction"))).otherwise(
        F.col("evidence")
    )
    return pairs.withColumns({"decision": decision, "evidence": evidence}).select(*matches.columns)
