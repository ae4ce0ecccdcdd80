"""A stage's tables with people's answers in place of the model's."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.feeds.headers import field_name
from catint_spark.products import breadcrumb
from catint_spark.results import CORRECTION
from catint_spark.review.rulings import Rulings
from catint_spark.review.teaching import is_stand_in
from catint_spark.schema import KEY


def rows_like(table: DataFrame, rows: DataFrame, **columns: Column) -> DataFrame:
    """With the table's columns: these, then those that `rows` has, and the others empty."""
    columns = {name: F.col(name) for name in rows.columns} | columns
    empty = {name: F.array() if kind.startswith("array") else F.lit(None) for name, kind in table.dtypes}
    return rows.select(*(columns.get(name, empty[name]).cast(kind).alias(name) for name, kind in table.dtypes))


def categories(table: DataFrame, rulings: Rulings, today: DataFrame) -> DataFrame:
    """`today` is what each corrected `value` has become: its `category`, and that one's `category_id`.

    A corrected master product gets a row too, so that `products` can stay as the file has it.
    """
    labels = rulings.labels.join(F.broadcast(today), "value", "inner")
    ruled = rows_like(
        table,
        labels.join(rulings.products.select(*KEY, breadcrumb().alias("breadcrumb")), KEY, "inner"),
        confidence=F.lit(1.0),
        decision=F.lit("accepted"),
        safe_category=F.col("category"),
        evidence=F.array("reason"),
        basis=F.lit(CORRECTION),
    )
    return table.where(~is_stand_in()).join(labels, KEY, "left_anti").unionByName(ruled)


def attributes(table: DataFrame, rulings: Rulings, learned: Sequence[str]) -> DataFrame:
    """The table names a learned attribute as the settings do."""
    spellings = [F.when(F.col("attribute") == field_name(name), name) for name in learned]
    given = rulings.attributes.withColumn("attribute", F.coalesce(*spellings, "attribute"))
    ruled = rows_like(table, given, confidence=F.lit(1.0), origin=F.lit("given"), source=F.lit(CORRECTION))
    return table.where(~is_stand_in()).join(given, [*KEY, "attribute"], "left_anti").unionByName(ruled)
