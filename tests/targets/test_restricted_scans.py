import re
import subprocess
import sys

import duckdb
import pytest

from tests.support import foldc

PIPELINE = """
ranked = read csv("names.csv") { name: text } -> window by name order by name { take 1 }
read csv("uses.csv") { name: text, n: int }
  -> map { filter n == 0; filter not exists ranked on name }
  -> reduce by n { rows = count() }
  -> print
"""


def test_a_grouped_scan_can_give_the_keys_that_restrict_another_side(tmp_path):
    (tmp_path / "names.csv").write_text("name\na\n")
    (tmp_path / "uses.csv").write_text("name,n\na,0\nb,0\nb,0\nc,1\n")
    (tmp_path / "p.fold").write_text(PIPELINE)
    assert foldc("run", tmp_path / "p.fold", "--disable", "aggregate-early").stdout == "n,rows\n0,2\n"


KEYED = """
param most: int
wanted = read {format}("keys.{format}") {{ key: int, size: int }} -> map {{ filter size between 0 and most }}
totals = read {format}("rows.{format}") {{ key: int, n: int }} -> reduce by key {{ total = sum(n) }}
wanted -> join totals on key else drop -> reduce {{ keys = count(), total = sum(total) }} -> print
"""


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize(("most", "is_skipped"), [(9, False), (89, True)])
def test_the_semi_join_is_skipped_if_the_filter_keeps_most_keys(tmp_path, format, most, is_skipped):
    keys = "SELECT range + 100000 AS key, range % 100 AS size FROM range(100000)"
    duckdb.sql(f"COPY ({keys}) TO '{tmp_path}/keys.{format}'")
    duckdb.sql(f"COPY (SELECT key, size + 1 AS n FROM ({keys})) TO '{tmp_path}/rows.{format}'")
    (pipeline := tmp_path / "p.fold").write_text(KEYED.format(format=format))
    foldc("compile", pipeline, "-o", job := tmp_path / "job.py", "--disable", "aggregate-early")
    # The job tells which way it takes.
    job.write_text(re.sub(r"if (run\.has_most_keys\(.*\)):", r"if print(way := \1) or way:", job.read_text("utf-8")))
    ran = subprocess.run([sys.executable, job, "--set", f"most={most}"], capture_output=True, text=True, check=True)
    assert ran.stdout == f"{is_skipped}\nkeys,total\n{1000 * (most + 1)},{500 * (most + 1) * (most + 2)}\n"
