"""A CSV to the Delta table `products`, beside Spark's own copy of it into Delta.

python -m benchmarks.load --rows 1000000
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from pyarrow import csv
from pyspark.sql import DataFrame, SparkSession

from benchmarks.generator import INPUT_COLUMNS, Shape, generate
from benchmarks.timing import print_table, timed
from catint_spark.engine import spark_session
from catint_spark.feeds.load import load_feeds
from catint_spark.feeds.source import Source
from catint_spark.settings import Settings


def copied(spark: SparkSession, file: Path) -> DataFrame:
    """Without `multiLine`, which is Spark's fastest reading: it uses all cores, but breaks on a line break in a cell."""
    return spark.read.csv(str(file), header=True, escape='"')


def loaded(spark: SparkSession, file: Path) -> DataFrame:
    return load_feeds(spark, [Source(str(file))], Settings(), {}).products


def seconds_to_delta(spark: SparkSession, file: Path, table: Path) -> list[float]:
    """The copy's time, and ours."""

    def write(read: Callable[[SparkSession, Path], DataFrame]) -> None:
        read(spark, file).write.format("delta").save(tempfile.mkdtemp(dir=table))

    return [timed(lambda read=read: write(read))[1] for read in (copied, loaded)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3, help="after one that warms up")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "feed.csv")
        catalog = generate(Shape(products=options.rows, master_share=0)).select(INPUT_COLUMNS)
        csv.write_csv(catalog, file)
        spark = spark_session()
        rounds = [seconds_to_delta(spark, file, Path(folder)) for _ in range(options.rounds + 1)]
        theirs, ours = map(median, zip(*rounds[1:], strict=True))
        row = [f"{catalog.num_rows:,}", round(file.stat().st_size / 1e6), theirs, ours, ours / theirs]
    print_table(["rows", "MB", "Spark's copy (s)", "catint (s)", "ratio"], [row])


if __name__ == "__main__":
    main()
