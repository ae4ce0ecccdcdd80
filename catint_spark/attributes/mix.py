"""The attribute mix of providers and brands, and the table that keeps it from run to run."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from catint_spark.schema import KEY

GROUPINGS = ("provider", "brand")
KEPT_GROUPS = 300  # of each grouping, the largest


def with_brands(attributes: DataFrame, products: DataFrame) -> DataFrame:
    return attributes.join(products.select(*KEY, "brand"), KEY, "inner")


def group_key(by: str, name: Column) -> Column:
    """Feeds differ in how they capitalize a brand."""
    return F.lower(name) if by == "brand" else name


def mix_history(rows: DataFrame, names: Sequence[str], earlier: DataFrame | None, run_id: int, runs: int) -> DataFrame:
    """The `attribute_mix` table: this run's counts, and those of the latest earlier runs.

    `rows` are those of `attributes` with their brands, and `names` the attributes to count.
    """
    counts = rows.where(F.col("attribute").isin(list(names))).groupBy(*GROUPINGS, "attribute", "value").count()
    groups = [F.struct(F.lit(by).alias("by"), group_key(by, F.col(by)).alias("name")) for by in GROUPINGS]
    counts = counts.select(F.inline(F.array(*groups)), "attribute", "value", "count").dropna()
    counts = counts.groupBy("by", "name", "attribute", "value").agg(F.sum("count").alias("products"))
    sized = counts.withColumn("size", F.sum("products").over(Window.partitionBy("by", "name")))
    place = F.dense_rank().over(Window.partitionBy("by").orderBy(F.desc("size"), "name"))
    largest = sized.withColumn("place", place).where(F.col("place") <= KEPT_GROUPS)
    mix = largest.select(F.lit(run_id).cast("long").alias("run_id"), *counts.columns)
    if earlier is None or runs == 1:
        return mix
    kept = earlier.select("run_id").distinct().orderBy(F.desc("run_id")).limit(runs - 1)
    return mix.unionByName(earlier.join(F.broadcast(kept), "run_id", "left_semi"))
