"""`repeat` and `repeat ... until stable`, on every target and in the tools."""

import json

import pytest

import foldc
from foldc.api.excerpts import printing
from foldc.check import check_file
from foldc.model.errors import JobError
from foldc.runtime.driver.report import report_json, summary_text
from foldc.source import CompileError
from tests.reruns.projects import Project
from tests.support import ALL_PASSES, interpret, printed, run_pipeline

FILES = {
    "n.csv": "k,n\na,1\nb,40\nb,40\nc,\n",
    "steps.csv": "k,step,name\na,2,x\nb,3,y\n",
    "f.py": "import os\n\n"
    "def noted(n: int) -> int:\n"
    "    with open(os.path.dirname(__file__) + '/calls', 'a') as file:\n"
    "        print(n, file=file)\n    return n + 1\n",
}
READS = """
numbers = read csv("n.csv") { k: text, n: int }
steps = read csv("steps.csv") { k: text, step: int, name: text }
"""
DOUBLE = "map double { set n = n * 2 }"
ADD_STEP = "map { lookup steps on k else drop; set n = n + step; select k, n }"
HALVE = "map { set n = n // 2 }"
# Each with its rows, in the order of `k` and `n`.
LOOPS = {
    "nested": (
        f"repeat 2 {{ repeat 3 {{ {DOUBLE} }} -> {ADD_STEP} }}",
        [("a", 82), ("b", 2587), ("b", 2587)],
    ),
    "no_rounds": (
        "repeat none { union steps_as_numbers -> map { filter 1 // (n - 2) >= 0 } }",
        [("a", 1), ("b", 40), ("b", 40), ("c", None)],
    ),
    "nulls_nan_and_lists_are_equal": (
        f'map {{ set x = float("nan"), l = [n] }} -> repeat 7 until stable {{ {HALVE} }} -> map {{ drop x, l }}',
        [("a", 0), ("b", 0), ("b", 0), ("c", None)],
    ),
    "filters_stay_in_their_place": (
        f"repeat 2 {{ map {{ filter n < 50 }} -> {DOUBLE} }} -> map {{ filter n > 3 }}",
        [("a", 4)],
    ),
    "keys_are_unique_only_at_first": (
        "reduce by k { n = min(n) } -> repeat 2 { reduce by k { n = sum(n) } -> union steps_as_numbers }",
        [("a", 2), ("a", 3), ("b", 3), ("b", 43), ("c", None)],
    ),
    "grouped_by_a_looked_up_text": (
        "repeat 2 { map { lookup steps on k else drop }"
        " -> reduce by k, name { n = sum(n + step) } -> map { drop name } }",
        [("a", 5), ("b", 89)],
    ),
    "ties_in_it_go_by_a_replaced_column": (
        'map { set k = if k == "a" then "z" else k, one = 1 }'
        " -> repeat 2 { repeat 1 { window order by one { set n = row_number() } } } -> map { drop one }",
        [("b", 2), ("b", 3), ("c", 4), ("z", 1)],
    ),
    "ties_after_it_go_by_a_dropped_column": (
        f'map {{ set k = "x", n = -n }} -> repeat 2 {{ {DOUBLE} }} -> window order by k {{ take 1 }}',
        [("x", -4)],
    ),
    "looked_up_afterwards": (
        "map { lookup merged on k else drop; set n = m; drop m }",
        [("a", 0), ("b", 0), ("b", 0), ("c", None)],
    ),
}
PRELUDE = f"""param none: int = 0{READS}
steps_as_numbers = steps -> map {{ select k, step; rename n = step }}
merged = numbers -> union steps_as_numbers -> map {{ rename m = n }} -> repeat 6 {{ map {{ set m = m // 2 }} }}
"""


def test_rows(run, target):
    chains = (f'numbers -> {loop} -> write csv("{name}.csv") order by k, n' for name, (loop, _) in LOOPS.items())
    text = PRELUDE + "\n".join(chains)
    assert run(target, text, FILES) == run("reference", text) == {name: rows for name, (_, rows) in LOOPS.items()}


@pytest.mark.parametrize(
    ("loop", "message"),
    [
        ("repeat 6 until stable { map { set n = n // 2 } }", r"loop repeat@4 \(p.fold:4\): 6 rounds were not enough"),
        ("repeat 0 until stable {}", "0 rounds were not enough"),
        # The same rows, but not as often.
        ("repeat 1 until stable { reduce by k, n {} }", "1 round was not enough"),
        (f"repeat 9 {{ {DOUBLE} -> assert {{ n is null or n < 300 }} }}", "(?s)n < 300: 2 rows.*320"),
        ("repeat 3 { assert { n != 0 or n is null } -> map { set n = n - 1 + 0 // n } }", "n != 0 or n is null: 1 row"),
    ],
)
@pytest.mark.parametrize("engine", ["reference", "duckdb", "hadoop"])
def test_failures(run, engine, loop, message):
    with pytest.raises(JobError, match=message):
        run(engine, f"{READS}numbers -> {loop} -> write csv('out.csv')", FILES)


def test_warnings_are_counted_over_all_rounds_even_if_no_output_follows(saved, target):
    file = saved(f"{READS}numbers -> repeat 3 {{ {DOUBLE} -> warn {{ n < 100 }} }}", FILES)
    checks = run_pipeline(file, target=target).checks
    assert [check.failed for check in checks] == [7]
    assert list(checks) == interpret(check_file(file).plan).checks


@pytest.mark.parametrize("disabled", [(), ALL_PASSES], ids=["folded", "as written"])
def test_an_impure_function_sees_each_round_and_what_no_round_changes_once(tmp_path, disabled):
    text = f"""import noted from "f.py"{READS}
    other = steps -> map {{ set step = noted(step * 100) }}
    numbers -> map {{ filter n == 1 }}
      -> repeat 3 {{ join other on k else drop -> map {{ set n = noted(n); select k, n }} }} -> print"""
    assert printed(tmp_path, text, FILES, disabled=disabled) == ["k,n", "a,4"]
    assert sorted(map(int, (tmp_path / "calls").read_text().split())) == [1, 2, 3, 200, 300]


def test_the_count_is_given_to_the_program_and_reported(saved):
    file = saved(f"param rounds: int{READS}numbers -> repeat rounds {{ {DOUBLE} }} -> print", FILES)
    assert check_file(file).plan.compiled_in == ()
    report = run_pipeline(file, {"rounds": 4})
    jobs = json.loads(report_json(report))["jobs"]
    assert [(job.get("loop"), job.get("rounds")) for job in jobs] == [(None, None), ("repeat@4", 4), (None, None)]
    assert "repeat@4 ran 4 rounds" in summary_text(report)
    with pytest.raises(JobError, match="needs 0 or more rounds, but param `rounds` is -1"):
        run_pipeline(file, {"rounds": -1})


def test_the_plan_does_not_grow_and_its_body_is_folded(saved):
    def jobs(rounds):
        text = f"{READS}numbers -> repeat {rounds} {{ {DOUBLE} -> map more {{ set n = n + 1 }} }} -> print"
        return [(job.phases, job.loops) for job in foldc.load(saved(text)).explain().after.jobs]

    assert jobs(2) == jobs(10**9) == [((), ()), (("double", "more"), ("repeat@4",)), ((), ())]


@pytest.mark.parametrize(("rounds", "rows"), [(0, (0, 0)), (1, (4, 3)), (2, (3, 1))])
def test_analyze_counts_the_last_round(saved, rounds, rows):
    loop = f"repeat rounds {{ map low {{ filter n < 50 }} -> {DOUBLE} }}"
    file = saved(f"param rounds: int = {rounds}{READS}numbers -> {loop} -> print", FILES)
    (low,) = (phase for phase in foldc.load(file).explain(analyze=True).analysis.phases if "low" in phase.name)
    assert (low.rows_in, low.rows_out) == rows


def test_show_gives_the_first_round_of_a_phase_in_a_loop(saved):
    file = saved(f"{READS}result = numbers -> repeat 2 {{ repeat 2 {{ {DOUBLE} }} }}\nresult -> print", FILES)
    shown = {name: interpret(printing(check_file(file), name, 1)).outputs["rows"] for name in ("double", "result")}
    assert shown == {"double": [("a", 2)], "result": [("a", 16)]}


def test_until_stable_needs_a_count(saved):
    with pytest.raises(CompileError) as error:
        check_file(saved(f"{READS}numbers -> repeat until stable {{ {HALVE} }} -> print"))
    assert "`repeat 100 until stable" in error.value.diagnostics[0].hint


def test_ties_after_a_loop_are_broken_by_the_keys_of_its_reduce(tmp_path):
    loop = "map { select n, k } -> repeat 1 { reduce by k { n = -min(n) } }"
    text = f"{READS}numbers -> {loop} -> map {{ set one = 1 }} -> window order by one {{ take 1 }} -> print"
    assert printed(tmp_path, text, FILES) == ["n,k,one", "-1,a,1"]


def test_a_loop_is_reused_whole_or_not_at_all(tmp_path):
    text = """param rounds: int = 2
    read csv("{at}/in/") { n: int } -> reduce { n = sum(n) }
      -> repeat rounds { map { set n = n * 2 } -> warn { n < 10 } } -> write csv("{at}/out.csv")"""
    project = Project(tmp_path, text, {"in/a.csv": "n\n1\n", "in/b.csv": "n\n2\n"})

    def rerun(**settings):
        project.run(**settings)
        (is_skipped,) = {job.skipped for job in project.report.jobs if job.loop}
        return project.rows(), is_skipped, project.report.checks[0].failed

    assert [rerun(), rerun()] == [(["12"], False, 1), (["12"], True, 1)]
    assert [rerun(rounds=3), rerun(rounds=0)] == [(["24"], False, 2), (["3"], False, 0)]
    project.put("in/c.csv", "n\n4\n")
    assert rerun() == (["28"], False, 2)
