"""Whole pipelines, as `map | sort | reduce`."""

from collections import Counter

import pytest

from foldc.model.errors import JobError
from tests.hadoop.programs import (
    AWKWARD,
    assert_agrees_with_reference,
    assert_awkward_rows,
    awkward_files,
    save,
    through_pipes,
)
from tests.random.generator import seeded_cases
from tests.random.shrink import assert_lawful
from tests.support import ALL_PASSES

either_plan = pytest.mark.parametrize("disabled", [(), ALL_PASSES], ids=["folded", "as written"])
NUMBERS = {"in.csv": "k,n\n" + "".join(f"{'abc'[n % 3]},{n}\n" for n in range(200))}
READ = 'rows = read csv("in.csv") { k: text, n: int }\n'


@pytest.mark.parametrize("seed", range(3))
def test_random_pipelines_give_the_rows_of_the_reference(seed):
    endings = Counter(assert_lawful(case, "hadoop").ending for case in seeded_cases(30, 100 + seed))
    assert endings["rows"] > endings.total() / 2


def test_standalone_programs_do_too():
    endings = Counter(assert_lawful(case, "hadoop-standalone").ending for case in seeded_cases(5, 103))
    assert endings["rows"]


@either_plan
def test_awkward_files_and_keys_survive_splits_and_shuffles(tmp_path, disabled):
    pipeline = save(tmp_path, AWKWARD, awkward_files())
    through_pipes(pipeline, disabled=disabled)
    assert_awkward_rows(pipeline)


def test_a_mapper_that_fills_its_groups_hands_them_on_early(tmp_path, monkeypatch):
    monkeypatch.setattr("foldc.runtime.engines.hadoop.grouping.MAPPER_GROUPS", 2)
    text = READ + 'rows -> reduce by k { n = count(), mean = mean(n), top = max(n) } -> write csv("out.csv")'
    pipeline = save(tmp_path, text, NUMBERS)
    through_pipes(pipeline)
    assert len(assert_agrees_with_reference(pipeline)["out"]) == 3


def test_large_outputs_are_sorted_and_binned_through_files(tmp_path, monkeypatch):
    monkeypatch.setattr("foldc.runtime.engines.hadoop.outputs._HELD_ROWS", 7)
    monkeypatch.setattr("foldc.runtime.engines.hadoop.pipes._MOST_SORTED_FILES", 2)
    text = READ + 'rows -> reduce by k, n {} -> write csv("out") bin by k order by n desc limit 50'
    pipeline = save(tmp_path, text, NUMBERS)
    through_pipes(pipeline)
    assert len(assert_agrees_with_reference(pipeline)["out"]) == 50


def test_the_driver_reads_and_writes_formats_that_tasks_do_not(tmp_path):
    paths = {"one.parquet": "parquet", "bins": "parquet", "packed.csv.zst": "csv", "packed.jsonl.gz": "jsonl"}
    sinks = "".join(
        f'rows -> write {format}("{path}"){" bin by k" * (path == "bins")}\n' for path, format in paths.items()
    )
    through_pipes(save(tmp_path, READ + sinks, NUMBERS))
    for path, format in paths.items():
        text = f'read {format}("{path}") {{ k: text, n: int }} -> reduce {{ total = sum(n) }} -> write csv("sum.csv")'
        through_pipes(save(tmp_path, text))
        assert (tmp_path / "sum.csv").read_text() == "total\n19900\n"


LARGE = {
    "deep expression": "rows -> map { set n = " + "abs(1 - " * 90 + "n" + ")" * 90 + " }",
    "long coalesce": "rows -> map { set n = coalesce(" + "".join(f"null_if(n, {n}), " for n in range(400)) + "0) }",
    "many explodes": "rows -> map { " + "".join(f"explode x{n} = [n]; set n = x{n} + 1; " for n in range(30)) + "}",
    "many phases": "rows" + "".join(f" -> map {{ filter n != {n} + 100 }}" for n in range(300)),
    "many unions": "rows" + " -> union rows" * 120 + " -> reduce by k { n = count() }",
    "clashing names": "rows -> map { set task = n, len = 1, `for` = 2, key = k, state = 3, `é é` = 4, fit_int = n + 1 }"
    " -> reduce by key, len, `for`, state, `é é` { groups = sum(task), group = max(fit_int), n = length(min(k)) }",
}


@pytest.mark.parametrize("chain", LARGE.values(), ids=LARGE)
def test_no_limit_of_python_limits_a_pipeline(tmp_path, chain):
    pipeline = save(tmp_path, f'{READ}{chain} -> write csv("out.csv")', NUMBERS)
    through_pipes(pipeline, split_size=None)
    assert assert_agrees_with_reference(pipeline)["out"]


FAILURES = {
    "rows -> map share { set x = 1 // (n - 150) }": "phase share (p.fold:2): division by zero: 1 // 0",
    "rows -> reduce all { x = sum(n + 9000000000000000000) }": "phase all (p.fold:2): overflow: 18000",
    "two = rows -> map { rename m = n }\nrows -> map { lookup two on k }": 'holds the key "a" twice',
    "two = rows -> map { select n; rename m = n }\nrows -> map { lookup two }": "has 200 rows",
    "param top: int = -1\nrows -> window first order by n { take top }": "phase first (p.fold:3): cannot keep -1 rows",
}


@pytest.mark.parametrize(("chain", "message"), FAILURES.items(), ids=range(len(FAILURES)))
def test_a_failure_names_its_phase_and_leaves_the_old_output(tmp_path, chain, message):
    pipeline = save(tmp_path, f'{READ}{chain} -> write csv("out.csv")', NUMBERS | {"out.csv": "old"})
    with pytest.raises(JobError) as failure:
        through_pipes(pipeline)
    assert message in str(failure.value)
    assert (tmp_path / "out.csv").read_text() == "old"


def test_the_first_bad_row_is_named_by_its_line_in_the_whole_file(tmp_path):
    data = NUMBERS["in.csv"].replace(",120\n", ",x\n").replace(",190\n", ",y\n")
    with pytest.raises(JobError, match=r'in\.csv, line 122, column n: "x" is not an int'):
        through_pipes(save(tmp_path, READ + 'rows -> write csv("out.csv")', {"in.csv": data}))


def test_an_input_that_is_read_several_times_has_its_bad_rows_kept_once(tmp_path):
    text = READ.replace('"in.csv"', '"in.csv", rejects = "bad.csv"') + (
        'rows -> map { filter exists rows on n } -> write csv("a.csv")\nrows -> reduce by k {} -> write csv("b.csv")'
    )
    report = through_pipes(save(tmp_path, text, {"in.csv": NUMBERS["in.csv"] + "a,x\n"}), disabled=ALL_PASSES)
    assert [each.rows for each in (*report.outputs, *report.rejects)] == [200, 3, 1]


def test_the_report_counts_only_stored_rows_as_handed_over(tmp_path):
    chain = 'totals -> window by total { set keys = count() } -> write csv("counts.csv")\n'
    files = {"in.csv": "n\n" + "".join(f"{n % 7}\n" for n in range(50)) + "bad\n"}
    first = 'totals = read csv("in.csv", rejects = "bad.csv") { n: int } -> reduce by n { total = sum(n) }\n'
    also_written = 'totals -> map { select total } -> write csv("top.csv") order by total limit 2\n'
    alone, mixed = (through_pipes(save(tmp_path, first + chain + more, files)).jobs[0] for more in ("", also_written))
    assert (alone.rows_handed_over, mixed.rows_handed_over) == (7, 7)
    assert 0 < mixed.bytes_handed_over == alone.bytes_handed_over


def test_a_long_star_of_joins_is_one_job(tmp_path):
    """Python allows only 20 loops inside each other."""
    sides = [f"side{n} = rows -> reduce by k {{ top{n} = max(n) + {n} }}\n" for n in range(25)]
    joins = "".join(f" -> join side{n} on k else drop" for n in range(25))
    pipeline = save(tmp_path, f'{READ}{"".join(sides)}rows{joins} -> write csv("out.csv")', NUMBERS)
    assert len(through_pipes(pipeline).jobs) == 1
    assert len(assert_agrees_with_reference(pipeline)["out"]) == 200
