"""Entity ids that last: the matcher's groups take over the ids that their members had.

An id of the first run is the matcher's own. A later one ends in `-RUN`, which tells its age and means
that no id is ever issued twice.
"""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from catint_spark.compute.frames import kept_for_joins
from catint_spark.compute.platform import materialize
from catint_spark.pipeline.draft import Draft
from catint_spark.schema import KEY

RETIRED = "retired_entities"  # the last id of each retired product, for the day that it comes back


def _born(entity_id: str) -> Column:
    return F.concat(F.lit("0"), F.regexp_extract(entity_id, r"-(\d+)$", 1)).cast("long")


def _first(rows: DataFrame, within: str, *order: Column) -> DataFrame:
    rank = F.row_number().over(Window.partitionBy(within).orderBy(*order))
    return rows.withColumn("rank", rank).where("rank = 1").drop("rank")


def stable_ids(groups: DataFrame, live: DataFrame, retired: DataFrame, run_id: int) -> tuple[DataFrame, DataFrame]:
    """The new `entities`, and the merges and splits. All three inputs have the key and `entity_id`."""
    known = live.withColumn("was_live", F.lit(1)).unionByName(retired.withColumn("was_live", F.lit(0)))
    members = groups.select(*KEY, F.col("entity_id").alias("group"))
    members = materialize(members.join(known.withColumnRenamed("entity_id", "old_id"), KEY, "left"))

    # Most groups carry their members' stored id already, and need no second look.
    moved = members.where(~F.col("group").eqNullSafe(F.col("old_id")))
    touched = moved.select(F.explode(F.array("group", "old_id")).alias("group"))
    parts = members.join(touched, "group", "left_semi").groupBy("group", "old_id")
    shares = materialize(parts.agg(F.count("*").alias("size"), F.sum("was_live").alias("live")))

    # On a split the larger part keeps the id, and on a merge the older id survives.
    claims = _first(shares.where("old_id is not null"), "old_id", F.desc("live"), F.desc("size"), F.asc("group"))
    kept = _first(claims, "group", _born("old_id"), F.desc("size"), F.asc("old_id"))
    issued = F.concat(F.substring(F.sha1("group"), 1, 16), F.lit(f"-{run_id}"))
    outcome = shares.join(kept.select("group", F.col("old_id").alias("kept")), "group", "left")
    outcome = materialize(outcome.withColumn("new_id", F.coalesce("kept", issued)))

    renamed = members.join(outcome.select("group", "new_id").distinct(), "group", "left")
    entities = renamed.select(*KEY, F.coalesce("new_id", "group").alias("entity_id"))
    return entities, _events(outcome, run_id)


def _events(outcome: DataFrame, run_id: int) -> DataFrame:
    """A row for each move of live products from one id to another: a split if the old id lives on, else a merge."""
    survives = F.max(F.col("old_id") == F.col("new_id")).over(Window.partitionBy("old_id"))
    moves = outcome.withColumn("survives", survives).where((F.col("live") > 0) & (F.col("old_id") != F.col("new_id")))
    return moves.select(
        F.lit(run_id).cast("long").alias("run_id"),
        F.when(F.col("survives"), "split").otherwise("merge").alias("change"),
        F.col("old_id").alias("old_entity_id"),
        F.col("new_id").alias("new_entity_id"),
        F.col("live").alias("products"),
    )


def keep_entity_ids(draft: Draft) -> None:
    """Give the draft's `entities` their lasting ids."""
    live = draft.stored("entities")
    if live is None and draft.summary.run_id == 1:
        return
    groups = draft.tables["entities"]
    live = groups.limit(0) if live is None else live
    retired, run_id = _retired(draft, live), draft.summary.run_id
    if (stale := draft.patched.get("entities")) is None:
        entities, events = stable_ids(groups, live, retired, run_id)
        draft.put("entities", entities)
    else:
        # Only the entities that a changed product is in, or was in, can gain or lose an id.
        sides, known = (groups, live, retired), groups.unionByName(live).unionByName(retired)
        ids = kept_for_joins(known.join(stale, KEY, "left_semi").select("entity_id"))
        members, live_members, retired_members = (side.join(ids, "entity_id", "left_semi") for side in sides)
        members = materialize(members)
        entities, events = stable_ids(members, live_members, retired_members, run_id)
        keys = kept_for_joins(members.select(*KEY).union(stale))
        draft.patch("entities", live.join(keys, KEY, "left_anti").unionByName(materialize(entities)), keys)
    draft.put("entity_changes", events)
    remember_retired(draft)


def _retired(draft: Draft, like: DataFrame) -> DataFrame:
    stored = draft.stored(RETIRED)
    return like.limit(0) if stored is None else stored


def remember_retired(draft: Draft) -> None:
    before, now = draft.stored("entities"), draft.current("entities")
    if before is None:
        return
    known = draft.may_differ("entities", before).unionByName(_retired(draft, before))
    draft.put(RETIRED, known if now is None else known.join(draft.may_differ("entities", now), KEY, "left_anti"))


def record_reversals(draft: Draft) -> None:
    """The merges and splits of a rollback, whose ids are given."""
    before, now = draft.stored("entities"), draft.current("entities")
    if before is not None and now is not None:
        ids = before.withColumnRenamed("entity_id", "old_id").join(now.withColumnRenamed("entity_id", "new_id"), KEY)
        shares = ids.groupBy("old_id", "new_id").agg(F.count("*").alias("live"))
        draft.put("entity_changes", _events(shares, draft.summary.run_id))
