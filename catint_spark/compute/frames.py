"""Conversions between DataFrames and Arrow, and mapping functions over Arrow batches."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial, reduce
from inspect import signature
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary
from zipimport import zipimporter

import pyarrow as pa
import pyspark
from pyspark import cloudpickle
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from catint_spark.compute import delivery
from catint_spark.compute.arrays import BATCH_ROWS, rebatch
from catint_spark.compute.delivery import BatchFunction
from catint_spark.compute.platform import is_remote_session, materialize

# Columns by name: Arrow arrays, NumPy arrays or lists.
Columns: TypeAlias = Mapping[str, Any] | pa.RecordBatch

BROADCAST_ROWS = 500_000
ONE_TASK_ROWS = 100_000
CLOSURE_BYTES = 32 * 2**20  # a quarter of a gRPC message, since one plan may hold several models
_HAS_ARROW_TRANSFER = int(pyspark.__version__.split(".")[0]) >= 4  # whether data moves to and from the driver as Arrow

_maps: WeakKeyDictionary[DataFrame, tuple[DataFrame, BatchFunction]] = WeakKeyDictionary()


def spark_schema(schema: pa.Schema) -> StructType:
    return from_arrow_schema(schema)


def arrow_schema(frame: DataFrame) -> pa.Schema:
    zone = {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
    return to_arrow_schema(frame.schema, **zone)  # type: ignore[arg-type]


def as_batch(columns: Columns, schema: pa.Schema) -> pa.RecordBatch:
    """Return the columns as a batch with exactly this schema.

    Spark reads a batch's memory by the declared types and converts nothing.
    """

    def typed(values: Any, kind: pa.DataType) -> pa.Array:
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        array = values if isinstance(values, pa.Array) else pa.array(values, kind if type(values) is list else None)
        return array if array.type == kind else array.cast(kind)

    return pa.RecordBatch.from_arrays([typed(columns[field.name], field.type) for field in schema], schema=schema)


def _forget_zip_importers() -> None:
    """Drop Python's cached zip importers.

    PySpark makes them list their archives again before each task, which costs more than a small task.
    """
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimporter):
            del sys.path_importer_cache[path]


@cache
def _freeze_imports(modules: int) -> None:
    """Exempt the imported modules from the garbage collection that PySpark runs after each task.

    `modules` is only the cache key, so that this runs again after new imports.
    """
    gc.collect()
    gc.freeze()


def map_partitions(
    frame: DataFrame, function: Callable[[Iterator[pa.RecordBatch]], Iterable[Columns]], schema: pa.Schema
) -> DataFrame:
    """Turn each partition's stream of batches into any number of batches with this schema."""
    spark = frame.sparkSession
    if is_fusable(frame):
        frame, first = _maps[frame]
        function = partial(_chained, first, function)
    if is_remote_session(spark) and len(pickled := cloudpickle.dumps(function)) > CLOSURE_BYTES:
        parts = delivery.as_parts(pickled)
        count = len(parts["_part"])
        # Each part is uploaded and materialized alone, or the server would hold all of them once for each plan.
        each = ({name: column[place : place + 1] for name, column in parts.items()} for place in range(count))
        uploaded = union(materialize(from_columns(spark, part, delivery.PARTS), now=True) for part in each)
        frame, function = delivery.with_parts(frame, uploaded, count)

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for columns in function(iter(batches)):
            if (batch := as_batch(columns, schema)).num_rows:
                yield batch
        _forget_zip_importers()
        _freeze_imports(len(sys.modules))

    mapped = frame.mapInArrow(run, spark_schema(schema))
    if not is_remote_session(spark):  # there, two functions together might be too large to send
        _maps[mapped] = frame, run
    return mapped


def is_fusable(frame: object) -> bool:
    """Return whether the frame comes straight from `map_partitions`, and nobody has cached it.

    A further map then runs in the same Python call, and the JVM need not turn the batches into rows and back.
    """
    return isinstance(frame, DataFrame) and frame in _maps and not frame.is_cached


def _chained(first: BatchFunction, second: BatchFunction, batches: Iterator[pa.RecordBatch]) -> Iterable[Any]:
    return second(iter(first(batches)))


def map_batches(
    frame: DataFrame, function: Callable[[pa.RecordBatch], Columns], schema: pa.Schema, rows: int = BATCH_ROWS
) -> DataFrame:
    """Apply a function to batches of about `rows` rows, none of them empty."""
    return map_partitions(frame, lambda batches: map(function, rebatch(batches, rows)), schema)


def union(frames: Iterable[DataFrame]) -> DataFrame:
    return reduce(lambda rows, more: rows.unionByName(more), frames)


def broadcast_if_few(frame: DataFrame, rows: int) -> DataFrame:
    """Return the frame with a broadcast hint if it is small.

    Spark can't tell the size of a materialized DataFrame, and would shuffle the catalog to join it.
    """
    return F.broadcast(frame) if rows <= BROADCAST_ROWS else frame


def coalesce_if_few(frame: DataFrame, rows: int) -> DataFrame:
    """Return a small frame as one partition, so that joins and groupings with other such frames need no shuffle.

    The rows must be cheap to compute or materialized, since one task reads them all.
    """
    return frame.coalesce(1) if rows <= ONE_TASK_ROWS else frame


def fetched(frame: DataFrame, rows: int) -> DataFrame:
    """Materialize rows that were selected from a large table, in one partition if they are few."""
    return coalesce_if_few(materialize(frame.repartition(1) if rows <= ONE_TASK_ROWS else frame), rows)


def rows_with_schema(rows: DataFrame, schema: pa.Schema, **columns: Column) -> DataFrame:
    """Return the rows with the schema's columns.

    Each is taken from `columns`, else from `rows`, else it is null or an empty list.
    """
    empty = {field.name: F.array() if pa.types.is_list(field.type) else F.lit(None) for field in schema}
    cells = empty | {name: F.col(name) for name in rows.columns} | columns
    return rows.select(*(cells[field.name].cast(field.dataType).alias(field.name) for field in spark_schema(schema)))


def collect(frame: DataFrame) -> pa.Table:
    """Bring a small DataFrame to the driver."""
    if _HAS_ARROW_TRANSFER:
        return frame.toArrow()
    return pa.Table.from_pylist([row.asDict(recursive=True) for row in frame.collect()], arrow_schema(frame))


def from_columns(spark: SparkSession, columns: Columns | pa.Table, schema: pa.Schema) -> DataFrame:
    """Return a DataFrame of data that the driver holds."""
    table = pa.Table.from_batches([as_batch(columns, schema)])
    return spark.createDataFrame(table if _HAS_ARROW_TRANSFER else _as_rows(table), spark_schema(schema))


def _as_rows(table: pa.Table) -> list[tuple]:
    """Return the rows as tuples. Arrow gives a map as a list of pairs, and Spark needs a dict."""

    def cells(column: pa.ChunkedArray) -> list:
        values = column.to_pylist()
        return [None if pairs is None else dict(pairs) for pairs in values] if pa.types.is_map(column.type) else values

    return list(zip(*map(cells, table.columns), strict=True))
