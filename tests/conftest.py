"""Fixtures that tests of several areas share."""

import os
from collections import Counter, defaultdict

import pytest

from tests.databases.server import lead_libpq_nowhere
from tests.needs import LACKING, need
from tests.spark.session import spark_session

lead_libpq_nowhere()
# So that what a run writes to standard error does not depend on the machine's speed.
os.environ["FOLDC_LOG_AFTER"] = "86400"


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
    with spark_session(tmp_path_factory.mktemp("spark")) as session:
        yield session
