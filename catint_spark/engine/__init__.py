"""The SparkSession: the caller's where there is one, else local Spark with Delta."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from catint_spark.errors import UserError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def require_pyspark() -> None:
    if find_spec("pyspark") is None:
        raise UserError("pyspark is not installed. Install catint with its Spark extra: pip install '.[spark]'")


def spark_session(small: bool = False) -> "SparkSession":
    """The running session, else the one that spark-submit or SPARK_REMOTE describes, else a new local one.

    `small` tunes a new local session for a job of under a minute.
    """
    require_pyspark()
    from pyspark.sql import SparkSession

    if active := SparkSession.getActiveSession():
        return active
    if {"SPARK_REMOTE", "PYSPARK_GATEWAY_PORT", "DATABRICKS_RUNTIME_VERSION"} & os.environ.keys():
        return SparkSession.builder.getOrCreate()

    from catint_spark.engine.local import start_local

    return start_local(small)
