"""What the pipeline gives a stage, and what it gets back. `pipeline/stages.py` lists the stages."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from pyspark.sql import DataFrame, SparkSession

from catint_spark.compute.frames import broadcast_if_few, coalesce_if_few, fetched
from catint_spark.compute.patch import Patch
from catint_spark.schema import KEY
from catint_spark.settings import Settings

NEIGHBOURS_EACH = 10  # about how many stored products an update reads for each changed one
TableReader = Callable[[str], DataFrame | None]  # returns the table of that name, if there is one


class Corrections(Protocol):
    """The corrections in force for the products at hand. A table is None where there are none of its kind."""

    @property
    def pairs(self) -> DataFrame | None:
        """The columns of `PAIR_KEY`, and `same`. They may name any product."""

    @property
    def model_pairs(self) -> DataFrame | None:
        """As `pairs`, from a language model. They train the matcher, but force no match."""

    @property
    def families(self) -> DataFrame | None:
        """As `pairs`, for whether two products are variants of one."""

    @property
    def labels(self) -> DataFrame | None:
        """The key, the category as `value`, a `reason`, and a `rule` that is equal for the products of one answer."""

    @property
    def model_labels(self) -> DataFrame | None:
        """The key, and as `value` the category that a language model chose, where no person has answered."""

    @property
    def branches(self) -> DataFrame | None:
        """`provider`, `breadcrumb`, and the `branch` inside which its products belong."""

    @property
    def doubted(self) -> DataFrame | None:
        """The key and the proposed category as `value`, for the unsure members of accepted proposals with no label."""

    @property
    def categories(self) -> list[str]:
        """The values in `labels`."""

    @property
    def added_categories(self) -> set[str]:
        """Those that accepted proposals lead to."""

    @property
    def merged_categories(self) -> set[str]:
        """Those that accepted proposals have merged into others."""

    @property
    def attributes(self) -> DataFrame | None:
        """The key, `attribute` as it is named in `fields`, and `value`."""

    @property
    def proposals(self) -> tuple[DataFrame, DataFrame] | None:
        """Answered proposals, as `proposal_id`, `is_accepted`, `kind`, `category` and `name`; and their members."""


@dataclass(frozen=True)
class Catalog:
    """The catalog as a stage finds it."""

    spark: SparkSession
    settings: Settings
    products: DataFrame  # every live product, with the feature columns that stages share
    size: int
    labelled: int  # master products with a category
    providers: dict[str, int]  # live products of each provider
    current: TableReader  # a table as this run has left it so far
    stored: TableReader  # a table as the last finished run left it
    run_id: int = 1
    corrections: Corrections | None = None  # None unless the stage has corrections in force
    previous_run_id: int = 0  # the last run that the stage took part in
    price_alerts: int = 0  # the number of rows in the table of that name


@dataclass(frozen=True)
class Changes:
    """The products for which something has changed in the tables that a stage reads.

    For a stage that reads `entities` these are whole entities, and `fresh` has their `entity_id` and `family_id`.
    Unless only prices and the like have changed, they are whole families too.
    """

    fresh: DataFrame  # the changed products that are live, with the columns of `products`
    stale: DataFrame  # the keys of those and of the retired products
    count: int  # rows in `stale`
    entity_ids: DataFrame | None = None  # of the changed entities, including those that have gone

    def rows_of(self, table: DataFrame) -> DataFrame:
        """Return the rows of the stale products in a table that is keyed by product."""
        return self.fetched(table.join(broadcast_if_few(self.stale, self.count), KEY, "left_semi"))

    def fetched(self, rows: DataFrame) -> DataFrame:
        """Materialize rows that were selected for the changed products, in one partition if they are few."""
        return fetched(rows, self.count)

    def together(self, rows: DataFrame) -> DataFrame:
        """Return the rows in one partition if the changes are few, so that joins between them need no shuffle."""
        return coalesce_if_few(rows, self.count)

    def nearby(self, rows: DataFrame) -> DataFrame:
        """Return the rows with a broadcast hint if the changes are few, so that a join doesn't shuffle the catalog."""
        return broadcast_if_few(rows, NEIGHBOURS_EACH * self.count)

    def patch(self, rows: DataFrame, replaced: DataFrame | None = None) -> Patch:
        """Return a patch that replaces the stale products' rows with `rows`, in a table that is keyed by product."""
        return Patch(rows, self.stale, self.count, replaced)


@dataclass(frozen=True)
class StageResult:
    """A stage's new tables, models included, each whole or as a patch. One that it leaves out stays as stored."""

    tables: dict[str, DataFrame | Patch]
    facts: dict[str, Any] = field(default_factory=dict)  # small JSON values, recorded in `runs`
    summary: str = ""  # a line for the terminal
    held: tuple[str, str] | None = None  # an input file that the stage could not read, and the cause
