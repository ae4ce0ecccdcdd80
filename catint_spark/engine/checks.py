"""What a caller's SparkSession must have, checked before any work."""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec

import pyarrow as pa
from pyspark.errors import PythonException
from pyspark.sql import SparkSession

from catint_spark.compute.platform import is_databricks
from catint_spark.errors import UserError

_ON_EXECUTORS = ["catint_spark", "scipy", "sklearn", "Stemmer"]


def require_delta(spark: SparkSession) -> None:
    if is_databricks():
        return  # it always has Delta, and may hide its settings
    if "DeltaSparkSessionExtension" not in (spark.conf.get("spark.sql.extensions", None) or ""):
        raise UserError(
            "This SparkSession has no Delta Lake. Start it with Delta's JARs (--packages io.delta:delta-spark_...), "
            "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension and "
            "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog."
        )


def require_package(spark: SparkSession) -> None:
    modules = _ON_EXECUTORS

    # A nested function travels whole, so it runs even where the package is missing.
    def missing(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:

        for _ in batches:
            yield pa.record_batch([pa.array([name for name in modules if not find_spec(name)], pa.string())], ["name"])

    try:
        names = [row.name for row in spark.range(1).mapInArrow(missing, "name string").collect()]
    except PythonException as error:
        if "No module named" not in str(error):
            raise
        names = ["pyarrow"]
    if names:
        raise UserError(
            f"The executors' Python lacks {', '.join(names)}. Install catint there, or ship it with the job: "
            "--py-files for the package, --archives for a whole environment (see docs/deployment.md)."
        )
