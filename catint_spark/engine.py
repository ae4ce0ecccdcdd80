"""The SparkSession: the caller's where there is one, else local Spark with Delta, tuned for one machine."""

import os
from importlib import metadata

from pyspark.sql import SparkSession


def local_settings() -> dict[str, str]:
    return {
        "spark.jars.packages": "io.delta:delta-spark_4.2_2.13:" + metadata.version("delta-spark"),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.databricks.delta.snapshotPartitions": "1",
    }


def spark_session() -> SparkSession:
    builder = SparkSession.builder
    if "SPARK_REMOTE" not in os.environ:
        for key, value in local_settings().items():
            builder = builder.config(key, value)
    return builder.getOrCreate()
