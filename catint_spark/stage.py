"""What the pipeline gives a stage, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from pyspark.sql import DataFrame, SparkSession

from catint_spark.compute.frames import broadcast_if_few
from catint_spark.compute.platform import materialize
from catint_spark.schema import KEY
from catint_spark.settings import Settings
from catint_spark.text.features import Channel

NEIGHBOURS_EACH = 10  # about how many stored products a changed one brings into a night's work


@dataclass(frozen=True)
class Catalog:
    """The catalog as a stage finds it."""

    spark: SparkSession
    settings: Settings
    products: DataFrame  # every live product, with the feature columns that stages share
    size: int
    labelled: int  # master products with a category
    providers: dict[str, int]  # live products of each provider
    current: Callable[[str], DataFrame | None]  # a table as this run has left it so far
    stored: Callable[[str], DataFrame | None]  # a table as the last finished run left it
    run_id: int = 1


@dataclass(frozen=True)
class Changes:
    """What differs from the products that a stage last saw. Prices and stock alone are no change."""

    fresh: DataFrame  # new and changed products, with the columns of `Catalog.products`
    stale: DataFrame  # the keys of those and of the retired products
    count: int  # rows in `stale`

    def nearby(self, rows: DataFrame) -> DataFrame:
        """Rows about the changed products and their neighbours, to be joined with the catalog without shuffling it."""
        return broadcast_if_few(rows, NEIGHBOURS_EACH * self.count)

    def apply(self, stored: DataFrame, rows: DataFrame) -> DataFrame:
        """A table by product, with `rows` in place of the stale products' rows."""
        return stored.join(self.stale, KEY, "left_anti").unionByName(materialize(rows))


@dataclass(frozen=True)
class StageResult:
    """A stage's whole new tables, models included. A table that it leaves out stays as stored."""

    tables: dict[str, DataFrame]
    facts: dict[str, Any] = field(default_factory=dict)  # small JSON values, recorded in `runs`
    summary: str = ""  # a line for the terminal
    patched: DataFrame | None = None  # the tables by product are the stored ones, but for the rows with these keys


class Stage(Protocol):
    """The functions of a stage's `stage` module."""

    def channels(self, settings: Settings) -> set[Channel]:
        """The features that the stage reads from `Catalog.products`."""

    def check(self, catalog: Catalog) -> None:
        """Refuse settings that can't work on this catalog, before any stage has spent time."""

    def fit(self, catalog: Catalog) -> StageResult:
        """Learn from the whole catalog and answer for every product."""

    def update(self, catalog: Catalog, changes: Changes) -> StageResult:
        """Answer for the changed products with the stored model."""
