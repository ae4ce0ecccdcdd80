"""Entity ids that last: the matcher's groups take over the ids that their members had.

An id of the first run is the matcher's own. A later one ends in `-RUN`, which tells its age and means
that no id is ever issued twice.
"""

from collections.abc import Callable
from typing import cast

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from catint_spark.compute.frames import union
from catint_spark.compute.patch import Patch
from catint_spark.compute.platform import materialize
from catint_spark.schema import KEY, REUSED_IDS
from catint_spark.stage import Catalog, Changes

RETIRED = "retired_entities"  # the last id of each retired product, for the day that it comes back
EVENTS = "entity_changes"


def _born(entity_id: str) -> Column:
    return F.concat(F.lit("0"), F.regexp_extract(entity_id, r"-(\d+)$", 1)).cast("long")


def _first(rows: DataFrame, within: str, *order: Column) -> DataFrame:
    rank = F.row_number().over(Window.partitionBy(within).orderBy(*order))
    return rows.withColumn("rank", rank).where("rank = 1").drop("rank")


def stable_ids(
    groups: DataFrame,
    live: DataFrame,
    retired: DataFrame,
    run_id: int,
    together: Callable[[DataFrame], DataFrame] = lambda rows: rows,
) -> tuple[DataFrame, DataFrame]:
    """The new `entities`, and the merges and splits. All three inputs have the key and `entity_id`."""
    known = live.withColumn("was_live", F.lit(1)).unionByName(retired.withColumn("was_live", F.lit(0)))
    members = together(groups).select(*KEY, F.col("entity_id").alias("group"))
    members = together(materialize(members.join(together(known).withColumnRenamed("entity_id", "old_id"), KEY, "left")))

    # Most groups carry their members' stored id already, and need no second look.
    moved = members.where(~F.col("group").eqNullSafe(F.col("old_id")))
    touched = moved.select(F.explode(F.array("group", "old_id")).alias("group"))
    parts = members.join(touched, "group", "left_semi").groupBy("group", "old_id")
    shares = together(materialize(parts.agg(F.count("*").alias("size"), F.sum("was_live").alias("live"))))

    # On a split the larger part keeps the id, or of equal parts the one that stayed.
    # On a merge the older id survives, but never a returning product's over one in use.
    stayed = F.col("group") == F.col("old_id")
    order = [F.desc("live"), F.desc("size"), stayed.desc(), F.asc("group")]
    claims = _first(shares.where("old_id is not null"), "old_id", *order)
    kept = _first(claims, "group", F.col("live") == 0, _born("old_id"), F.desc("size"), F.asc("old_id"))
    issued = F.concat(F.substring(F.sha1("group"), 1, 16), F.lit(f"-{run_id}"))
    outcome = shares.join(kept.select("group", F.col("old_id").alias("kept")), "group", "left")
    outcome = together(materialize(outcome.withColumn("new_id", F.coalesce("kept", issued))))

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


def after_fit(catalog: Catalog, groups: DataFrame) -> dict[str, DataFrame | Patch]:
    """`entities` with lasting ids for the whole catalog's groups, and the tables that follow from it."""
    live = catalog.stored("entities")
    if live is None and catalog.run_id == 1:
        return {"entities": groups}
    live, retired = _without_reused(catalog, groups.limit(0) if live is None else live, _retired(catalog, groups))
    entities, events = stable_ids(groups, live, retired, catalog.run_id)
    entities = materialize(entities)
    return {"entities": entities, EVENTS: Patch(events), RETIRED: still_retired(live, retired, entities)}


def stored_members(catalog: Catalog, changes: Changes, keys: DataFrame, joined: DataFrame) -> DataFrame:
    """The stored rows of the entities that these products are or were in, and of those that `joined` names."""
    live = cast(DataFrame, catalog.stored("entities"))
    known = union([live, _retired(catalog, live)]).join(changes.nearby(keys), KEY, "left_semi")
    ids = union([known, joined]).select("entity_id")
    return changes.fetched(live.join(changes.nearby(ids), "entity_id", "left_semi"))


def after_update(
    catalog: Catalog, changes: Changes, groups: DataFrame, members: DataFrame
) -> dict[str, DataFrame | Patch]:
    """As `after_fit`, for the groups that take the place of the `stored_members`."""
    live, retired = _without_reused(catalog, members, _retired(catalog, groups))
    returned = live.limit(0) if catalog.stored(RETIRED) is None else changes.rows_of(retired)
    entities, events = stable_ids(groups, live, returned, catalog.run_id, changes.together)
    return {
        "entities": Patch(entities, members.select(*KEY), changes.count, replaced=members),
        EVENTS: Patch(events),
        RETIRED: changes.patch(members.join(groups, KEY, "left_anti")),
    }


def still_retired(live: DataFrame, retired: DataFrame | None, entities: DataFrame | None) -> DataFrame:
    """The table `RETIRED`, once `entities` has taken the place of `live`."""
    known = live if retired is None else live.unionByName(retired)
    return known if entities is None else known.join(entities, KEY, "left_anti")


def reversals(before: DataFrame, now: DataFrame, run_id: int) -> DataFrame:
    """The merges and splits of a rollback, whose ids are given."""
    ids = before.withColumnRenamed("entity_id", "old_id").join(now.withColumnRenamed("entity_id", "new_id"), KEY)
    return _events(ids.groupBy("old_id", "new_id").agg(F.count("*").alias("live")), run_id)


def _retired(catalog: Catalog, like: DataFrame) -> DataFrame:
    stored = catalog.stored(RETIRED)
    return like.limit(0) if stored is None else stored


def _without_reused(catalog: Catalog, live: DataFrame, retired: DataFrame) -> tuple[DataFrame, DataFrame]:
    """A product that has taken over another's id has no claim to its entity."""
    if (reused := catalog.current(REUSED_IDS)) is None:
        return live, retired
    reused = reused.where(F.col("replaced_in").isNotNull())
    unseen = reused.where(F.col("replaced_in") > catalog.previous_run_id)
    return live.join(unseen, KEY, "left_anti"), retired.join(reused, KEY, "left_anti")
