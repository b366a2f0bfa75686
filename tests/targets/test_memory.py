"""Staying within the memory and the cores that a run may use."""

import os
import subprocess
import sys
from unittest.mock import patch

import pyarrow
import pyarrow.parquet
import pytest

import foldc
from foldc.runtime.engines.duckdb import hash_partitions

HOLDING = """
rows = read parquet("rows.parquet") { id: int, k: float, s: text }
rows -> reduce by k { middle = median(id), all = collect(s order by id desc), n = count() }
  -> write parquet("groups.parquet") order by k
"""


@pytest.mark.parametrize("group_bytes", [2_000_000, 30_000_000], ids=["scanned", "sorted"])
def test_a_reduce_in_hash_partitions_gives_each_group_once(tmp_path, group_bytes):
    (tmp_path / "p.fold").write_text(HOLDING)
    keys = [None, 0.0, -0.0, *map(float, range(1, 28))]
    rows = pyarrow.table({"id": range(90), "k": keys * 3, "s": list(map(str, range(90)))})
    pipeline = foldc.load(tmp_path / "p.fold", memory="300MB")
    whole = pipeline.collect(inputs={"rows": rows})["groups"].to_pylist()
    with patch.object(hash_partitions, "GROUP_BYTES", group_bytes):
        assert pipeline.collect(inputs={"rows": rows})["groups"].to_pylist() == whole
    assert len(whole) == 29
    assert whole[0] == {"k": 0.0, "middle": 31.5, "all": ["62", "61", "32", "31", "2", "1"], "n": 6}


@pytest.mark.parametrize(("rows", "is_stored"), [(10, False), (300_000, True)])
def test_the_numbers_of_a_text_input_are_stored_only_if_they_may_not_fit(tmp_path, rows, is_stored):
    (tmp_path / "in.csv").write_text("k,n\n" + "a,1\na,2\n" * (rows // 2))
    (tmp_path / "p.fold").write_text(
        'read csv("in.csv") { k: text, n: int } -> reduce by k { m = median(n * 2) } -> write csv("m.csv")'
    )
    with patch.object(hash_partitions, "_partitions_for", wraps=hash_partitions._partitions_for) as sizing:
        assert foldc.load(tmp_path / "p.fold", memory="300MB").collect()["m"].to_pylist() == [{"k": "a", "m": 3.0}]
    assert sizing.called == is_stored


def test_the_footers_of_many_parquet_files_are_not_all_held(tmp_path):
    (tmp_path / "in").mkdir()
    wide = pyarrow.table({f"c{number}": range(10) for number in range(100)})
    pyarrow.parquet.write_table(wide, tmp_path / "in/0.parquet", row_group_size=1)
    for number in range(1, 500):
        os.link(tmp_path / "in/0.parquet", tmp_path / f"in/{number}.parquet")
    (tmp_path / "p.fold").write_text('read parquet("in") { c1: int } -> reduce { total = sum(c1) } -> print')
    # A process's peak starts from its parent's, so a small one stands between.
    measuring = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measuring, sys.executable, "-m", "foldc", "run", tmp_path / "p.fold"]
    _, total, kilobytes = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert int(total) == 500 * 45
    assert int(kilobytes) < 350_000
