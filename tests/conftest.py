"""Fixtures that tests of several areas share."""

import os
import sys
from collections import Counter, defaultdict

import pytest

from foldc.runtime.engines.spark.java_functions import JAVA_BUILTINS, define_java_builtin
from foldc.runtime.engines.spark.session import RESULT_SETTINGS
from tests.databases.server import lead_libpq_nowhere
from tests.needs import LACKING, need

lead_libpq_nowhere()


def pytest_terminal_summary(terminalreporter):
    """Names the tests that were skipped, by what they lack."""
    files = defaultdict(Counter)
    for report in terminalreporter.stats.get("skipped", ()):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason.startswith(LACKING):
            files[reason][report.fspath] += 1
    if files:
        terminalreporter.section("skipped; docs/testing.md says what to install")
    for reason, counts in sorted(files.items()):
        terminalreporter.line(reason)
        for file, count in sorted(counts.items()):
            terminalreporter.line(f"  {file} ({count})")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One local Spark session for the whole run, with the settings that foldc's results depend on."""
    need("java", modules=["pyspark"])
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    scratch = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        # Short queries never repay the optimizing compiler.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
        "spark.local.dir": str(scratch / "local"),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.shuffle.partitions": "2",
        **RESULT_SETTINGS,
    }
    session = SparkSession.builder.master("local[2]").appName("foldc tests").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    for name in JAVA_BUILTINS:
        define_java_builtin(session, name)
    yield session
    session.stop()
