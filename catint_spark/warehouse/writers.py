"""Writing a table's next version: through Spark's Delta anywhere, or directly in a local folder."""

import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from catint_spark.compute.frames import is_fusable
from catint_spark.compute.patch import Patch
from catint_spark.compute.platform import cores
from catint_spark.engine.failures import files_gone
from catint_spark.warehouse import log
from catint_spark.warehouse.data_files import FileWriter
from catint_spark.warehouse.places import LocalFolder, Place, quoted

SIGNATURE = "catint"  # on every write of ours
FILE_RETENTION = "delta.deletedFileRetentionDuration"
PROPERTIES = {
    "delta.enableDeletionVectors": "false",  # on by default on Databricks, and they lock out other readers
    # Statistics are a third of a write's time. Files differ only in their first column, so no other helps.
    "delta.dataSkippingNumIndexedCols": "1",
    # Delta refuses to read a version that is older than these limits, even if it is the table's newest.
    FILE_RETENTION: "interval 3650 days",
    "delta.logRetentionDuration": "interval 3650 days",
}


class FileLayout(NamedTuple):
    """How a write's rows are spread over files."""

    large_providers: Sequence[str] = ()  # in a local folder they get files of their own
    is_small: bool = True
    tasks: int | None = None  # a whole table that Spark has shuffled is coalesced to so many, to avoid small files


# A whole table, a patch of the stored one, or None for the stored one as it is.
Change = DataFrame | Patch | None


def table_threads(spark: SparkSession) -> ThreadPoolExecutor:
    """Return a thread pool for working on several tables at once."""
    return ThreadPoolExecutor(min(cores(spark) + 2, 8))


def write_tables(
    place: Place, changes: Mapping[str, Change], stored: Mapping[str, int], layout: FileLayout
) -> dict[str, int]:
    """Apply each change to the table's `stored` version, whatever was committed since. Returns the new versions."""
    changes = {name: c.rows if isinstance(c, Patch) and name not in stored else c for name, c in changes.items()}
    versions = _write_directly(place, changes, stored, layout) if isinstance(place, LocalFolder) else {}
    others = {name: _prepared(change, layout) for name, change in changes.items() if name not in versions}
    with table_threads(place.spark) as threads:
        written = threads.map(lambda name: _write_with_spark(place, name, others[name], stored.get(name)), others)
        return versions | dict(zip(others, written, strict=True))


def _prepared(change: Change, layout: FileLayout) -> Change:
    """Return the change with plain types, and a whole table in no more partitions than the layout allows."""
    if isinstance(change, Patch):
        return Patch(_plain(change.rows), change.deleted, change.size)
    if change is None:
        return None
    return _plain(change.coalesce(layout.tasks) if layout.tasks else change)


def _plain(frame: DataFrame) -> DataFrame:
    """Return the frame with plain types. Spark Connect's types name a collation, which other Delta readers refuse."""
    return frame.selectExpr(*(f"CAST({quoted(name)} AS {kind}) AS {quoted(name)}" for name, kind in frame.dtypes))


def _with_comments(schema: StructType, earlier: StructType | None) -> StructType:
    """Return the schema to store, keeping the comments that users gave the earlier schema's columns."""
    if earlier and earlier.simpleString() == schema.simpleString():
        return earlier
    comments = {field.name: field.metadata.get("comment") for field in earlier or ()}
    notes = {name: {"comment": comment} for name, comment in comments.items() if comment}
    return StructType([StructField(field.name, field.dataType, True, notes.get(field.name)) for field in schema])


def _write_directly(
    place: LocalFolder, changes: Mapping[str, Change], stored: Mapping[str, int], layout: FileLayout
) -> dict[str, int]:
    """Write tables without Spark's Delta, and return their versions.

    Tables on which a user has turned on a feature of Delta are left out.
    """
    versions = {name: place.version(name) for name in changes}
    unchanged = {name: at for name, at in versions.items() if changes[name] is None and at == stored[name]}
    states = {}
    for name in changes.keys() - unchanged.keys():
        wanted = [versions[name], stored.get(name, -1)]
        newest, base = (log.snapshot(place.root / name, at) if at >= 0 else None for at in wanted)
        if all(at < 0 or (found and found.is_writable) for at, found in zip(wanted, (newest, base), strict=True)):
            states[name] = newest, base
            (place.root / name / "_delta_log").mkdir(parents=True, exist_ok=True)
    bases = {name: base for name, (_, base) in states.items() if base}
    # A Python map's batches have plain types, and go to the files in the same call if nothing comes between.
    ready = {name: changes[name] if is_fusable(changes[name]) else _prepared(changes[name], layout) for name in states}
    new = {name: change for name, change in ready.items() if change is not None}
    writer, used = FileWriter(place.spark, place.root, f"part-{uuid.uuid4().hex[:8]}-", layout.is_small), {}
    try:
        files = writer.write(
            new, {name: list(base.files.values()) for name, base in bases.items()}, layout.large_providers
        )
        for name, (newest, _) in states.items():
            change = new.get(name)
            is_whole = change is not None and not isinstance(change, Patch)
            schema = change.schema if is_whole else StructType.fromJson(bases[name].schema)  # type: ignore[union-attr]
            schema = _with_comments(schema, StructType.fromJson(newest.schema) if newest else None)
            used[name] = files[name] if name in new else bases[name].files
            if not all((place.root / name / unquote(path)).exists() for path in used[name]):
                raise files_gone(f"version {stored[name]} of {place.root / name}")
            unchanged[name] = log.commit(
                place.root / name, newest, schema.jsonValue(), used[name], PROPERTIES, SIGNATURE
            )
    finally:
        for name in new:
            writer.delete_unused(name, used.get(name, ()))
    return unchanged


def _write_with_spark(place: Place, table: str, change: Change, stored: int | None) -> int:
    if change is None or isinstance(change, Patch):
        assert stored is not None
        if place.version(table) != stored:
            place.spark.sql(f"RESTORE TABLE {place.sql_name(table)} TO VERSION AS OF {stored}").collect()
    if isinstance(change, Patch):
        if change.deleted is None:
            _save(place, table, change.rows, "append")
        else:
            _merge(place, table, change.rows, change.deleted)
    elif change is not None:
        _replace(place, table, change)
    return place.version(table)


def _save(place: Place, table: str, rows: DataFrame, mode: str, **options: str) -> None:
    writer = rows.write.format("delta").mode(mode).options(userMetadata=SIGNATURE, **PROPERTIES, **options)
    place.save(writer, table)


def _replace(place: Place, table: str, rows: DataFrame) -> None:
    if not place.exists(table):
        _save(place, table, rows, place.creating_mode)
    elif (earlier := place.newest(table).schema).simpleString() == rows.schema.simpleString():
        place.overwrite_rows(rows.write.format("delta").mode("overwrite").option("userMetadata", SIGNATURE), table)
    else:
        schema = _with_comments(rows.schema, earlier)
        commented = rows.select(*(F.col(quoted(f.name)).alias(f.name, metadata=f.metadata) for f in schema))
        _save(place, table, commented, "overwrite", overwriteSchema="true")


def _merge(place: Place, table: str, rows: DataFrame, deleted: DataFrame) -> None:
    source = deleted.distinct().withColumn("_deleted", F.lit(True))
    source = source.unionByName(rows.withColumn("_deleted", F.lit(False)), allowMissingColumns=True)
    view, names = f"catint_patch_{uuid.uuid4().hex[:8]}", list(map(quoted, rows.columns))
    same_key = " AND ".join(f"stored.{name} = patch.{name}" for name in map(quoted, deleted.columns))
    source.createTempView(view)
    try:
        place.spark.sql(
            f"MERGE INTO {place.sql_name(table)} AS stored USING {view} AS patch ON patch._deleted AND {same_key} "
            "WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND NOT patch._deleted "
            f"THEN INSERT ({', '.join(names)}) VALUES ({', '.join(f'patch.{name}' for name in names)})"
        ).collect()
    finally:
        place.spark.catalog.dropTempView(view)
