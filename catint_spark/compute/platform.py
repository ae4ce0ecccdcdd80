"""The one place for what platforms differ in: their size, where results can wait, and how a model travels."""

import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary, WeakSet

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

T = TypeVar("T")

ROWS_PER_PARTITION = 250_000

_cores: WeakKeyDictionary[SparkSession, int] = WeakKeyDictionary()
_materialized: WeakSet[DataFrame] = WeakSet()
_scratch: ContextVar[Callable[[DataFrame], DataFrame] | None] = ContextVar("scratch", default=None)


def cores(spark: SparkSession) -> int:
    """How many tasks run at once. Spark Connect has no call for it, but a range is split that many ways."""
    if spark not in _cores:
        partitions = spark.range(100_000).select(F.spark_partition_id().alias("partition"))
        _cores[spark] = partitions.tail(1)[0].partition + 1
    return _cores[spark]


def partitions_for(spark: SparkSession, rows: int, rows_each: int = ROWS_PER_PARTITION) -> int:
    """Whole waves of tasks, each with at most about `rows_each` rows."""
    return cores(spark) * max(1, -(-rows // (rows_each * cores(spark))))


def is_one_machine(spark: SparkSession) -> bool:
    """Whether all of Spark runs on this machine, so that it sees our files and loses no executor."""
    if "DATABRICKS_RUNTIME_VERSION" in os.environ:
        return False
    if is_remote_session(spark) and spark.client.host not in ("localhost", "127.0.0.1", "::1"):
        return False
    master = spark.conf.get("spark.master", None) or ""
    return master == "local" or master.startswith("local[")


def is_remote_session(spark: SparkSession) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


@contextmanager
def scratch_space(store: Callable[[DataFrame], DataFrame]) -> Iterator[None]:
    """Within this block, `materialize` hands its DataFrames to `store`."""
    token = _scratch.set(store)
    try:
        yield
    finally:
        _scratch.reset(token)


def materialize(frame: DataFrame) -> DataFrame:
    """Compute a DataFrame now, and return one that reads the result."""
    if frame not in _materialized:
        store = _scratch.get()
        frame = store(frame) if store else frame.localCheckpoint()
        _materialized.add(frame)
    return frame


class Shared(Generic[T]):
    """A model on its way to the executors. Wrap it once, then read `value` inside a batch function."""

    def __init__(self, value: T) -> None:
        self._value: T | None = value
        self._packed = pickle.dumps(value, protocol=5)

    def __getstate__(self) -> dict[str, object]:
        return {"_value": None, "_packed": self._packed}

    @property
    def value(self) -> T:
        if self._value is None:
            self._value = pickle.loads(self._packed)
        return self._value
