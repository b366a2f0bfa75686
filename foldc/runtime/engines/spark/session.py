"""Starts or joins a Spark session, with the settings that results depend on."""

from __future__ import annotations

import importlib.util
import logging
import os
import re
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from foldc.model.errors import JobError
from foldc.model.specs import Pipeline
from foldc.runtime.driver.signals import stop_signals_deferred
from foldc.runtime.engines.spark.failures import spark_failure, without_hang_ups
from foldc.runtime.machine import usable_memory

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

RESULT_SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    # Each round resolves one more layer of a query, and an inlined function may have many.
    "spark.sql.analyzer.maxIterations": "5000",
    # Otherwise a moving aggregate adds up its whole frame again for each row.
    "spark.sql.window.segmentTree.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.caseSensitive": "true",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.parser.quotedRegexColumnNames": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.files.maxRecordsPerFile": "0",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInRead": "CORRECTED",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.execution.topKSortFallbackThreshold": "2147483632",
}
OPEN_BINS = "spark.sql.maxConcurrentOutputFileWriters"
# These change only the speed, so they give way to any value that the session has been given.
TUNING = {
    # A join whose smaller side turns out to have small partitions hashes those, and sorts neither side.
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64MB",
    # A task sorts its rows by bin only if it meets more bins than this.
    OPEN_BINS: "8",
}
_SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions"
_SPARKS_OWN_PARTITIONS = 200
_INPUT_BYTES_PER_PARTITION = 8 << 20
# Enough for Spark to merge them into equal tasks.
_PARTITIONS_PER_CORE = 8
OLDEST_PYSPARK = (3, 5)
SMALLEST_HEAP_MIB = 512
SPARKS_LARGEST_BROADCAST = 8 << 30


def is_local_master(master: str) -> bool:
    return re.fullmatch(r"local(\[.*\])?", master) is not None


def _is_submitted() -> bool:
    """Whether spark-submit started this program, and so has already chosen its master and settings."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def _refuse_missing_tools() -> None:
    if importlib.util.find_spec("pyspark") is None:
        raise JobError("the spark target needs PySpark: pip install 'pyspark>=3.5,<5'")
    from pyspark import __version__

    if tuple(map(int, __version__.split(".")[:2])) < OLDEST_PYSPARK:
        raise JobError(f"PySpark {__version__} is too old: pip install --upgrade 'pyspark>=3.5,<5'")
    home = os.environ.get("JAVA_HOME")
    if not _is_submitted() and not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        raise JobError("Spark needs Java 17 or later: install it, and put `java` on PATH or its folder in JAVA_HOME")


def _heap_mib(usable_mib: int) -> int:
    """A quarter of the memory. Where that is under 1 GiB, up to half, but no less than Spark starts with."""
    return max(usable_mib // 4, min(usable_mib // 2, 1024), SMALLEST_HEAP_MIB)


def launch_settings(master: str | None, may_speculate: bool = True) -> dict[str, str]:
    """What a program asks for when it starts Spark. Only a local Spark of its own gets more than a master."""
    settings = {} if may_speculate else {"spark.speculation": "false"}
    if _is_submitted():
        return settings | ({"spark.master": master} if master else {})
    settings |= {"spark.master": master or "local[*]", "spark.ui.showConsoleProgress": "false"}
    settings["spark.log.level"] = "OFF"
    if is_local_master(settings["spark.master"]):
        # Nothing needs to reach it from another machine.
        settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
        settings["spark.ui.enabled"] = "false"
        # With isolation, each class that generated code names is first sought over RPC.
        settings["spark.sql.artifact.isolation.enabled"] = "false"
        if "SPARK_DRIVER_MEMORY" not in os.environ:
            settings["spark.driver.memory"] = f"{_heap_mib(usable_memory() // 2**20)}m"
    return settings


@contextmanager
def _errors_held_back() -> Iterator[None]:
    """Shows what is written to standard error meanwhile only after a failure.

    Java and Spark greet there, whatever they are told. What the JVM writes later, as Python functions do, is passed on.
    """
    source, pipe = os.pipe()
    terminal, end = os.dup(2), os.urandom(16).hex().encode()
    held: list[bytes] = []
    has_ended = threading.Event()

    def pass_on() -> None:
        with open(source, "rb") as lines, open(terminal, "wb", 0) as shown, suppress(OSError):
            held.extend(takewhile(lambda line: end not in line, lines))
            has_ended.set()
            shown.writelines(without_hang_ups(lines))

    def release() -> None:
        os.dup2(terminal, 2)
        os.write(pipe, end + b"\n")
        os.close(pipe)
        has_ended.wait()

    threading.Thread(target=pass_on, name="foldc errors", daemon=True).start()
    os.dup2(pipe, 2)
    try:
        yield
    except BaseException:
        release()
        os.write(2, b"".join(held))
        raise
    release()


def start_spark(name: str, master: str | None, may_speculate: bool = True) -> SparkSession:
    _refuse_missing_tools()
    from pyspark.sql import SparkSession

    settings = launch_settings(master, may_speculate)
    builder = SparkSession.builder
    for key, value in settings.items():
        builder = builder.config(key, value)
    if not _is_submitted():
        builder = builder.appName(name)
        # It would print each error again, with Java's stack.
        logging.getLogger("SQLQueryContextLogger").disabled = True
    if is_local_master(settings.get("spark.master", "")):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    try:
        # This also takes back the SIGINT handler that PySpark puts in.
        with stop_signals_deferred(), nullcontext() if _is_submitted() else _errors_held_back():
            return builder.getOrCreate()
    except Exception as error:
        raise JobError(f"Spark did not start: {spark_failure(error, '') or error}") from None


@contextmanager
def spark_setting(spark: SparkSession, key: str, value: str) -> Iterator[None]:
    before = spark.conf.get(key, None)
    spark.conf.set(key, value)
    try:
        yield
    finally:
        if before is None:
            spark.conf.unset(key)
        else:
            spark.conf.set(key, before)


def _running_session() -> SparkSession | None:
    """The one that this process already has, as in a notebook."""
    if "pyspark" not in sys.modules:
        return None
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    return SparkSession.builder.getOrCreate() if SparkContext._active_spark_context else None


class Cluster:
    """The Spark of one run. It starts when it is first needed, so that a wrong path is reported without that wait."""

    def __init__(self, pipeline: Pipeline, master: str | None) -> None:
        self._name = pipeline.source
        # A second attempt beside a slow task would call an impure function twice for a row.
        self._may_speculate = all(function.pure for function in pipeline.functions)
        self._master = master
        self._input_size = 0
        self._stack = ExitStack()

    @cached_property
    def spark(self) -> SparkSession:
        spark = _running_session()
        if spark is None:
            spark = start_spark(self._name, self._master, self._may_speculate)
            self._stack.callback(spark.stop)
        if not self._may_speculate and spark.sparkContext.getConf().get("spark.speculation", "").lower() == "true":
            raise JobError(
                "this Spark session has spark.speculation on, which could call an impure function twice for a row; "
                "start it with spark.speculation=false, or import the functions as `pure`"
            )
        tuning = {key: value for key, value in TUNING.items() if spark.conf.get(key, None) is None}
        for key, value in (RESULT_SETTINGS | tuning).items():
            self._stack.enter_context(spark_setting(spark, key, value))
        return spark

    @cached_property
    def _chooses_partitions(self) -> bool:
        return self.is_local and self.spark.conf.get(_SHUFFLE_PARTITIONS, None) is None

    def expect_input(self, size: int) -> None:
        """Each task opens a file for each partition of a shuffle, so on one machine small inputs get fewer."""
        self._input_size += size
        if self._chooses_partitions:
            wanted = min(self._input_size // _INPUT_BYTES_PER_PARTITION, _SPARKS_OWN_PARTITIONS)
            count = max(wanted, _PARTITIONS_PER_CORE * self.spark.sparkContext.defaultParallelism)
            self._stack.enter_context(spark_setting(self.spark, _SHUFFLE_PARTITIONS, str(count)))

    @cached_property
    def is_local(self) -> bool:
        return is_local_master(self.spark.sparkContext.master or "")

    def largest_broadcast(self) -> int:
        """In bytes. The rows pass through the driver as task results, and each JVM then holds a hash table of them."""
        jvm: Any = self.spark._jvm
        settings = self.spark.sparkContext._jsc.sc().conf()
        heaps = [jvm.java.lang.Runtime.getRuntime().maxMemory()]
        heaps += [] if self.is_local else [settings.getSizeAsBytes("spark.executor.memory", "1g")]
        results = settings.getSizeAsBytes("spark.driver.maxResultSize", "1g") or SPARKS_LARGEST_BROADCAST
        return int(min(min(heaps) // 8, results // 2, SPARKS_LARGEST_BROADCAST // 4))

    def close(self) -> None:
        """Stops a session that it started, and gives a caller's own back as it was."""
        self._stack.close()
