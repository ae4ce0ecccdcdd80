"""Real Spark servers and jobs for benchmarks and tests, each in a process of its own, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import pyspark

from catint_spark.engine.jars import delta_jars

ROOT = Path(__file__).parents[1]
SPARK_BIN = Path(pyspark.__file__).parent / "bin"
# The first flag alone would shrink the code cache to 48 MB, which a run fills.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
_PATIENCE = 300  # seconds
_NOT_INHERITED = ("SPARK_", "PYSPARK_", "PYTHONPATH")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def as_options(settings: dict[str, object]) -> list[str]:
    return [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]


class Servers:
    """Starts processes with their output in files, and ends them all. `driver` has options for each spark-submit."""

    def __init__(self, folder: Path, driver: Sequence[object] = ()) -> None:
        self.folder, self.driver = folder, driver
        self.processes: list[subprocess.Popen] = []
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        self.environment = inherited | {
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_HOME": str(SPARK_BIN.parent),
            "PYSPARK_PYTHON": sys.executable,
        }
        with (folder / "jars.log").open("w") as log:
            self.jars = [str(jar) for jar in delta_jars(log)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for process in self.processes:
            self.kill(process)

    def start(
        self, name: str, command: Sequence[object], port: int | None = None, **environment: str
    ) -> subprocess.Popen:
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
            self.wait_for(lambda: _listens(port), process, name)
        return process

    def run(
        self, name: str, command: Sequence[object], limit: float | None = 900, **environment: str
    ) -> tuple[int, str]:
        """The exit code and the output."""
        return self.start(name, command, **environment).wait(limit), self.log(name).read_text()

    def finish(self, name: str, command: Sequence[object], **environment: str) -> None:
        """Run a command that must succeed, however long it takes."""
        code, output = self.run(name, command, None, **environment)
        if code:
            raise RuntimeError(f"{name} exited with {code}:\n{output[-3000:]}")

    def submit_command(self, *options: object, profile: str = "local.conf") -> list[object]:
        defaults = ["--properties-file", ROOT / "conf" / profile, "--jars", ",".join(self.jars)]
        return [SPARK_BIN / "spark-submit", *defaults, *self.driver, "--conf", "spark.ui.enabled=false", *options]

    def start_connect(self) -> dict[str, str]:
        """Returns the environment of its clients."""
        port = free_port()
        binding = as_options(
            {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
        )
        server = ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
        self.start("connect", self.submit_command("--driver-class-path", ":".join(self.jars), *binding, *server), port)
        return {"SPARK_REMOTE": f"sc://127.0.0.1:{port}"}

    def start_master(self) -> str:
        """Returns its URL."""
        port = free_port()
        master = ["org.apache.spark.deploy.master.Master", "--host", "127.0.0.1", "--port", port, "--webui-port", 0]
        no_rest = "-Dspark.master.rest.enabled=false"
        self.start("master", [SPARK_BIN / "spark-class", *master], port, SPARK_MASTER_OPTS=no_rest)
        return f"spark://127.0.0.1:{port}"

    def start_worker(self, name: str, url: str, launcher: Sequence[object] = ()) -> subprocess.Popen:
        """A worker with one core."""
        worker = ["org.apache.spark.deploy.worker.Worker", url, "--cores", 1, "--memory", "4g", "--webui-port", 0]
        command = [*launcher, SPARK_BIN / "spark-class", *worker, "--work-dir", self.folder / name]
        return self.start(name, command, SPARK_SCALA_VERSION="2.13")

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def wait_for(self, condition: Callable[[], bool], process: subprocess.Popen, name: str) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{name} ended or took too long:\n{self.log(name).read_text()[-3000:]}")
            time.sleep(0.2)

    @staticmethod
    def kill(process: subprocess.Popen) -> None:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
