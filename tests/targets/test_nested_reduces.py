import pytest

from tests.support import foldc

PIPELINE = """
points = read csv("points.csv") {{ x: int }}{distinct}
centres = read csv("centres.csv") {{ name: text, at: int }}
points
  -> join centres where at != 0 else drop
  -> reduce by x {{ near = min_by(name, abs(x - at)), far = max_by(name, abs(x - at)), above = count_if(at > x) }}
  -> print order by x
"""


@pytest.mark.parametrize("target", ["duckdb", "hadoop"])
@pytest.mark.parametrize(("is_distinct", "copies"), [(False, 1), (False, 2), (True, 2)])
@pytest.mark.parametrize("count", [0, 1, 3, 128, 129])
def test_the_nearest_is_found_among_any_number_of_rows(tmp_path, target, is_distinct, copies, count):
    centres = [(f"c{index}", 10 * index) for index in range(count)]
    (tmp_path / "centres.csv").write_text("name,at\n" + "".join(f"{name},{at}\n" for name, at in centres))
    (tmp_path / "points.csv").write_text("x\n4\n" + "15\n" * copies)
    (pipeline := tmp_path / "p.fold").write_text(PIPELINE.format(distinct=" -> reduce by x {}" * is_distinct))
    expected = "x,near,far,above\n"
    for x, times in ((4, 1), (15, 1 if is_distinct else copies)) if (counted := centres[1:]) else ():
        near, far = (min((sign * abs(x - at), name) for name, at in counted)[1] for sign in (1, -1))
        expected += f"{x},{near},{far},{times * sum(at > x for _, at in counted)}\n"
    assert foldc("run", pipeline, "--target", target).stdout == expected
