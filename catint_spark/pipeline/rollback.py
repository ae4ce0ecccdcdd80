"""Going back to an earlier run's catalog, as a new run."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.platform import materialize
from catint_spark.errors import UserError
from catint_spark.pipeline.changes import record_changes
from catint_spark.pipeline.corrections import Corrections
from catint_spark.pipeline.draft import LOGS, Draft
from catint_spark.pipeline.entity_ids import RETIRED, record_reversals, remember_retired
from catint_spark.pipeline.golden import refresh_golden
from catint_spark.pipeline.intake import Delta, change_of
from catint_spark.pipeline.state import State
from catint_spark.products import HASHES
from catint_spark.review.store import CORRECTIONS, DECIDED
from catint_spark.schema import KEY
from catint_spark.settings.config import build_settings
from catint_spark.warehouse import Warehouse
from catint_spark.warehouse.runs import Run

_OUTLIVE_A_ROLLBACK = {*LOGS, RETIRED, CORRECTIONS, DECIDED}


def _hashes(products: DataFrame, name: str) -> DataFrame:
    return products.select(*KEY, F.struct(*HASHES).alias(name))


def roll_back(draft: Draft, target: Run) -> None:
    warehouse, last = draft.warehouse, draft.warehouse.require_last()
    require_kept(warehouse, target)
    for name in (target.versions.keys() | last.versions.keys()) - _OUTLIVE_A_ROLLBACK:
        if (table := warehouse.read(name, target)) is None:
            draft.dropped.add(name)
        elif target.versions[name] != last.versions.get(name):
            draft.put(name, table, is_cheap=True)
    draft.state = replace(State.of(target), tidied_at=draft.state.tidied_at, corrections=draft.state.corrections)
    draft.summary.rolled_back_to = target.run_id
    if (corrections := Corrections(draft)).override_restored():
        refresh_golden(draft, corrections, "match" in draft.state.stages)
    if "entities" in draft.tables.keys() | draft.dropped:
        remember_retired(draft)
        record_reversals(draft)
    both = _hashes(draft.require("products"), "new").join(_hashes(warehouse.require("products"), "old"), KEY, "full")
    keys = both.select(*KEY, change_of(F.col("new"), F.col("old")).alias("change")).where("change is not null")
    record_changes(draft, Delta(materialize(keys)))


def require_kept(warehouse: Warehouse, target: Run) -> None:
    """A run's files go `keep_days` after a later run replaced them."""
    last = warehouse.require_last()
    if target.run_id == last.run_id:
        return
    keep_days = build_settings(last.settings).nightly.keep_days
    replaced_at = datetime.fromisoformat(warehouse.run(target.run_id + 1).counts["finished_at"])
    if datetime.now(UTC) - replaced_at > timedelta(days=keep_days):
        raise UserError(f"Run {target.run_id} was replaced over {keep_days} days ago (nightly.keep_days), and is gone.")
