"""Corrections and a taxonomy that changes: by accepted proposals, and by new versions of the user's file."""

from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.frames import from_columns
from catint_spark.compute.models import model_table, read_model
from catint_spark.review.rulings import Rulings
from catint_spark.taxonomy import TAXONOMY, lineage, path_key

_LABELS = "labels"  # the part of the categorizer's model that says what each label means today
_TODAY = pa.schema([(name, pa.string()) for name in ("value", "category", "category_id")])


def amended(taxonomy: DataFrame, rulings: Rulings) -> DataFrame:
    """With the categories that proposals made. One that was merged away stays only while a correction names it."""
    made = sorted(rulings.made)
    new = from_columns(rulings.spark, {"category_id": [None] * len(made), "path": made}, TAXONOMY)
    gone = sorted(rulings.merged.keys() - set(rulings.categories))
    kept = taxonomy.where(~F.col("path").isin(gone))
    return kept.unionByName(new.join(kept, "path", "left_anti"), allowMissingColumns=True)


def _labels(model: DataFrame) -> dict[str, Any]:
    return read_model(model.where(F.col("name") == _LABELS))[_LABELS]


def known_categories(model: DataFrame) -> DataFrame:
    ids = _labels(model)["categories"]
    return from_columns(model.sparkSession, {"category_id": list(ids.values()), "path": list(ids)}, TAXONOMY)


def expecting_children(model: DataFrame, rulings: Rulings) -> DataFrame:
    """The categorizer doubts every label of a leaf that has gained children. A proposal moves only its members."""
    labels = _labels(model)
    parents = {path_key(parent) for path in rulings.made for parent in lineage(path)[:-1]}
    origins = {key: (known, was_leaf and key not in parents) for key, (known, was_leaf) in labels["origins"].items()}
    return model.where(F.col("name") != _LABELS).union(
        model_table(rulings.spark, {_LABELS: labels | {"origins": origins}})
    )


def as_of_today(model: DataFrame, rulings: Rulings) -> tuple[DataFrame, list[str]]:
    """Each corrected category under today's path and id, and those that the taxonomy has since split or removed."""
    labels = _labels(model)
    paths = {value: labels["renamed"].get(value, value) for value in rulings.categories}
    rows = [
        {"value": value, "category": path, "category_id": labels["categories"].get(path)}
        for value, path in paths.items()
        if path
    ]
    lapsed = [value for value, path in paths.items() if not path]
    return from_columns(rulings.spark, pa.Table.from_pylist(rows, _TODAY), _TODAY), lapsed
