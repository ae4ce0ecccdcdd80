"""Real Spark servers and jobs for a test, each in a process of its own."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pyspark

from catint_spark.engine.jars import delta_jars

ROOT = Path(__file__).parents[2]
SPARK_BIN = Path(pyspark.__file__).parent / "bin"
# The first flag alone would shrink the code cache to 48 MB, which a run fills.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Servers:
    """Starts processes on loopback, with their output in files, and ends them all."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SPARK_", "PYSPARK_"))}
        self.environment = inherited | {
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_HOME": str(SPARK_BIN.parent),
            "PYSPARK_PYTHON": sys.executable,
        }
        with (folder / "jars.log").open("w") as log:
            self.jars = [str(jar) for jar in delta_jars(log)]

    def start(self, name, command, port=None, **environment):
        with self.log(name).open("w") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=self.environment | environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        if port:
            self.wait_for(lambda: self._listens(port), process, name)
        return process

    def run(self, name, command, **environment):
        """The exit code and the output."""
        return self.start(name, command, **environment).wait(900), self.log(name).read_text()

    def submit_command(self, *options, profile="local.conf"):
        defaults = ["--properties-file", ROOT / "conf" / profile, "--jars", ",".join(self.jars)]
        quick_start = ["--driver-java-options", QUICK_START, "--driver-memory", "2g"]
        return [SPARK_BIN / "spark-submit", *defaults, *quick_start, "--conf", "spark.ui.enabled=false", *options]

    def log(self, name):
        return self.folder / f"{name}.log"

    def wait_for(self, condition, process, name):
        deadline = time.monotonic() + 300
        while not condition():
            assert process.poll() is None, self.log(name).read_text()[-3000:]
            assert time.monotonic() < deadline, f"{name} took too long"
            time.sleep(0.2)

    @staticmethod
    def _listens(port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    @staticmethod
    def kill(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
