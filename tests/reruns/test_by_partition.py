"""What is kept for each partition, and the bins that stay as they are."""

import json

import pytest

from foldc.model.errors import JobError
from tests.reruns.projects import Project

SALES = 'sales = read csv("{at}/sales") { day: int from folder, shop: text, n: int }\n'
MEDIANS = SALES + 'sales -> reduce by day, shop { m = median(n) } -> write csv("{at}/out") bin by day\n'
FILES = {
    "sales/day=1/a.csv": "shop,n\na,1\na,2\n",
    "sales/day=1/b.csv": "shop,n\na,9\n",
    "sales/day=2/a.csv": "shop,n\nb,4\n",
    "sales/day=3/a.csv": "shop,n\nb,5\n",
}


def identities(project):
    """What changes if a part is written again: its inode and time or, on a store, its name."""
    names = [name for name in project.files("out/") if name.endswith(".csv")]
    if project.place.path.startswith("s3:"):
        return {name.split("/")[1]: name for name in names}
    found = {name.split("/")[1]: (project.folder / "place" / name).stat() for name in names}
    return {bin: (status.st_ino, status.st_mtime_ns) for bin, status in found.items()}


def rewritten(project, **settings):
    """The number of files that a run reads, and the bins that it writes."""
    before = identities(project)
    read = project.run(**settings)["sales"]
    return read, sorted(bin for bin, identity in identities(project).items() if before.get(bin) != identity)


def test_only_changed_partitions_are_computed_and_written(tmp_path, place):
    project = Project(tmp_path, MEDIANS, FILES, place)
    project.run()
    assert rewritten(project) == (0, [])
    project.put("sales/day=1/c.csv", "shop,n\na,10\n")
    project.put("sales/day=4/a.csv", "shop,n\nc,6\n")
    assert rewritten(project) == (4, ["day=1", "day=4"])
    assert project.rows() == ["1,a,5.5", "2,b,4.0", "3,b,5.0", "4,c,6.0"]
    assert (project.report.outputs[0].rows, project.report.outputs[0].bins_unchanged) == (2, 2)
    assert json.loads(project.files("out/")["out/_SUCCESS"])["rows"] == 4
    assert rewritten(project) == (0, [])


@pytest.mark.parametrize(("replace", "days"), [("all", "12"), ("bins", "123"), (None, None)])
def test_the_bin_of_a_removed_partition_goes_as_replace_says(tmp_path, replace, days):
    project = Project(
        tmp_path, MEDIANS.replace('out")', f'out", replace = "{replace}")') if replace else MEDIANS, FILES
    )
    project.run()
    project.place.remove("sales/day=3/a.csv")
    if replace is None:
        with pytest.raises(JobError, match=r"would delete 1 bin .*day=3"):
            project.run()
    else:
        assert rewritten(project) == (0, [])
        assert "".join(row[0] for row in project.rows()) == days


def test_a_bin_that_was_removed_or_edited_is_written_again(tmp_path, place):
    project = Project(tmp_path, MEDIANS, FILES, place)
    project.run()
    expected = project.rows()
    _, _, second, third = sorted(project.files("out/"))
    place.remove(second)
    place.put(third, b"day,shop,m\n3,b,7.0\n")
    assert (project.run(), project.rows()) == ({"sales": 2}, expected)


def test_a_new_table_after_the_aggregate_costs_no_scan(tmp_path):
    shops = 'shops = read csv("{at}/shops.csv") { shop: text, town: text }\n'
    text = shops + MEDIANS.replace("-> write", "-> map { lookup shops on shop } -> write")
    project = Project(tmp_path, text, FILES | {"shops.csv": "shop,town\na,X\nb,Y\n"})
    project.run()
    project.put("sales/day=4/a.csv", "shop,n\na,6\n")
    assert rewritten(project) == (1, ["day=4"])
    project.put("shops.csv", "shop,town\na,X\nb,Z\n")
    assert project.run()["sales"] == 0
    assert project.rows() == ["1,a,2.0,X", "2,b,4.0,Z", "3,b,5.0,Z", "4,a,6.0,X"]


def test_windows_and_joins_by_partition_feed_a_reduce_over_all(tmp_path):
    text = """
        goals = read csv("{at}/goals") { day: int from folder, goal: int }
        sales -> window by day order by n desc { take 1 } -> join goals on day else both
          -> reduce { best = collect(n), goals = sum(goal) } -> write csv("{at}/out.csv")
        """
    project = Project(tmp_path, SALES + text, FILES | {"goals/day=2/a.csv": "goal\n10\n"})
    project.run()
    project.put("goals/day=3/a.csv", "goal\n20\n")
    project.put("goals/day=7/a.csv", "goal\n40\n")
    assert (project.run(), project.rows()) == ({"sales": 1, "goals": 2}, ["[4,5,9],70"])


def test_rows_that_only_move_into_bins_are_not_stored(tmp_path):
    project = Project(
        tmp_path, SALES + 'sales -> map { set n = n + 1 } -> write csv("{at}/out") bin by day, shop', FILES
    )
    project.run()
    project.put("sales/day=2/b.csv", "shop,n\nc,1\n")
    assert rewritten(project) == (2, ["day=2"])
    assert all(name.endswith("manifest.json") for name in project.files("kept/"))


def test_the_source_column_is_a_partition(tmp_path):
    text = 'read csv("{at}/sales", source = file) { shop: text, n: int } -> reduce by file { m = median(n) }'
    project = Project(tmp_path, text + ' -> write csv("{at}/out.csv")', FILES)
    project.run()
    project.put("sales/day=4/b.csv", "shop,n\na,11\n")
    assert (project.run(), project.rows()) == ({"sales": 2}, ["a.csv,3.0", "b.csv,10.0"])
