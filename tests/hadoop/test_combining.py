"""A mapper whose keys do not repeat stops combining, and loses no row by it."""

import pytest

from tests.support import foldc


@pytest.mark.parametrize(
    ("results", "expected"),
    [("n = count()", "2"), ("n = min(x), m = median(x)", "0,0.5"), ("n = count_distinct(x)", "2")],
)
def test_rows_that_pass_are_merged(tmp_path, results, expected):
    keys = 25_000
    (tmp_path / "in.csv").write_text("k,x\n" + "".join(f"{row % keys},{row // keys}\n" for row in range(2 * keys)))
    read, write = f'read csv("{tmp_path}/in.csv") {{ k: int, x: int }}', f'write csv("{tmp_path}/out.csv")'
    (tmp_path / "p.fold").write_text(f"{read} -> reduce by k {{ {results} }} -> {write}")
    foldc("run", str(tmp_path / "p.fold"), "--target", "hadoop")
    rows = (tmp_path / "out.csv").read_text().splitlines()[1:]
    assert sorted(rows) == sorted(f"{key},{expected}" for key in range(keys))
