"""First rows, order statistics and deviations are kept by file, also behind a param that only chooses files."""

import statistics

import pytest

from foldc.model.errors import JobError
from tests.reruns.projects import Project

FEED = 'read csv("{at}/feed") { key: text, version: int, n: float }\n'
WRITE = ' -> write csv("{at}/out.csv")'
FILES = {"feed/1.csv": "key,version,n\na,1,10\na,2,20\nb,1,5\n", "feed/2.csv": "key,version,n\na,2,30\nb,3,5\nc,1,\n"}
DAYS = {f"days/day=2026-01-0{day}/1.csv": f"n\n{day}\n{day}0\n" for day in range(1, 5)}
SINCE = """
param since: date
read csv("{at}/days") { day: date from folder, n: int } -> map { %s } -> reduce { total = sum(n) }
"""


@pytest.mark.parametrize(
    ("phases", "rows"),
    [
        ("-> window by key order by version desc { take 1 }" + WRITE, ["a,2,20.0", "b,4,7.0", "c,1,"]),
        (
            "-> window by key order by version desc { filter rank() == 1 }" + WRITE,
            ["a,2,20.0", "a,2,30.0", "b,4,7.0", "c,1,"],
        ),
        (WRITE + " order by n desc limit 2", ["a,2,20.0", "a,2,30.0"]),
        ("-> reduce by key { last = max_by(n, version) }" + WRITE, ["a,20.0", "b,7.0", "c,"]),
        (
            "-> reduce by key { m = median(n), q = quantile(n, 0.75), rows = count() }" + WRITE,
            ["a,20.0,25.0,3", "b,5.0,6.0,3", "c,,,1"],
        ),
        ("-> reduce { m = median(version), q = quantile(version, 1) }" + WRITE, ["2.0,4.0"]),
        (
            "-> reduce by key { f = first(n order by version desc), s = sum(distinct n), m = max(n) where n < 7 }"
            + WRITE,
            ["a,20.0,60.0,", "b,7.0,12.0,5.0", "c,,,"],
        ),
        (
            "-> reduce by key { v = round(variance(n), 6), r = round(corr(n, version), 3), flat = corr(n, 0.1) }"
            + WRITE,
            ["a,100.0,0.866,", "b,1.333333,0.756,", "c,,,"],
        ),
        ("-> reduce by rollup(key) { n = sum(n) }" + WRITE, [",77.0", "a,60.0", "b,17.0", "c,"]),
    ],
)
def test_a_rerun_reads_only_the_new_file(tmp_path, phases, rows):
    project = Project(tmp_path, FEED + phases, FILES)
    project.run()
    project.put("feed/3.csv", "key,version,n\nb,4,7\n")
    assert (list(project.run().values()), project.rows()) == ([1], rows)


def test_a_deviation_of_large_and_close_values_keeps_its_digits(tmp_path):
    values = [1e9 + index % 7 / 4 for index in range(64)]
    files = {f"feed/{part}.csv": "key,version,n\n" + "".join(f"a,1,{n}\n" for n in values[part::2]) for part in (0, 1)}
    project = Project(tmp_path, FEED + "-> reduce { spread = stddev(n) }" + WRITE, files)
    project.run()
    assert list(project.run().values()) == [0]
    assert float(*project.rows()) == pytest.approx(statistics.stdev(values), rel=1e-7)


@pytest.mark.parametrize(
    ("steps", "files_read"),
    [
        ("filter day >= since and n > 0", 0),
        ("set first = add_days(since, -1); filter day > first", 0),
        ("filter day >= since or n < 0", 4),
        ("filter day >= since; filter days_between(since, day) < n", 2),
    ],
)
def test_a_param_that_only_chooses_files_voids_nothing(tmp_path, steps, files_read):
    project = Project(tmp_path, SINCE % steps + WRITE, DAYS)
    project.run(since="2026-01-02")
    assert (list(project.run(since="2026-01-03").values()), project.rows()) == ([files_read], ["77"])


def test_a_file_filter_that_fails_still_fails_the_rerun(tmp_path):
    project = Project(tmp_path, SINCE % "filter day >= add_days(since, -1)" + WRITE, DAYS)
    project.run(since="2026-01-01")
    with pytest.raises(JobError, match="overflow"):
        project.run(since="0001-01-01")
