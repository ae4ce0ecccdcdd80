"""What the benchmarks share: a generated catalog in Spark, a clock, and a table of results."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pyspark.sql import DataFrame, SparkSession

from benchmarks.generator import Shape, write_parquet

T = TypeVar("T")


@contextmanager
def generated(spark: SparkSession, shape: Shape) -> Iterator[DataFrame]:
    """A generated catalog with its answers, read from Parquet files that last as long as the block."""
    with tempfile.TemporaryDirectory() as folder:
        yield spark.read.parquet(write_parquet(shape, Path(folder)))


def timed(work: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def compute(frame: DataFrame) -> None:
    """Compute every column, and keep nothing."""
    frame.write.format("noop").mode("overwrite").save()


def print_row(row: Sequence[object]) -> None:
    cells = (
        str(cell) if not isinstance(cell, float) else f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}" for cell in row
    )
    print("| " + " | ".join(cells) + " |", flush=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Markdown, ready for the docs."""
    for row in [header, ["---"] * len(header), *rows]:
        print_row(row)
