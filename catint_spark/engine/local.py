"""Local Spark with Delta, tuned for one machine."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pyspark.sql import SparkSession

from catint_spark.engine.jars import cache_folder, delta_jars
from catint_spark.errors import UserError

OLDEST_JAVA = 17
LOG_BYTES = 10 * 2**20

DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}


def log_path() -> Path:
    return cache_folder() / "spark.log"


def local_settings(jars: list[Path], small: bool) -> dict[str, str]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A short job ends before the optimizing compiler and generated code pay for themselves.
    compiler = "-XX:TieredStopAtLevel=1" if small else ""
    return DELTA | {
        "spark.master": f"local[{cores}]",
        "spark.app.name": "catint",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": os.environ.get("CATINT_MEMORY", "4g"),
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.extraJavaOptions": f"-XX:+UseParallelGC -XX:ReservedCodeCacheSize=256m -Xms1g {compiler}",
        "spark.sql.codegen.wholeStage": str(not small).lower(),
        "spark.sql.codegen.factoryMode": "NO_CODEGEN" if small else "FALLBACK",
        "spark.sql.codegen.cache.maxEntries": "5000",  # a run makes far more than the default 100, and repeats them
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.ui.explainMode": "simple",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(cores if small else 4 * cores),
        # Where every partition is this small, a join hashes one side instead of sorting both.
        "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64m",
        "spark.databricks.delta.snapshotPartitions": "1",
        # With isolation, each query has a class loader of its own, and generated code is compiled again for each.
        "spark.sql.artifact.isolation.enabled": "false",
        # Without these, glibc hands each large array back to the system and faults it in again.
        "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(2**28),
        "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(2**28),
    }


def require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=Path(home, "bin") if home else None)
    advice = f"Spark needs Java {OLDEST_JAVA} or later: install a JDK, and set JAVA_HOME to it or put java on the PATH."
    if java is None:
        raise UserError(
            (f"JAVA_HOME is {home}, which holds no bin/java. " if home else "Java was not found. ") + advice
        )
    answer = subprocess.run([java, "-version"], capture_output=True, text=True, check=False)
    version = re.search(r'version "(?:1\.)?(\d+)', answer.stderr)
    if not version or int(version[1]) < OLDEST_JAVA:
        raise UserError(f"{java} is {f'Java {version[1]}' if version else 'not a working Java'}. {advice}")


@contextmanager
def _output_to(log: IO[str]) -> Iterator[None]:
    """A process started in this block writes to the log for as long as it lives."""
    sys.stdout.flush()
    sys.stderr.flush()
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        for descriptor in originals:
            os.dup2(log.fileno(), descriptor)
        yield
    finally:
        for descriptor, original in originals.items():
            os.dup2(original, descriptor)
            os.close(original)


def start_local(small: bool) -> SparkSession:
    require_java()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    path = log_path()
    with path.open("w" if path.exists() and path.stat().st_size > LOG_BYTES else "a") as log:
        builder = SparkSession.builder.config(map=dict(local_settings(delta_jars(log), small)))
        with _output_to(log):
            return builder.getOrCreate()
