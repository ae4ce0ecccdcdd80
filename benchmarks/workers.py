"""The whole job on a standalone cluster of one worker and of two, each pinned to a core with its Python processes.

    python -m benchmarks.workers --products 1000000

The driver is not pinned. On a machine with two cores it therefore has one to itself only beside a single worker.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.generator import Shape, generate, write_csv
from benchmarks.servers import ROOT, Servers, as_options
from benchmarks.timing import print_table, timed

SETTINGS = {
    "spark.executor.cores": 1,
    "spark.executor.memory": "4g",
    "spark.sql.shuffle.partitions": 8,
    "spark.scheduler.minRegisteredResourcesRatio": 1,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--products", type=int, default=1_000_000)
    options, seconds = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder, Servers(Path(folder)) as servers:
        write_csv(generate(Shape(options.products)), Path(folder))
        url = servers.start_master()
        for workers in (1, 2):
            servers.start_worker(f"worker-{workers}", url, ["taskset", "--cpu-list", workers - 1])
            cluster = ["--master", url, *as_options(SETTINGS | {"spark.cores.max": workers})]
            job = [
                ROOT / "jobs" / "run.py",
                "--warehouse",
                f"on-{workers}",
                "--master",
                "master.csv",
                "--feed",
                "feed.csv",
            ]
            command = servers.submit_command(*cluster, *job, profile="cluster.conf")
            seconds.append(timed(lambda command=command: servers.finish("job", command))[1])
    print_table(["one worker (s)", "two workers (s)", "speed-up"], [[*seconds, seconds[0] / seconds[1]]])


if __name__ == "__main__":
    main()
