"""The stages in order, each fitted, updated or left as it is."""

from collections import Counter
from dataclasses import replace
from importlib import import_module
from typing import cast

from pyspark.sql import functions as F

from catint_spark.attributes import profiles
from catint_spark.compute.frames import broadcast_if_few
from catint_spark.compute.platform import materialize
from catint_spark.featurize import featurize
from catint_spark.pipeline import plan
from catint_spark.pipeline.corrections import Corrections
from catint_spark.pipeline.draft import Draft
from catint_spark.pipeline.entity_ids import keep_entity_ids
from catint_spark.pipeline.golden import refresh_golden
from catint_spark.pipeline.intake import OFFER, Delta
from catint_spark.pipeline.summary import Held, StageSummary
from catint_spark.request import Request
from catint_spark.schema import KEY, MASTER
from catint_spark.source import Source
from catint_spark.stage import Catalog, Changes, Stage


def run_stages(draft: Draft, request: Request, delta: Delta) -> None:
    state, settings = draft.state, draft.settings
    for stage in state.stages.values():
        stage.changed_products += delta.stale()
        stage.changed_labels += delta.stale(MASTER)
    names = plan.chosen_stages(request, settings, state)
    for name in state.stages.keys() - set(names):
        state.stages[name].behind |= delta.stale() > 0
    stages = {name: cast(Stage, import_module(f"catint_spark.{name}.stage")) for name in names}
    corrections = Corrections(draft)
    stages = {name: corrections.around(name, stage) for name, stage in stages.items()}
    reasons = {
        name: plan.refit_reason(name, request, settings, state) if name in state.stages else "" for name in names
    }
    fitted = [stages[name] for name in names if reasons[name] is not None]

    catalog = draft.catalog()
    for checked in fitted:
        checked.check(catalog)
    catalog = _with_shared_features(draft, catalog, fitted)
    changes = _changes(draft, catalog, delta) if delta.stale() and len(fitted) < len(stages) else None
    for name in names:
        _run_stage(draft, name, stages[name], catalog, reasons[name], changes)
    refresh_golden(draft, corrections, "match" in names)
    if "attributes" in names:
        _refresh_profiles(draft, catalog)


def _with_shared_features(draft: Draft, catalog: Catalog, stages: list[Stage]) -> Catalog:
    """A channel that one stage alone reads is quicker to compute inside that stage's first pass."""
    readers = Counter(source for stage in stages for source in {c.source for c in stage.channels(draft.settings)})
    shared = [channel for channel, count in readers.items() if count > 1]
    if not shared:
        return catalog
    with draft.step("features"):
        return replace(catalog, products=materialize(featurize(catalog.products, shared, draft.settings.text.language)))


def _changes(draft: Draft, catalog: Catalog, delta: Delta) -> Changes:
    assert delta.keys is not None  # a stage has a stored model only where there are stored products
    stale = broadcast_if_few(delta.keys.where(F.col("change") != OFFER).select(*KEY), delta.stale())
    return Changes(materialize(catalog.products.join(stale, KEY, "left_semi")), stale, delta.stale())


def _run_stage(
    draft: Draft, name: str, stage: Stage, catalog: Catalog, reason: str | None, changes: Changes | None
) -> None:
    """`reason` is why the stage is fitted: empty the first time, and None if its model stays."""
    if reason is not None:
        action = "refitted" if name in draft.state.stages else "fitted"
        draft.state.stages[name] = plan.fitted_state(name, draft.settings, draft.state)
    elif changes:
        action = "updated"
    else:
        draft.summary.stages[name] = StageSummary("unchanged")
        return
    with draft.step(name):
        result = stage.update(catalog, changes) if changes and reason is None else stage.fit(catalog)
        for table, rows in result.tables.items():
            if result.patched is not None:
                draft.patch(table, rows, result.patched)
            else:
                draft.put(table, rows)
        if "entities" in result.tables:
            keep_entity_ids(draft)
    draft.summary.stages[name] = StageSummary(action, reason or "", result.summary, result.facts)


def _refresh_profiles(draft: Draft, catalog: Catalog) -> None:
    """Events arrive whether or not any product has changed."""
    if not (events := draft.settings.attributes.events):
        return
    with draft.step("profiles"):
        result = profiles.refresh(catalog, attributes_changed="attributes" in draft.tables)
    if result is None:
        return
    for table, rows in result.tables.items():
        draft.put(table, rows)
    action = "updated" if result.tables else "unchanged"
    draft.summary.stages["profiles"] = StageSummary(action, summary=result.summary, facts=result.facts)
    if "error" in result.facts:
        draft.summary.held.append(Held(Source(events).label, [], result.facts["error"], None))
