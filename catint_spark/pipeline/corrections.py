"""People's answers in a run: taking a file of them, and holding every stage to those that stand."""

from dataclasses import replace
from functools import cached_property

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.attributes.stated import STATED
from catint_spark.compute.platform import materialize
from catint_spark.feeds.headers import field_name
from catint_spark.pipeline.draft import Draft
from catint_spark.pipeline.entity_ids import stable_ids
from catint_spark.pipeline.intake import EDITED, Delta
from catint_spark.pipeline.summary import StageSummary
from catint_spark.review import store, teaching
from catint_spark.review.answers import ATTRIBUTE, PROPOSAL, WITHDRAW, Answer, parse_answers, refuse
from catint_spark.review.known import resolve_answers
from catint_spark.review.reading import read_corrections
from catint_spark.review.rulings import Rulings
from catint_spark.review.stages import (
    Corrected,
    CorrectedAttributes,
    CorrectedCategories,
    CorrectedMatches,
    CorrectedProposals,
)
from catint_spark.review.store import CORRECTIONS, DECIDED, OVERRULED
from catint_spark.schema import MASTER
from catint_spark.settings import Settings
from catint_spark.source import Source
from catint_spark.stage import Catalog, Changes, Stage, StageResult
from catint_spark.text.features import Channel

# For each stage, what corrections do to it and the tables that they override.
_STAGES: dict[str, tuple[type[Corrected], tuple[str, ...]]] = {
    "match": (CorrectedMatches, ("entities", "matches")),
    "categorize": (CorrectedCategories, ("categories",)),
    "attributes": (CorrectedAttributes, ("attributes",)),
    "evolve": (CorrectedProposals, ("proposals", "proposal_members")),
}
SHOWN_EDITS = 3


def take_corrections(draft: Draft, path: str | None, delta: Delta) -> None:
    """The master's edits come first, so that an answer in the same run is the later word."""
    has_edits = draft.state.corrections and delta.count(EDITED, provider=MASTER)
    notes, facts = _yield_to_edits(draft) if has_edits else ([], {})
    action = "updated" if notes else "unchanged"
    if path:
        counts, remarks = _take_file(draft, Source(path))
        action = "updated" if counts["stored"] or counts["withdrawn"] else action
        described = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "no answers"
        notes, facts = [described, *remarks, *notes], facts | counts
    if notes:
        draft.summary.stages[CORRECTIONS] = StageSummary(action, summary="; ".join(notes), facts=facts)


def _rulings(draft: Draft) -> Rulings:
    return Rulings(draft.require("products"), draft.current)


def _yield_to_edits(draft: Draft) -> tuple[list[str], dict[str, int]]:
    edits = _rulings(draft).overruled_by_edits(draft.warehouse.require("products"))
    edits = materialize(edits.withColumn("run_id", F.lit(draft.summary.run_id).cast("long")))
    if not (count := edits.count()):
        return [], {}
    stored = draft.stored(OVERRULED)
    draft.put(OVERRULED, edits if stored is None else stored.unionByName(edits))
    rows = edits.orderBy("product_id").limit(SHOWN_EDITS).collect()
    shown = ", ".join(f"{row.product_id} is {row.master_value!r}, not {row.correction!r}" for row in rows)
    return [f"{count:,} overruled by edits of the master ({shown}; see the table {OVERRULED})"], {OVERRULED: count}


def _take_file(draft: Draft, source: Source) -> tuple[dict[str, int], list[str]]:
    answers, problems = parse_answers(read_corrections(draft.spark, source))
    stored = draft.stored(CORRECTIONS)
    news = store.news(answers, source.label, stored, draft.current(OVERRULED))
    news, unknown = resolve_answers(news, draft.catalog(), _rulings(draft).made)
    refuse(source.label, problems + unknown)
    given = [answer for answer in news if answer.answer != WITHDRAW]
    withdrawn = store.count_withdrawn(news, stored)
    if given or withdrawn:
        _store(draft, news, source)
    learned = {*map(field_name, draft.settings.attributes.columns), *STATED}
    unlearned = {answer.attribute for answer in given if answer.kind == ATTRIBUTE} - learned
    remarks = [f"{name} is not learned unless attributes.columns names it" for name in sorted(map(str, unlearned))]
    counts = {"stored": len(given), "withdrawn": withdrawn, "as before": len(answers) - len(given) - withdrawn}
    return counts, remarks


def _store(draft: Draft, answers: list[Answer], source: Source) -> None:
    stored, members = draft.stored(CORRECTIONS), draft.stored("proposal_members")
    draft.put(CORRECTIONS, store.with_answers(draft.spark, stored, answers, source.label, draft.summary.run_id))
    if members is not None and any(answer.kind == PROPOSAL for answer in answers):
        draft.put(DECIDED, store.with_members(draft.stored(DECIDED), members, answers))
    draft.state.corrections = store.digests(draft.require(CORRECTIONS))


class Corrections:
    """The standing corrections. They cost nothing until a stage that heeds some of them works."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    @cached_property
    def rulings(self) -> Rulings:
        return _rulings(self.draft)

    def _concern(self, stage: str) -> bool:
        return bool(self.draft.state.heeded(stage))

    def around(self, name: str, stage: Stage) -> Stage:
        """The stage, learning from the corrections and overridden by them."""
        fitted = self.draft.state.stages.get(name)
        if not self._concern(name) and not (fitted and fitted.corrections):
            return stage
        return _CorrectedStage(stage, _STAGES[name][0](self.rulings))

    def products(self) -> DataFrame:
        """With the master's corrected categories."""
        products = self.draft.require("products")
        return teaching.with_labels(products, self.rulings) if self._concern("categorize") else products

    def override_restored(self) -> bool:
        """After a rollback, override the tables of the stages that knew other corrections. Says if there were any."""
        draft, catalog = self.draft, self.draft.catalog()
        fitted = draft.state.stages
        behind = [
            n for n in _STAGES if n in fitted and self._concern(n) and fitted[n].corrections != draft.state.heeded(n)
        ]
        for name in behind:
            corrected, tables = _STAGES[name]
            restored = {table: draft.require(table) for table in tables}
            overridden = corrected(self.rulings).result(StageResult(restored), catalog).tables
            if "entities" in restored:
                before = restored["entities"]
                overridden["entities"] = stable_ids(overridden["entities"], before, before.limit(0), catalog.run_id)[0]
            for table, rows in overridden.items():
                draft.put(table, rows)
        return bool(behind)


class _CorrectedStage:
    def __init__(self, stage: Stage, corrected: Corrected) -> None:
        self.stage, self.corrected = stage, corrected

    def channels(self, settings: Settings) -> set[Channel]:
        return self.stage.channels(settings)

    def check(self, catalog: Catalog) -> None:
        self.stage.check(self.corrected.catalog(catalog))

    def fit(self, catalog: Catalog) -> StageResult:
        return self._overridden(self.stage.fit(self.corrected.catalog(catalog)), catalog)

    def update(self, catalog: Catalog, changes: Changes) -> StageResult:
        changes = replace(changes, fresh=self.corrected.products(changes.fresh))
        return self._overridden(self.stage.update(self.corrected.catalog(catalog), changes), catalog)

    def _overridden(self, result: StageResult, catalog: Catalog) -> StageResult:
        return self.corrected.result(replace(result, summary=f"{result.summary}, then corrected"), catalog)
