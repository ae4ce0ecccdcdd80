"""The corrections in force for each live product, after resolving conflicts and the master's later edits."""

from collections.abc import Collection
from functools import cached_property

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.base.products import breadcrumb, label
from catint_spark.base.stage import TableReader
from catint_spark.compute.frames import from_columns, union
from catint_spark.compute.platform import materialize
from catint_spark.review.answers import (
    ACCEPT,
    ATTRIBUTE,
    BREADCRUMB,
    CATEGORY,
    DISMISS,
    FAMILY,
    MEMBER,
    MODEL_CATEGORY,
    MODEL_PAIR,
    NO,
    PAIR,
    PRICE,
    PROPOSAL,
    YES,
    Answer,
)
from catint_spark.review.proposals import MERGE, MISPLACED, Move, merged_away
from catint_spark.review.store import CORRECTIONS, DECIDED, OVERRULED, answer_of, decided_members, without_lapsed
from catint_spark.schema import KEY, PAIR_KEY, REUSED_IDS
from catint_spark.taxonomy import path_key

# A label's reason, from the highest rank down.
REASONS = ("given for this product", "given for its breadcrumb", "an accepted proposal", "an accepted merge")
_TARGETS = pa.schema([("of", pa.string()), ("value", pa.string()), ("run_id", pa.int64()), ("is_move", pa.bool_())])


class ActiveCorrections:
    """Implements `stage.Corrections` for these products. `kinds` are the kinds that have answers."""

    def __init__(self, products: DataFrame, tables: TableReader, kinds: Collection[str]) -> None:
        self.products, self.tables, self.kinds, self.spark = products, tables, set(kinds), products.sparkSession

    def of_kind(self, kind: str) -> DataFrame:
        corrections = self.tables(CORRECTIONS)
        assert corrections is not None
        rows = corrections.where(F.col("kind") == kind)
        return rows if kind in (BREADCRUMB, PROPOSAL) else without_lapsed(rows, self.tables(REUSED_IDS))

    @cached_property
    def pairs(self) -> DataFrame | None:
        return self._pairs_of(PAIR)

    @cached_property
    def model_pairs(self) -> DataFrame | None:
        return self._pairs_of(MODEL_PAIR)

    @cached_property
    def families(self) -> DataFrame | None:
        return self._pairs_of(FAMILY)

    def _pairs_of(self, kind: str) -> DataFrame | None:
        if kind not in self.kinds:
            return None
        answers = self.of_kind(kind).select(*KEY, "other_provider", "other_id", F.col("answer") == YES)
        return answers.toDF(*PAIR_KEY, "same")

    def with_price_answer(self, jumps: DataFrame) -> DataFrame:
        """Return the jumps with the `answer` that a person gave on their price `after`, or null."""
        if PRICE not in self.kinds:
            return jumps.withColumn("answer", F.lit(None).cast("string"))
        answers = self.of_kind(PRICE).select(*KEY, F.col("price").cast("decimal(18, 4)").alias("after"), "answer")
        return jumps.join(answers, [*KEY, "after"], "left")

    @cached_property
    def proposals(self) -> tuple[DataFrame, DataFrame] | None:
        if (members := self.tables(DECIDED)) is None or not self.kinds & {PROPOSAL, DISMISS}:
            return None
        as_proposed = [F.col(f"proposal_{name}").alias(name) for name in ("kind", "category", "name")]
        is_accepted = (F.col("answer") == ACCEPT).alias("is_accepted")
        return self.of_kind(PROPOSAL).select("proposal_id", is_accepted, *as_proposed), members

    @cached_property
    def accepted(self) -> list[tuple[Answer, int]]:
        """The accepted proposals with their runs, oldest first."""
        if PROPOSAL not in self.kinds:
            return []
        rows = self.of_kind(PROPOSAL).where(F.col("answer") == ACCEPT).collect()
        return [(answer_of(row), row.run_id) for row in sorted(rows, key=lambda row: (row.run_id, row.subject))]

    @cached_property
    def merged(self) -> dict[str, Move]:
        return merged_away(self.accepted)

    @property
    def merged_categories(self) -> set[str]:
        return set(self.merged)

    @property
    def added_categories(self) -> set[str]:
        return {self._destination(answer) for answer, _ in self.accepted}

    def _destination(self, proposal: Answer) -> str:
        """Return an accepted proposal's category, or the one that it has since been merged into."""
        target = str(proposal.target)
        return self.merged[target].target if target in self.merged else target

    @cached_property
    def labels(self) -> DataFrame | None:
        parts, answer = self._proposed(), (F.col("answer"), F.col("subject"))
        if CATEGORY in self.kinds:
            parts.append(_ranked(self.of_kind(CATEGORY).join(self.products, KEY, "left_semi"), 0, *answer))
        if BREADCRUMB in self.kinds:
            crumbs = F.broadcast(self.of_kind(BREADCRUMB).where(F.col("target").isNull()).drop("product_id"))
            under = self.products.select(*KEY, breadcrumb().alias("breadcrumb"))
            parts.append(_ranked(under.join(crumbs, ["provider", "breadcrumb"], "inner"), 1, *answer))
        if not parts:
            return None
        ranked = union(parts)
        in_force = self._not_overruled(ranked.withColumn("attribute", F.lit(None).cast("string")))
        best = F.min(F.struct("rank", -F.col("run_id"), "late", "value", "rule")).alias("best")
        reason = F.array(*map(F.lit, REASONS))[F.col("best.rank")].alias("reason")
        return materialize(in_force.groupBy(*KEY).agg(best).select(*KEY, "best.value", reason, "best.rule"))

    @cached_property
    def model_labels(self) -> DataFrame | None:
        if MODEL_CATEGORY not in self.kinds:
            return None
        answers = self.of_kind(MODEL_CATEGORY).select(*KEY, F.col("answer").alias("value"))
        return answers if self.labels is None else answers.join(self.labels, KEY, "left_anti")

    @cached_property
    def branches(self) -> DataFrame | None:
        if BREADCRUMB not in self.kinds:
            return None
        return self.of_kind(BREADCRUMB).select("provider", "breadcrumb", F.col("target").alias("branch")).dropna()

    @cached_property
    def categories(self) -> list[str]:
        values = [] if self.labels is None else self.labels.select("value").distinct().collect()
        return sorted(row.value for row in values)

    @cached_property
    def attributes(self) -> DataFrame | None:
        if ATTRIBUTE not in self.kinds:
            return None
        given = self._not_overruled(self.of_kind(ATTRIBUTE).join(self.products, KEY, "left_semi"))
        return materialize(given.select(*KEY, "attribute", F.col("answer").alias("value")))

    def overruled_by_edits(self, before: DataFrame) -> DataFrame | None:
        """Return the corrections that edits of these master products have contradicted since `before`."""
        labels = None if self.labels is None else self.labels.select(*KEY, F.lit("").alias("attribute"), "value")
        if not (parts := [rows for rows in (labels, self.attributes) if rows is not None]):
            return None
        ruled = union(parts)
        for products, name in [(before, "old"), (self.products, "master_value")]:
            cell = F.when(F.col("attribute") == "", F.col("category")).otherwise(F.col("fields")[F.col("attribute")])
            joined = ruled.join(products.select(*KEY, "category", "fields"), KEY, "inner")
            ruled = joined.select(*ruled.columns, cell.alias(name))
        new = F.col("master_value")
        edited = ruled.where(~new.eqNullSafe(F.col("old")) & (new != F.col("value")))
        attribute = F.when(F.col("attribute") != "", F.col("attribute")).alias("attribute")
        return edited.select(*KEY, attribute, F.col("value").alias("correction"), new)

    @cached_property
    def doubted(self) -> DataFrame | None:
        if self._members is None or self.labels is None:
            return None
        unsure = self._members.where(~F.col("sure")).join(self.labels, KEY, "left_anti")
        unsure = self._not_overruled(unsure.withColumn("attribute", F.lit(None).cast("string")))
        return unsure.groupBy(*KEY).agg(F.max(F.struct("run_id", "value"))["value"].alias("value"))

    @cached_property
    def _members(self) -> DataFrame | None:
        """The live members of accepted proposals other than merges, with `sure` and the columns of `_TARGETS`."""
        members = self.tables(DECIDED)
        if members is None or not self.accepted:
            return None
        targets = [
            (answer.proposal_id, self._destination(answer), run_id, answer.proposal_kind == MISPLACED)
            for answer, run_id in self.accepted
            if answer.proposal_kind != MERGE
        ]
        ticks = self.of_kind(MEMBER).select("proposal_id", *KEY, "answer")
        ticked = decided_members(members).join(ticks, ["proposal_id", *KEY], "left")
        is_sure = F.col("sure") | F.col("answer").eqNullSafe(YES)
        kept = ticked.where(~F.col("answer").eqNullSafe(NO)).withColumn("sure", is_sure).drop("answer")
        live = kept.join(self.products, KEY, "left_semi").withColumnRenamed("proposal_id", "of")
        return without_lapsed(live.join(self._small(targets), "of", "inner"), self.tables(REUSED_IDS))

    def _proposed(self) -> list[DataFrame]:
        if self._members is None:
            return []
        moves = {path_key(old): move for old, move in self.merged.items()}
        written = self.products.select(label()).dropna().distinct().collect() if moves else []
        by_label = [(old, *moves[path_key(old)], False) for (old,) in written if path_key(old) in moves]
        # Of two proposals in one run, the one that moves a product out of its category wins.
        ranks = (F.col("value"), F.col("of"), ~F.col("is_move"))
        parts = [_ranked(self._members.where("sure"), 2, *ranks)]
        if by_label:
            labelled = self.products.select(*KEY, label().alias("of"))
            parts.append(_ranked(labelled.join(self._small(by_label), "of", "inner"), 3, *ranks))
        return parts

    def _small(self, targets: list) -> DataFrame:
        table = pa.Table.from_pylist([dict(zip(_TARGETS.names, row, strict=True)) for row in targets], _TARGETS)
        return F.broadcast(from_columns(self.spark, table, _TARGETS))

    def _not_overruled(self, corrections: DataFrame) -> DataFrame:
        """Return the corrections without those that a later edit of the master overruled."""
        overruled = self.tables(OVERRULED)
        if overruled is None:
            return corrections
        edits = overruled.select(*KEY, F.struct("attribute", "run_id").alias("edit"))
        edits = edits.groupBy(*KEY).agg(F.collect_list("edit").alias("edits"))

        def overrules(edit: Column) -> Column:
            return edit["attribute"].eqNullSafe(F.col("attribute")) & (edit["run_id"] > F.col("run_id"))

        return corrections.join(edits, KEY, "left").where(F.col("edits").isNull() | ~F.exists("edits", overrules))


def _ranked(rows: DataFrame, rank: int, value: Column, rule: Column, late: Column | None = None) -> DataFrame:
    late = F.lit(False) if late is None else late
    columns = {"rank": F.lit(rank), "late": late, "value": value, "rule": rule}
    return rows.select(*KEY, "run_id", *(column.alias(name) for name, column in columns.items()))
