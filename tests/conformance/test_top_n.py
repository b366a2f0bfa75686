"""DuckDB aggregates a window's first rows where keys repeat, and the rows are the same either way."""

from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import foldc

PIPELINE = """
param at: path
read parquet("{at}/in.parquet") { key: int, x: float, name: text, items: list<int> }
  -> window by key order by x desc, name { set place = row_number(); filter place <= COUNT }
  -> write jsonl("{at}/out.jsonl") order by key, place
"""


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("keys", [20, 2000])
def test_the_rows_are_those_of_the_whole_window(tmp_path, count, keys):
    rng = Random(keys)
    pools = {
        "key": [None, *range(keys)],
        "x": [None, None, None, float("nan"), -0.0, 0.0, *range(40)],
        "name": [None, "", "a", "a long name that is not inlined", "é"],
        "items": [None, [], [None], [1, None], [1, 2]],
    }
    pq.write_table(pa.table({name: rng.choices(pool, k=1000) for name, pool in pools.items()}), tmp_path / "in.parquet")
    results = []
    for bound in (f"{count}", f"{count} + 0 * count()"):
        (tmp_path / "p.fold").write_text(PIPELINE.replace("COUNT", bound))
        foldc.load(tmp_path / "p.fold").run({"at": str(tmp_path)})
        results.append((tmp_path / "out.jsonl").read_text())
    assert results[0] == results[1] != ""
