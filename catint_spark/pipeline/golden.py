"""Keeping `golden` in step with the products, their entities and their categories."""

from pyspark.sql import DataFrame

from catint_spark.compute.frames import kept_for_joins, union
from catint_spark.compute.platform import materialize
from catint_spark.match.golden import golden_records
from catint_spark.pipeline.corrections import Corrections
from catint_spark.pipeline.draft import Draft
from catint_spark.schema import KEY

_SOURCES = {"products", "entities", "categories"}


def refresh_golden(draft: Draft, corrections: Corrections, has_match: bool) -> None:
    state, changed = draft.state, draft.tables.keys() & _SOURCES
    was_behind = state.golden_behind
    state.golden_behind |= bool(changed)
    if not has_match or not state.golden_behind:
        return
    stored = None if was_behind else draft.stored("golden")
    products, entities, categories = corrections.products(), draft.require("entities"), draft.current("categories")
    if stored is None or changed - draft.patched.keys():
        draft.put("golden", golden_records(products, entities, categories, draft.settings.match))
    else:
        keys = union(draft.patched[name] for name in sorted(changed))
        ids = _entities_of(draft, keys)
        members = kept_for_joins(entities.join(ids, "entity_id", "left_semi"))
        if categories is not None:
            categories = categories.join(members, KEY, "left_semi")
        records = materialize(golden_records(products, members, categories, draft.settings.match))
        draft.put("golden", stored.join(ids, "entity_id", "left_anti").unionByName(records))
    state.golden_behind = False


def _entities_of(draft: Draft, keys: DataFrame) -> DataFrame:
    """The entities that these products were in, or are in now."""
    both = draft.warehouse.require("entities").unionByName(draft.require("entities"))
    return kept_for_joins(both.join(kept_for_joins(keys), KEY, "left_semi").select("entity_id"))
