"""What the stored corrections say of each live product, once their ranks and the master's later edits are weighed."""

from collections.abc import Callable
from functools import cached_property

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.frames import from_columns, union
from catint_spark.compute.platform import materialize
from catint_spark.products import breadcrumb, is_master, label
from catint_spark.review.answers import ACCEPT, ATTRIBUTE, BREADCRUMB, CATEGORY, PROPOSAL, Answer
from catint_spark.review.proposals import MERGE, MISPLACED, Move, merged_away
from catint_spark.review.store import CORRECTIONS, DECIDED, OVERRULED, answer_of
from catint_spark.schema import KEY
from catint_spark.taxonomy import path_key

Tables = Callable[[str], DataFrame | None]
# A label's reason, from the highest rank down.
REASONS = ("given for this product", "given for its breadcrumb", "an accepted proposal", "an accepted merge")
_TARGETS = pa.schema([("of", pa.string()), ("value", pa.string()), ("run_id", pa.int64()), ("is_move", pa.bool_())])


class Rulings:
    def __init__(self, products: DataFrame, tables: Tables) -> None:
        self.products, self.tables, self.spark = products, tables, products.sparkSession

    def of_kind(self, kind: str) -> DataFrame:
        corrections = self.tables(CORRECTIONS)
        assert corrections is not None
        return corrections.where(F.col("kind") == kind)

    @cached_property
    def accepted(self) -> list[tuple[Answer, int]]:
        """The accepted proposals with their runs, oldest first."""
        if self.tables(DECIDED) is None:
            return []
        rows = self.of_kind(PROPOSAL).where(F.col("answer") == ACCEPT).collect()
        return [(answer_of(row), row.run_id) for row in sorted(rows, key=lambda row: (row.run_id, row.subject))]

    @cached_property
    def merged(self) -> dict[str, Move]:
        return merged_away(self.accepted)

    @property
    def made(self) -> set[str]:
        """The categories that accepted proposals lead to."""
        return {self._destination(answer) for answer, _ in self.accepted}

    def _destination(self, proposal: Answer) -> str:
        """An accepted proposal's category, or the one that it has since been merged into."""
        target = str(proposal.target)
        return self.merged[target].target if target in self.merged else target

    @cached_property
    def labels(self) -> DataFrame:
        """The key, `value`, `reason`, and `rule`, which is equal for the products of one correction."""
        given = self.of_kind(CATEGORY).join(self.products, KEY, "left_semi")
        crumbs = self.of_kind(BREADCRUMB).drop("product_id")
        under = self.products.select(*KEY, breadcrumb().alias("breadcrumb")).join(
            F.broadcast(crumbs), ["provider", "breadcrumb"], "inner"
        )
        parts = [_ranked(rows, rank, F.col("answer"), F.col("subject")) for rank, rows in enumerate([given, under])]
        ranked = union(parts + self._proposed())
        standing = self._standing(ranked.withColumn("attribute", F.lit(None).cast("string")))
        best = F.min(F.struct("rank", -F.col("run_id"), "late", "value", "rule")).alias("best")
        reason = F.array(*map(F.lit, REASONS))[F.col("best.rank")].alias("reason")
        return materialize(standing.groupBy(*KEY).agg(best).select(*KEY, "best.value", reason, "best.rule"))

    @cached_property
    def categories(self) -> list[str]:
        """Those that some product is corrected to."""
        return sorted(row.value for row in self.labels.select("value").distinct().collect())

    @cached_property
    def attributes(self) -> DataFrame:
        """The key, `attribute` as it is named in `fields`, and `value`."""
        given = self._standing(self.of_kind(ATTRIBUTE).join(self.products, KEY, "left_semi"))
        return materialize(given.select(*KEY, "attribute", F.col("answer").alias("value")))

    def overruled_by_edits(self, before: DataFrame) -> DataFrame:
        """The standing corrections that the master has come to contradict since it was `before`."""
        names = [row.attribute for row in self.of_kind(ATTRIBUTE).select("attribute").distinct().collect()]
        cells = [("", F.col("category")), *((name, F.col("fields")[name]) for name in names)]
        entries = [F.struct(F.lit(name).alias("attribute"), cell.alias("cell")) for name, cell in cells]

        def by_cell(products: DataFrame, value: str) -> DataFrame:
            rows = products.where(is_master()).select(*KEY, F.inline(F.array(*entries)))
            return rows.withColumnRenamed("cell", value)

        ruled = self.labels.select(*KEY, F.lit("").alias("attribute"), "value")
        ruled = ruled.unionByName(self.attributes) if names else ruled
        for products, value in [(before, "old"), (self.products, "master_value")]:
            ruled = ruled.join(by_cell(products, value), [*KEY, "attribute"], "inner")
        new = F.col("master_value")
        edited = ruled.where(~new.eqNullSafe(F.col("old")) & (new != F.col("value")))
        attribute = F.when(F.col("attribute") != "", F.col("attribute")).alias("attribute")
        return edited.select(*KEY, attribute, F.col("value").alias("correction"), new)

    def _proposed(self) -> list[DataFrame]:
        members = self.tables(DECIDED)
        if members is None or not self.accepted:
            return []
        by_member = [
            (answer.proposal_id, self._destination(answer), run_id, answer.proposal_kind == MISPLACED)
            for answer, run_id in self.accepted
            if answer.proposal_kind != MERGE
        ]
        moves = {path_key(old): move for old, move in self.merged.items()}
        written = self.products.select(label()).dropna().distinct().collect() if moves else []
        by_label = [(old, *moves[path_key(old)], False) for (old,) in written if path_key(old) in moves]
        moved = members.join(self.products, KEY, "left_semi").withColumnRenamed("proposal_id", "of")
        labelled = self.products.select(*KEY, label().alias("of"))
        return [
            # Of two proposals in one run, the one that moves a product out of its category wins.
            _ranked(
                rows.join(self._small(targets), "of", "inner"), rank, F.col("value"), F.col("of"), ~F.col("is_move")
            )
            for rank, rows, targets in [(2, moved, by_member), (3, labelled, by_label)]
            if targets
        ]

    def _small(self, targets: list) -> DataFrame:
        table = pa.Table.from_pylist([dict(zip(_TARGETS.names, row, strict=True)) for row in targets], _TARGETS)
        return F.broadcast(from_columns(self.spark, table, _TARGETS))

    def _standing(self, rulings: DataFrame) -> DataFrame:
        """Without those that are older than an edit of the master which overruled one."""
        overruled = self.tables(OVERRULED)
        if overruled is None:
            return rulings
        edits = overruled.select(*KEY, F.struct("attribute", "run_id").alias("edit"))
        edits = edits.groupBy(*KEY).agg(F.collect_list("edit").alias("edits"))

        def overrules(edit: Column) -> Column:
            return edit["attribute"].eqNullSafe(F.col("attribute")) & (edit["run_id"] > F.col("run_id"))

        return rulings.join(edits, KEY, "left").where(F.col("edits").isNull() | ~F.exists("edits", overrules))


def _ranked(rows: DataFrame, rank: int, value: Column, rule: Column, late: Column | None = None) -> DataFrame:
    late = F.lit(False) if late is None else late
    columns = {"rank": F.lit(rank), "late": late, "value": value, "rule": rule}
    return rows.select(*KEY, "run_id", *(column.alias(name) for name, column in columns.items()))
