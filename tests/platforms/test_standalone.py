"""spark-submit on a real master with two workers, whose Python has our libraries but not our package."""

import shutil
import sys
import sysconfig
import venv

import pytest

from benchmarks.servers import QUICK_START, ROOT, as_options
from tests.shop import RESULTS, assert_same_tables, demo_arguments

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(servers):
    """The options that reach the cluster, and its workers."""
    environment = servers.folder / "workers"
    venv.create(environment)
    (next(environment.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    url = servers.start_master()
    workers = [servers.start_worker(name, url) for name in ("first", "second")]
    settings = {
        "spark.pyspark.driver.python": sys.executable,
        "spark.pyspark.python": environment / "bin" / "python",
        "spark.executor.memory": "1g",
        "spark.executor.cores": 1,
        "spark.executor.extraJavaOptions": QUICK_START,
        "spark.sql.shuffle.partitions": 2,
        "spark.databricks.delta.snapshotPartitions": 1,
    }
    return ["--master", url, *as_options(settings)], workers


def test_executors_without_the_package_are_found_at_the_start(servers, cluster, demo, tmp_path):
    job = [ROOT / "jobs" / "run.py", "--warehouse", tmp_path / "warehouse", *demo_arguments(demo)]

    code, output = servers.run("job", servers.submit_command(*cluster[0], *job, profile="cluster.conf"))

    assert code == 2
    assert "The executors' Python lacks catint_spark" in output
    assert not (tmp_path / "warehouse").exists()


def test_losing_a_worker_changes_nothing(servers, cluster, demo, demo_pipeline, tmp_path):
    options, workers = cluster
    package = shutil.make_archive(tmp_path / "catint_spark", "zip", ROOT, "catint_spark")
    job = [
        "--py-files",
        package,
        ROOT / "jobs" / "run.py",
        "--warehouse",
        tmp_path / "warehouse",
        *demo_arguments(demo),
    ]

    process = servers.start("job", servers.submit_command(*options, *job, profile="cluster.conf"))
    servers.wait_for(lambda: "categorize ..." in servers.log("job").read_text(), process, "job")
    servers.kill(workers[0])

    assert process.wait(900) == 0, servers.log("job").read_text()[-3000:]
    assert "Lost executor" in servers.log("job").read_text()
    assert_same_tables(tmp_path / "warehouse", demo_pipeline.warehouse, RESULTS)
