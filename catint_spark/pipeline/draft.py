"""A run in the making. Nothing reaches the warehouse before `commit`, so a mistake changes nothing."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.platform import materialize, partitions_for, recount_cores
from catint_spark.pipeline.state import State
from catint_spark.pipeline.summary import RunSummary
from catint_spark.products import label
from catint_spark.schema import KEY
from catint_spark.settings import Settings
from catint_spark.settings.config import config_of
from catint_spark.stage import Catalog
from catint_spark.warehouse import Warehouse
from catint_spark.warehouse.runs import Run

LOGS = ("changes", "entity_changes")  # tables that only grow
TIDY_EVERY = timedelta(days=7)


class Draft:
    def __init__(self, warehouse: Warehouse, settings: Settings, progress: Callable[[str], None]) -> None:
        self.warehouse, self.settings, self.progress = warehouse, settings, progress
        self.spark, self.stored = warehouse.spark, warehouse.read
        self.started = datetime.now(UTC)
        self.state = State.of(warehouse.last)
        self.summary = RunSummary(warehouse.last.run_id + 1 if warehouse.last else 1, warehouse.place.name)
        self.tables: dict[str, DataFrame] = {}  # whole new tables, and the new rows of logs
        self.patched: dict[str, DataFrame] = {}  # for a table that is mostly as stored, the keys whose rows may differ
        self.dropped: set[str] = set()
        self._cheap: set[str] = set()

    def put(self, name: str, table: DataFrame, is_cheap: bool = False) -> None:
        """`is_cheap` says that computing the table again costs less than keeping it."""
        self.tables[name] = table
        self._cheap = self._cheap | {name} if is_cheap else self._cheap - {name}
        self.patched.pop(name, None)

    def patch(self, name: str, table: DataFrame, keys: DataFrame) -> None:
        """Put a table that is the stored one, but for the rows of these products."""
        self.put(name, table, is_cheap=True)
        self.patched[name] = keys

    def current(self, name: str) -> DataFrame | None:
        """A table as this run has left it. One that is read before it is written is computed only once."""
        if name not in self.tables:
            return None if name in self.dropped else self.stored(name)
        if name not in self._cheap:
            self.tables[name] = materialize(self.tables[name])
        return self.tables[name]

    def require(self, name: str) -> DataFrame:
        table = self.current(name)
        return self.warehouse.require(name) if table is None else table

    def catalog(self) -> Catalog:
        providers = {name: state.products for name, state in self.state.providers.items() if state.products}
        return Catalog(
            self.spark,
            self.settings,
            self.require("products"),
            self.state.size,
            self.state.labelled,
            providers,
            self.current,
            self.stored,
            self.summary.run_id,
        )

    def count_labels(self) -> None:
        counts = self.require("products").groupBy(label().alias("label")).count().where("label is not null")
        labelled, digest = counts.agg(F.sum("count"), F.bit_xor(F.xxhash64("label"))).collect()[0]
        self.state.labelled, self.state.label_digest = labelled or 0, str(digest)

    def may_differ(self, name: str, table: DataFrame) -> DataFrame:
        """Of a version of the table `name`, the rows that this run may have changed."""
        return table.join(self.patched[name], KEY, "left_semi") if name in self.patched else table

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        self.progress(f"{name} ...")
        recount_cores(self.spark)
        yield
        self.summary.seconds[name] = round(time.perf_counter() - started, 2)

    def commit(self) -> RunSummary:
        summary = self.summary
        summary.products = self.state.size
        if not summary.dry_run:
            with self.step("write"):
                versions = self._write()
        summary.finished_at = datetime.now(UTC).isoformat(timespec="seconds")
        if not summary.dry_run:
            config, state = config_of(self.settings), self.state.to_json()
            run = Run(summary.run_id, config, asdict(summary), summary.seconds, versions, state)
            self.warehouse.finish(run)
        return summary

    def _write(self) -> dict[str, int]:
        # A table is the stored rows and the new ones, so without a limit it would gain files every night.
        files = partitions_for(self.spark, self.state.size)
        tables = {name: table.coalesce(files) for name, table in self.tables.items()}
        tables |= {name: table.limit(0) for name in self.dropped if (table := self.stored(name)) is not None}
        appended = {name: tables.pop(name) for name in LOGS if name in tables}
        versions = self.warehouse.write(tables, appended)
        self.state.tidied_at = self.state.tidied_at or self.started.isoformat()
        if tables and self.started - datetime.fromisoformat(self.state.tidied_at) >= TIDY_EVERY:
            versions |= self.warehouse.tidy(versions, LOGS, self.settings.nightly.keep_days)
            self.state.tidied_at = self.started.isoformat()
        return {name: version for name, version in versions.items() if name not in self.dropped}
