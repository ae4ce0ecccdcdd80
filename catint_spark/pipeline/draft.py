"""An uncommitted run. Nothing reaches the warehouse before `commit`, so a failed run changes nothing."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from threading import RLock

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.base.products import label
from catint_spark.base.stage import Catalog
from catint_spark.compute.frames import ONE_TASK_ROWS, coalesce_if_few
from catint_spark.compute.patch import Patch
from catint_spark.compute.platform import materialize, partitions_for, recount_cores
from catint_spark.compute.progress import OnProgress, Progress, ignore
from catint_spark.pipeline.differences import TRACKED, as_patch, differing, key_of
from catint_spark.pipeline.state import State
from catint_spark.pipeline.summary import RunSummary
from catint_spark.schema import PRICES
from catint_spark.settings import Settings
from catint_spark.settings.config import config_of
from catint_spark.warehouse import Warehouse
from catint_spark.warehouse.runs import Run
from catint_spark.warehouse.writers import FileLayout

LOGS = ("changes", "entity_changes", PRICES)  # tables that only grow
TIDY_EVERY = timedelta(days=7)
OWN_FILES_FROM = 10_000  # a provider gets files of its own from this many products for each writing task
MOST_OWN_FILES = 16


class Draft:
    def __init__(self, warehouse: Warehouse, settings: Settings, progress: OnProgress = ignore, steps: int = 2) -> None:
        self.warehouse, self.settings, self.progress = warehouse, settings, progress
        self.steps = steps  # how many the run expects to take
        self.spark = warehouse.spark
        self.stored: Callable[[str], DataFrame | None] = warehouse.read
        self.started = datetime.now(UTC)
        self.state = State.of(warehouse.last)
        self.summary = RunSummary(warehouse.last.run_id + 1 if warehouse.last else 1, warehouse.place.name)
        self.tables: dict[str, DataFrame | Patch] = {}
        self.dropped: set[str] = set()
        self._current: dict[str, DataFrame] = {}
        self._differences: dict[str, DataFrame] = {}
        self._lock = RLock()  # stages run side by side

    def put(self, name: str, table: DataFrame | Patch, is_cheap: bool = False) -> None:
        """Set a table's new contents, or a patch.

        `is_cheap` says that recomputing it costs less than materializing it.
        """
        self._current.pop(name, None)
        self._differences.pop(name, None)
        if isinstance(table, Patch) and name in TRACKED:
            # A stage may return rows that did not change. Only those that differ are written and passed on.
            key, stored = key_of(name), self.stored(name)
            assert stored is not None
            columns = [column for column in stored.columns if column not in key]
            rows = differing(table.replaced_in(stored), coalesce_if_few(table.rows, table.size), key, columns)
            self._differences[name] = coalesce_if_few(materialize(rows), table.size)
            table = as_patch(self._differences[name], key, table.size)
        elif is_cheap and not isinstance(table, Patch):
            self._current[name] = table
        self.tables[name] = table

    def current(self, name: str) -> DataFrame | None:
        """Return a table as this run has left it so far.

        One that is read before it is written is computed only once.
        """
        if name not in self.tables:
            return None if name in self.dropped else self.stored(name)
        with self._lock:
            if name not in self._current:
                if isinstance(table := self.tables[name], Patch):
                    self._current[name] = table.applied_to(self.stored(name))
                else:
                    self._current[name] = self.tables[name] = materialize(table)
            return self._current[name]

    def require(self, name: str) -> DataFrame:
        table = self.current(name)
        return self.warehouse.require(name) if table is None else table

    def is_replaced(self, name: str) -> bool:
        """Return whether the run has rebuilt the whole table, or dropped it."""
        return name in self.dropped or (name in self.tables and not isinstance(self.tables[name], Patch))

    def estimate_changed(self, tables: Iterable[str], changed_products: int) -> int:
        """Return about how many products' rows change in these tables. If one was rebuilt, all of them may."""
        return self.state.size if any(map(self.is_replaced, tables)) else changed_products

    def differences(self, name: str) -> DataFrame | None:
        """Return the rows of a tracked table that this run changes, as `old` and `new`. None if it is untouched."""
        with self._lock:
            if name not in self._differences and self.is_replaced(name):
                sides = (self.stored(name), self.current(name))
                empty = next(side for side in sides if side is not None).limit(0)
                before, after = (empty if side is None else side for side in sides)
                columns = list(TRACKED[name].values())
                self._differences[name] = materialize(differing(before, after, key_of(name), columns))
            return self._differences.get(name)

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
            price_alerts=self.state.price_alerts,
        )

    def count_labels(self) -> None:
        counts = self.require("products").groupBy(label().alias("label")).count().where("label is not null")
        labelled, digest = counts.agg(F.sum("count"), F.bit_xor(F.xxhash64("label"))).collect()[0]
        self.state.labelled, self.state.label_digest = labelled or 0, str(digest)

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        self.progress(Progress(name, len(self.summary.seconds), max(self.steps, len(self.summary.seconds) + 1)))
        recount_cores(self.spark)
        yield
        self.summary.seconds[name] = round(time.perf_counter() - started, 2)

    def commit(self) -> RunSummary:
        summary, state = self.summary, self.state
        summary.products = state.size
        if not summary.dry_run:
            with self.step("write"):
                versions = self._write()
        now = datetime.now(UTC)
        summary.finished_at = now.isoformat(timespec="seconds")
        summary.elapsed = round((now - self.started).total_seconds(), 2)
        if summary.dry_run:
            return summary
        is_due = bool(self.tables and state.tidied_at) and now - datetime.fromisoformat(state.tidied_at) >= TIDY_EVERY
        state.tidied_at = now.isoformat() if is_due or not state.tidied_at else state.tidied_at
        config = config_of(self.settings)
        self.warehouse.finish(Run(summary.run_id, config, asdict(summary), summary.seconds, versions, state.to_json()))
        # The run is committed by now, so nothing that goes wrong here can undo it or block the next.
        if is_due and (refused := self.warehouse.tidy(versions, LOGS, self.settings.nightly.keep_days)):
            causes = "; ".join(sorted(set(refused.values()))[:1])
            summary.notes.append(f"Old files of {', '.join(refused)} were not tidied, and wait for next week: {causes}")
        return summary

    def _write(self) -> dict[str, int]:
        tasks = partitions_for(self.spark, self.state.size)
        tables = {name: self._in_files(t, tasks) if isinstance(t, Patch) else t for name, t in self.tables.items()}
        tables |= {name: table.limit(0) for name in self.dropped if (table := self.stored(name)) is not None}
        sizes = {name: state.products for name, state in self.state.providers.items()}
        largest = sorted(sizes, key=lambda name: -sizes[name])[:MOST_OWN_FILES]
        own_files = [name for name in largest if sizes[name] >= OWN_FILES_FROM * tasks]
        is_large = any(map(self.is_replaced, [*TRACKED, "products", "golden"]))
        is_large |= any(table.size > ONE_TASK_ROWS for table in tables.values() if isinstance(table, Patch))
        versions = self.warehouse.write(tables, FileLayout(own_files, not is_large, tasks))
        return {name: version for name, version in versions.items() if name not in self.dropped}

    def _in_files(self, table: Patch, tasks: int) -> Patch:
        """Return the patch in at most `tasks` partitions, so that it is not written as many small files."""
        files = tasks if self.warehouse.last is None or table.size > ONE_TASK_ROWS else 1
        deleted = None if table.deleted is None else table.deleted.coalesce(files)
        return replace(table, rows=table.rows.coalesce(files), deleted=deleted)
