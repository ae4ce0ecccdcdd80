"""The `changes` table: what a run changed for each product, so that nobody downstream compares catalogs."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.frames import union
from catint_spark.compute.platform import materialize
from catint_spark.pipeline.draft import Draft
from catint_spark.pipeline.intake import ADDED, RETIRED, Delta
from catint_spark.schema import KEY

# For each table, the kinds of change and the column that each follows.
TRACKED = {
    "categories": {"category": "category", "decision": "decision", "safe_category": "safe_category"},
    "entities": {"entity": "entity_id"},
    "clusters": {"cluster": "cluster_id"},
    "attributes": {"attribute": "value"},
}


def _rows(frame: DataFrame, change: Column, **details: Column) -> DataFrame:
    texts = (details.get(name, F.lit(None)).cast("string").alias(name) for name in ("attribute", "before", "after"))
    return frame.select(*KEY, change.alias("change"), *texts)


def _differences(before: DataFrame, after: DataFrame, columns: dict[str, str]) -> DataFrame:
    by_attribute = {"attribute": F.col("attribute")} if "attribute" in after.columns else {}
    keys, values = (
        [*KEY, *by_attribute],
        F.struct(*(F.col(name).cast("string").alias(name) for name in columns.values())),
    )
    both = before.select(*keys, values.alias("old")).join(after.select(*keys, values.alias("new")), keys, "full")
    pairs = [
        F.struct(F.lit(change).alias("change"), F.col("old")[name].alias("before"), F.col("new")[name].alias("after"))
        for change, name in columns.items()
    ]
    differing = both.where(~F.col("old").eqNullSafe(F.col("new"))).select(*keys, F.inline(F.array(*pairs)))
    differing = differing.where(~F.col("before").eqNullSafe(F.col("after")))
    return _rows(differing, F.col("change"), before=F.col("before"), after=F.col("after"), **by_attribute)


def record_changes(draft: Draft, delta: Delta) -> None:
    if draft.stored("products") is None:
        changes = _rows(draft.require("products"), F.lit(ADDED))
        draft.summary.changes = {ADDED: delta.count()}
    elif parts := _parts(draft, delta):
        changes = materialize(union(parts))
        draft.summary.changes = dict(sorted(map(tuple, changes.groupBy("change").count().collect())))
    if draft.summary.changes:
        draft.put("changes", changes.select(F.lit(draft.summary.run_id).cast("long").alias("run_id"), "*"))


def _parts(draft: Draft, delta: Delta) -> list[DataFrame]:
    parts = []
    for name in TRACKED.keys() & (draft.tables.keys() | draft.dropped):
        before, after = draft.stored(name), draft.current(name)
        empty = draft.require(name).limit(0)
        before, after = (empty if table is None else draft.may_differ(name, table) for table in (before, after))
        parts.append(_differences(before, after, TRACKED[name]))
    if delta.keys is None:
        return parts
    # That a product came or went says it all, apart from the entity that it joined or left.
    came_or_went = delta.keys.where(F.col("change").isin(ADDED, RETIRED)).select(*KEY, F.lit(True).alias("whole"))
    is_news = F.col("whole").isNull() | (F.col("change") == "entity")
    parts = [part.join(came_or_went, KEY, "left").where(is_news).drop("whole") for part in parts]
    return [_rows(delta.keys, F.col("change")), *parts]
