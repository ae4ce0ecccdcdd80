"""Delta's JARs for the installed pyspark, fetched once."""

import os
import shutil
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path
from typing import IO

import pyspark
from pyspark.find_spark_home import _find_spark_home

from catint_spark.errors import UserError

# Delta's other dependencies are part of Spark, whose own versions must win.
_GROUPS = ("io.delta_", "io.unitycatalog_")


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "catint")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def delta_package(spark_version: str, delta_version: str) -> str:
    """Delta's Maven coordinates. From Delta 4.1 on, there is one artifact for each Spark release."""
    major, minor = spark_version.split(".")[:2]
    delta = tuple(int(part) for part in delta_version.split(".")[:2])
    if str(delta[0]) != major:
        raise UserError(
            f"delta-spark {delta_version} does not run on pyspark {spark_version}. "
            f"Install a matching pair: pip install 'pyspark=={spark_version}' 'delta-spark=={major}.*'"
        )
    suffix = "2.12" if major == "3" else "2.13" if delta < (4, 1) else f"{major}.{minor}_2.13"
    return f"io.delta:delta-spark_{suffix}:{delta_version}"


def installed_package() -> str:
    try:
        return delta_package(pyspark.__version__, metadata.version("delta-spark"))
    except metadata.PackageNotFoundError:
        raise UserError("delta-spark is not installed. Install catint's Spark extra: pip install '.[spark]'") from None


def delta_jars(log: IO[str]) -> list[Path]:
    if given := os.environ.get("CATINT_JARS"):
        if jars := sorted(Path(given).resolve().glob("*.jar")):
            return jars
        raise UserError(f"CATINT_JARS is {given}, which holds no JAR. Put Delta's JARs there, or unset it.")
    package = installed_package()
    folder = cache_folder() / package.replace(":", "-")
    if not folder.exists():
        _download(package, folder, log)
    return sorted(folder.glob("*.jar"))


def _download(package: str, folder: Path, log: IO[str]) -> None:
    """Let spark-submit resolve the package for an empty job. The folder appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        job, kept = Path(scratch, "empty.py"), Path(scratch, "kept")
        job.touch()
        submit = shutil.which("spark-submit", path=Path(_find_spark_home(), "bin")) or "spark-submit"
        command = [submit, "--packages", package, "--conf", f"spark.jars.ivy={scratch}"]
        if repository := os.environ.get("CATINT_MAVEN_REPOSITORY"):
            command += ["--repositories", repository]
        if subprocess.run([*command, str(job)], stdout=log, stderr=log, check=False).returncode:
            raise UserError(
                f"Could not download {package} (details in {log.name}). Behind a proxy, set CATINT_MAVEN_REPOSITORY "
                "to your Maven repository. Offline, set CATINT_JARS to a folder with Delta's JARs."
            )
        kept.mkdir()
        for jar in Path(scratch, "jars").iterdir():
            if jar.name.startswith(_GROUPS):
                jar.rename(kept / jar.name)
        if not folder.exists():  # another process may have finished first
            kept.rename(folder)
