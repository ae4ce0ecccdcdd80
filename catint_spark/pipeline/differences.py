"""Two versions of some rows, side by side."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.patch import Patch
from catint_spark.schema import KEY

# The tables of answers by product: each kind of change that `changes` lists, and the column that it follows.
TRACKED = {
    "categories": {"category": "category", "decision": "decision", "safe_category": "safe_category"},
    "entities": {"entity": "entity_id"},
    "clusters": {"cluster": "cluster_id"},
    "attributes": {"attribute": "value"},
}


def key_of(table: str) -> list[str]:
    return [*KEY, "attribute"] if table == "attributes" else KEY


def side_by_side(before: DataFrame, after: DataFrame, key: Sequence[str], columns: Sequence[str]) -> DataFrame:
    """A row for each key, with these columns in the structs `old` and `new`. Null stands for no row."""
    old, new = (rows.select(*key, F.struct(*columns).alias(name)) for rows, name in [(before, "old"), (after, "new")])
    return old.join(new, list(key), "full")


def differing(before: DataFrame, after: DataFrame, key: Sequence[str], columns: Sequence[str]) -> DataFrame:
    """As `side_by_side`, for the keys whose rows differ."""
    return side_by_side(before, after, key, columns).where(~F.col("old").eqNullSafe(F.col("new")))


def as_patch(differences: DataFrame, key: Sequence[str], size: int) -> Patch:
    """From rows of `side_by_side` that hold all columns."""
    rows = differences.where(F.col("new").isNotNull()).select(*key, "new.*")
    return Patch(rows, differences.where(F.col("old").isNotNull()).select(*key), size)
