"""Spark and DuckDB take turns at one folder on a real S3 server."""

import os
from pathlib import Path

import pytest

from tests.lake.conftest import s3_port, store  # noqa: F401
from tests.spark.running import QUICK_JVM, saved
from tests.support import foldc

# The connector is a download of 700 MB, so it is not fetched unasked.
CONNECTOR = os.environ.get("FOLDC_HADOOP_AWS")
LOAD = """
param source: path
param lake: path
rows = read csv("{source}", rejects = "{lake}/bad.csv") { day: int from folder, n: int } -> map { filter day > 0 }
rows -> write parquet("{lake}/days", replace = "bins") bin by day
rows -> reduce { total = sum(n) } -> write csv("{lake}/total.csv")
"""
SHOW = 'param lake: path\nread parquet("{lake}/days") { day: int from folder, n: int } -> print order by day, n'


@pytest.mark.skipif(not CONNECTOR, reason="FOLDC_HADOOP_AWS does not name a folder with hadoop-aws")
def test_both_targets_publish_and_read_the_same_bins(store, tmp_path):  # noqa: F811
    jars = ",".join(map(str, Path(CONNECTOR).glob("*.jar")))
    environment = os.environ | {"PYSPARK_SUBMIT_ARGS": f"--jars {jars} pyspark-shell", "SPARK_SUBMIT_OPTS": QUICK_JVM}

    def run(text, target, *settings, lake=store.path):
        arguments = [f"--set={setting}" for setting in (f"lake={lake}", *settings)]
        ended = foldc("run", saved(tmp_path, text), f"--target={target}", *arguments, env=environment)
        assert ended.returncode == 0 and "WARN" not in ended.stderr, ended.stderr
        return ended.stdout.split()[1:]

    files = {"a/day=1": "10", "a/day=2": "20", "b/day=0": "unread", "b/day=2": "21\nx", "b/day=3": "30"}
    for folder, rows in files.items():
        store.put(f"{folder}/rows.csv", f"n\n{rows}\n".encode())
    run(LOAD, "duckdb", f"source={store.path}/a")
    as_s3a = store.path.replace("s3:", "s3a:")
    run(LOAD, "spark", f"source={as_s3a}/b", lake=as_s3a)
    assert run(SHOW, "duckdb") == run(SHOW, "spark") == ["1,10", "2,21", "3,30"]
    assert store.files()["total.csv"] == b"total\n51\n" and b'/rows.csv",3,"n"' in store.files()["bad.csv"]
    run(LOAD, "duckdb", f"source={store.path}/a")
    assert run(SHOW, "duckdb") == ["1,10", "2,20", "3,30"]
    assert [name for name in store.files() if name.startswith(".")] == []
