"""A real standalone cluster from the PySpark package: a master and two workers, all on loopback."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from tests.needs import need
from tests.spark.running import QUICK_JVM

need("java", modules=["pyspark"])
SPARK_HOME = Path(find_spec("pyspark").origin).parent
PATIENCE_SECONDS = 600
SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.master.rest.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": QUICK_JVM,
    "spark.executor.extraJavaOptions": QUICK_JVM,
    "spark.executor.memory": "600m",
    "spark.sql.shuffle.partitions": "4",
    # Tasks go to both workers, however few the rows.
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
    "spark.locality.wait": "0",
    "spark.shuffle.io.maxRetries": "0",
}


class StandaloneCluster:
    def __init__(self, folder):
        self.folder = folder
        self.url = ""
        self.processes = {}
        (folder / "spark-defaults.conf").write_text("".join(f"{key} {value}\n" for key, value in SETTINGS.items()))
        self.environment = os.environ | {
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_CONF_DIR": str(folder),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(folder / "local"),
            "SPARK_DAEMON_JAVA_OPTS": QUICK_JVM,
            "PYSPARK_PYTHON": sys.executable,
        }

    def start(self):
        address = ["--host", "127.0.0.1", "--port", "0", "--webui-port", "0"]
        daemon = SPARK_HOME / "bin" / "spark-class"
        self.launch("master", daemon, "org.apache.spark.deploy.master.Master", *address)
        self.url = self.wait_for(lambda: re.search(r"spark://127\.0\.0\.1:[0-9]+", self.log("master")))[0]
        for name in ("worker-1", "worker-2"):
            resources = ["--cores", "1", "--memory", "1g", "--work-dir", self.folder / name]
            self.launch(name, daemon, "org.apache.spark.deploy.worker.Worker", *address, *resources, self.url)
        self.wait_for(lambda: self.log("master").count("Registering worker") == 2)

    def launch(self, name, *command):
        """In a process group of its own, so that what it starts can be killed with it."""
        with open(self.folder / f"{name}.log", "wb") as log:
            self.processes[name] = subprocess.Popen(
                command, env=self.environment, cwd=self.folder, stdout=log, stderr=log, process_group=0
            )

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            for name, process in self.processes.items():
                assert not process.poll(), f"{name} failed:\n{self.log(name)[-3000:]}"
            assert time.monotonic() < deadline
            time.sleep(0.1)
        return result

    def finish(self, name):
        self.wait_for(lambda: self.processes[name].poll() == 0)
        self.kill(name)

    def kill(self, name):
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def stop(self):
        for name in reversed(list(self.processes)):
            self.kill(name)
