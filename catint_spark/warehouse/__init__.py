"""The only code that knows Delta.

No transaction spans Delta tables. So a run commits `runs` last, with each table's version; readers
use those versions; and the next run undoes whatever an unfinished one left.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from catint_spark.compute.platform import cores, default_setting, is_one_machine
from catint_spark.engine.checks import require_delta, require_package
from catint_spark.errors import UserError, suggestion
from catint_spark.warehouse.lock import Confirm, hold_lock
from catint_spark.warehouse.places import locate
from catint_spark.warehouse.runs import FORMAT, RUN, RUNS, Run

T = TypeVar("T")

SIGNATURE = "catint"  # on every commit of ours
_UPKEEP = ("OPTIMIZE", "VACUUM", "SET TBLPROPERTIES")  # operations that leave the rows as they are
_FILE_RETENTION = "delta.deletedFileRetentionDuration"
_PROPERTIES = {
    "delta.enableDeletionVectors": "false",  # on by default on Databricks, and they lock out other readers
    # Statistics are a third of a write's time. Files differ only in a log's first column, `run_id`, so no other helps.
    "delta.dataSkippingNumIndexedCols": "1",
    # Delta refuses to read a version whose commit is older than these, even if a quiet table has had no other since.
    _FILE_RETENTION: "interval 3650 days",
    "delta.logRetentionDuration": "interval 3650 days",
}


class Warehouse:
    def __init__(self, spark: SparkSession, name: str) -> None:
        require_delta(spark)
        self.spark = spark
        self.place = locate(spark, name)
        self._frames: dict[tuple[str, int], DataFrame] = {}
        self._confirm: Confirm = lambda: None

    @cached_property
    def last(self) -> Run | None:
        """The last finished run."""
        return next(iter(self.runs(1)), None)

    def require_last(self) -> Run:
        if self.last is None:
            raise UserError(f"{self.place.name} holds no finished run. Fill it with: catint run --warehouse ...")
        return self.last

    def runs(self, last: int, up_to: int | None = None) -> list[Run]:
        """The newest first."""
        if not self.place.exists(RUNS):
            return []
        table = self.place.newest(RUNS)
        if not {"run_id", "format"} <= set(table.columns):
            raise self._foreign(RUNS)
        table = table if up_to is None else table.where(F.col("run_id") <= up_to)
        rows = table.orderBy(F.desc("run_id")).limit(last).collect()
        if rows and rows[0]["format"] > FORMAT:
            found = f"{self.place.name} has format {rows[0]['format']}"
            raise UserError(f"{found}, and this catint reads up to {FORMAT}. Upgrade catint.")
        if not set(RUN.names) <= set(table.columns):
            raise self._foreign(RUNS)
        return [Run.from_row(row) for row in rows]

    def run(self, run_id: int) -> Run:
        last = self.require_last()
        if not 1 <= run_id <= last.run_id:
            raise UserError(f"There is no run {run_id}. {self.place.name} holds runs 1 to {last.run_id}.")
        return self.runs(1, up_to=run_id)[0]

    def read(self, table: str, run: Run | None = None) -> DataFrame | None:
        """A table as a run left it (by default the last), or None if it had none."""
        run = run or self.last
        if run is None or table not in run.versions:
            return None
        key = (table, run.versions[table])
        if key not in self._frames:
            self._frames[key] = self.place.as_of(*key)
        return self._frames[key]

    def require(self, table: str) -> DataFrame:
        tables = sorted(self.require_last().versions)
        if table == RUNS:
            return self.place.newest(RUNS)
        if (frame := self.read(table)) is None:
            raise UserError(f"There is no table {table}.{suggestion(table, tables)} There are: {', '.join(tables)}.")
        return frame

    @contextmanager
    def session(self) -> Iterator[None]:
        """Hold the lock, and give results a place to wait that survives the loss of an executor."""
        if is_one_machine(self.spark):
            with hold_lock(self.place) as self._confirm:
                yield
        else:
            require_package(self.spark)
            with hold_lock(self.place) as self._confirm, self.place.as_scratch("run", self._confirm):
                yield

    def write(self, replaced: Mapping[str, DataFrame], appended: Mapping[str, DataFrame]) -> dict[str, int]:
        """Write tables side by side. Returns every table's version, for `finish`."""
        stored = self.last.versions if self.last else {}
        left_over = self._side_by_side(self._is_left_over, (replaced.keys() | appended.keys()) - stored.keys())
        self._confirm()
        # An overwrite needs no undoing first.
        versions = self._side_by_side(lambda table: self._undo(table, stored[table]), stored.keys() - replaced.keys())

        def save(table: str) -> int:
            if table in stored:
                mode = "append" if table in appended else "overwrite"
            else:
                mode = "overwrite" if left_over[table] else self.place.creating_mode
            return self._save({**appended, **replaced}[table], table, mode)

        return versions | self._side_by_side(save, [*replaced, *appended])

    def tidy(self, tables: Iterable[str], compacted: Iterable[str], keep_days: int) -> dict[str, int]:
        """Join small files, and delete those that no run of the last `keep_days` needs. Returns the new versions."""
        compacted = {*compacted, RUNS}

        def tidy_table(table: str) -> int:
            name = self.place.sql_name(table)
            if table in compacted:
                self.spark.sql(f"OPTIMIZE {name}")
            self._retain_files(table, f"interval {keep_days + 1} days")
            try:
                self.spark.sql(f"VACUUM {name}")
            finally:
                self._retain_files(table, _PROPERTIES[_FILE_RETENTION])
            return self.place.version(table)

        # VACUUM lists a table's files in this many tasks, 10,000 by default, however small the table is.
        with default_setting(self.spark, "spark.sql.sources.parallelPartitionDiscovery.parallelism", cores(self.spark)):
            tidy_table(RUNS)
            return self._side_by_side(tidy_table, tables)

    def finish(self, run: Run) -> None:
        """The commit that makes the run count."""
        self._confirm()
        self._save(run.to_frame(self.spark), RUNS, "append")
        self.last = run

    def _retain_files(self, table: str, interval: str) -> None:
        # Delta checks the two retentions against each other within one statement, so all are given.
        pairs = (f"'{key}' = '{value}'" for key, value in (_PROPERTIES | {_FILE_RETENTION: interval}).items())
        self.spark.sql(f"ALTER TABLE {self.place.sql_name(table)} SET TBLPROPERTIES ({', '.join(pairs)})")

    def _save(self, frame: DataFrame, table: str, mode: str) -> int:
        options = _PROPERTIES | ({"overwriteSchema": "true"} if mode == "overwrite" else {})
        # Types that came through Spark Connect name their collation, which other Delta readers refuse.
        plain = frame.select(*(F.col(field.name).cast(field.dataType.simpleString()) for field in frame.schema))
        self.place.save(plain.write.format("delta").mode(mode).options(userMetadata=SIGNATURE, **options), table)
        return self.place.version(table)

    def _undo(self, table: str, version: int) -> int:
        newest = self.place.version(table)
        if newest == version:
            return version
        if all(commit.operation.startswith(_UPKEEP) for commit in self.place.commits(table, newest - version)):
            return newest
        self.spark.sql(f"RESTORE TABLE {self.place.sql_name(table)} TO VERSION AS OF {version}").collect()
        return self.place.version(table)

    def _is_left_over(self, table: str) -> bool:
        """A table that no finished run names is an unfinished run's, or somebody else's."""
        exists = self.place.exists(table)
        if exists and not any(commit.note == SIGNATURE for commit in self.place.commits(table, 100)):
            raise self._foreign(table)
        return exists

    def _foreign(self, table: str) -> UserError:
        return UserError(
            f"{self.place.name} has a table {table} that catint did not write. Choose another --warehouse."
        )

    def _side_by_side(self, work: Callable[[str], T], tables: Iterable[str]) -> dict[str, T]:
        tables = list(tables)
        with ThreadPoolExecutor(min(cores(self.spark) + 2, 8)) as threads:
            return dict(zip(tables, threads.map(work, tables), strict=True))
