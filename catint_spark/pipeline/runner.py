"""Running the planned stages: each starts once the tables that it reads are ready."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace

from pyspark.sql import DataFrame

from catint_spark.base.featurize import featurize
from catint_spark.base.stage import Catalog, Changes, StageResult, TableReader
from catint_spark.compute.platform import materialize
from catint_spark.match.grouping import entity_ids
from catint_spark.pipeline import plan
from catint_spark.pipeline.affected import Affected
from catint_spark.pipeline.draft import LOGS, Draft
from catint_spark.pipeline.product_diff import ProductDiff
from catint_spark.pipeline.stages import STAGES, Stage
from catint_spark.pipeline.summary import Held, StageSummary
from catint_spark.review.active import ActiveCorrections

Writers = dict[str, Future[StageSummary]]  # for each table, the earlier stage of this run that writes it


def run_stages(draft: Draft, stages: Sequence[Stage], diff: ProductDiff, refit: bool = False) -> None:
    for stage in plan.obsolete_stages(draft.state):
        _drop(draft, stage)
    runner = _Runner(draft, diff, plan.refit_reasons(stages, refit, draft.settings, draft.state))
    runner.run(stages)
    for stage in STAGES:
        if stage not in stages and stage.name in draft.state.stages:
            draft.state.stages[stage.name].behind |= runner.affected.concerns(stage)


def _drop(draft: Draft, stage: Stage) -> None:
    """Drop a stage's tables, which would otherwise look current. Its history tables are kept."""
    del draft.state.stages[stage.name]
    past = {*LOGS, entity_ids.RETIRED, "events"}
    draft.dropped |= {name for name in stage.writes if name not in past and draft.stored(name) is not None}
    if "entities" in stage.writes and (live := draft.stored("entities")) is not None:
        draft.put(entity_ids.RETIRED, entity_ids.still_retired(live, draft.stored(entity_ids.RETIRED), None))


class _Runner:
    def __init__(self, draft: Draft, diff: ProductDiff, reasons: Mapping[str, str]) -> None:
        self.draft, self.reasons, self.affected = draft, reasons, Affected(draft, diff)
        self.catalog = draft.catalog()
        self.corrections = self._corrections_for(self.catalog.products)

    def run(self, stages: Sequence[Stage]) -> None:
        fitted = [stage for stage in stages if stage.name in self.reasons]
        for stage in fitted:
            stage.check(self._catalog_for(stage, self.corrections))
        self._share_features(fitted)
        futures: dict[str, Future[StageSummary]] = {}
        writers: Writers = {}
        with ThreadPoolExecutor(max(len(stages), 1)) as threads:
            for stage in stages:
                futures[stage.name] = threads.submit(copy_context().run, self._run_after, dict(writers), stage)
                writers |= dict.fromkeys(stage.writes, futures[stage.name])
        self.draft.summary.stages |= {name: future.result() for name, future in futures.items()}

    def _share_features(self, stages: Sequence[Stage]) -> None:
        """Compute the text features that several stages read.

        A feature that only one stage reads is quicker to compute inside that stage's first pass.
        """
        settings = self.draft.settings
        readers = Counter(source for stage in stages for source in {c.source for c in stage.channels(settings)})
        if shared := [channel for channel, count in readers.items() if count > 1]:
            self.draft.steps += 1
            with self.draft.step("features"):
                products = featurize(self.catalog.products, shared, settings.text.language)
                self.catalog = replace(self.catalog, products=materialize(products, now=True))

    def _run_after(self, writers: Writers, stage: Stage) -> StageSummary:
        draft, states, is_fit = self.draft, self.draft.state.stages, stage.name in self.reasons
        _wait_for(writers, [table for table in stage.reads if not (is_fit and table in stage.reads_late)])
        if is_fit:
            with draft.step(stage.name):
                catalog = self._catalog_for(stage, self.corrections)
                result = stage.code.fit(replace(catalog, current=_once_written(catalog.current, writers)))
                self._take(stage, result)
            action = "refitted" if stage.name in states else "fitted"
            fields = list(result.facts.get("fields", ()))
            states[stage.name] = replace(plan.fitted_state(stage, draft.settings, draft.state), fields=fields)
        elif (changes := self.affected.changes_for(stage)).count or stage.reads_files:
            result = self._update(stage, changes)
            action = "updated" if result.tables or changes.count else "unchanged"
        else:
            draft.steps -= 1
            result, action = StageResult({}), "unchanged"
        states[stage.name].last_run_id = draft.summary.run_id
        return StageSummary(action, self.reasons.get(stage.name, ""), result.summary, result.facts)

    def _update(self, stage: Stage, changes: Changes) -> StageResult:
        with self.draft.step(stage.name):
            result = stage.code.update(self._catalog_for(stage, self._corrections_for(changes.fresh)), changes)
            self._take(stage, result)
        return result

    def _take(self, stage: Stage, result: StageResult) -> None:
        for name, table in result.tables.items():
            assert name in stage.writes, f"{stage.name} does not declare that it writes {name}"
            self.draft.put(name, table)
        if result.held:
            self.draft.summary.held.append(Held(result.held[0], [], result.held[1], None))

    def _corrections_for(self, products: DataFrame) -> ActiveCorrections:
        return ActiveCorrections(products, self.draft.current, self.draft.state.corrections)

    def _catalog_for(self, stage: Stage, corrections: ActiveCorrections) -> Catalog:
        """Return the catalog, limited to the tables and corrections that the stage has declared."""
        state, tables = self.draft.state, {"products", *stage.reads, *stage.writes}
        return replace(
            self.catalog,
            current=_limited(self.draft.current, stage.name, tables),
            stored=_limited(self.draft.stored, stage.name, tables),
            corrections=corrections if state.corrections_digest(stage.corrections) else None,
            previous_run_id=state.stages[stage.name].last_run_id if stage.name in state.stages else 0,
        )


def _wait_for(writers: Writers, tables: Collection[str]) -> None:
    for table in tables:
        if table in writers:
            writers[table].result()


def _once_written(read: TableReader, writers: Writers) -> TableReader:
    def wait_and_read(name: str) -> DataFrame | None:
        _wait_for(writers, [name])
        return read(name)

    return wait_and_read


def _limited(read: TableReader, stage: str, tables: Collection[str]) -> TableReader:
    def read_declared(name: str) -> DataFrame | None:
        assert name in tables, f"{stage} does not declare that it reads {name}"
        return read(name)

    return read_declared
