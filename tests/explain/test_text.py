import os
import re
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import pytest
from rich.cells import cell_len
from rich.console import Console

import foldc
from foldc.tools.cli.main import main
from foldc.tools.explain.as_text import render
from foldc.tools.explain.compounds import parts_in
from foldc.tools.explain.lanes import rungs
from tests.explain.pipelines import BRANCHES, COMPOUNDS, HOIST, MARKUP, ODD, SAMPLES, TELECOM, explained
from tests.support import ALL_PASSES
from tests.support import foldc as command


def at_width(explanation, width):
    return render(explanation, Console(width=width, height=25, color_system=None))


def flowed(text):
    return " ".join(text.split())


def folded_plan(explanation):
    return at_width(explanation, 80).partition("\nFolded:")[2].partition("As written:")[0]


def inside_boxes(text):
    return [line[1:-1].strip() for line in text.splitlines() if line.startswith("│")]


def summary(explanation):
    return at_width(explanation, 80).partition("\n\nFolded:")[0].splitlines()


def test_the_summary_says_which_jobs_became_which():
    assert [flowed(line) for line in summary(foldc.load(HOIST).explain())[1:9]] == [
        "as written folded saved",
        "jobs 2 2 0",
        "shuffles 3 3 0",
        "materializations 1 0 1",
        "",
        "folded job written jobs phases",
        "1 1 spend, big_spenders",
        "2 2 big_spenders, regions",
    ]


def test_the_summary_lists_each_written_job_once():
    maps = "".join(f" -> map step{n} {{ set a = a + {n} }}" for n in range(9))
    text = f'read csv("a.csv") {{ a: int, b: int }}{maps} -> reduce levels by rollup(a, b) {{ n = count() }}'
    lines = list(map(flowed, summary(explained(f'{text} -> write csv("levels.csv")'))))
    assert lines[7:9] == ["1-4 1-13 10 phases, from step0 to levels", ""]


@pytest.mark.parametrize(
    ("condition", "hint"),
    [
        ("int(s) > 0", "if it is safe on every row, write it earlier, or use `try_int`"),
        ("10 // a > 0", "if it is safe on every row, write it earlier"),
        ("b // a > 0", None),
    ],
)
def test_a_filter_that_can_fail_gets_a_hint_that_fits(condition, hint):
    text = 'u = read csv("u.csv") { k: int, b: int }\nread csv("t.csv") { k: int, a: int, s: text }\n'
    declined = explained(f"{text}-> join u on k else drop -> map {{ filter {condition} }} -> print").declined
    assert [note.advice for note in declined if note.rule == "push-filters"] == [hint]


def test_the_hint_for_a_wide_sum_says_what_it_is_for():
    hint = "hint: line 11: if the values fit, use `decimal(spent, 26, 2)`, which can be summed in parts"
    assert hint in flowed(" ".join(summary(foldc.load(HOIST).explain())))


def test_the_summary_names_the_jobs_that_are_gone():
    text = 'read csv("a.csv") { a: int } -> window w by a { set n = count() } -> map m { select a } -> print'
    assert "none 1 not needed, or done by another" in map(flowed, summary(explained(text)))


@pytest.mark.parametrize("branches", [1, 11, 12, 13, 14, 60])
def test_the_summary_fits_a_screen(branches, tmp_path):
    (tmp_path / "f.py").write_text("def tag(a: str) -> str:\n    return input(a)\n")
    chain = 'read csv("{0}.csv") {{ a: text }} -> map {1}{0} {{ set b = tag(a) }} -> write csv("out{0}.csv")'
    text = "\n".join(['import tag from "f.py"', *(chain.format(n, "long" * 30) for n in range(branches))])
    lines = summary(explained(text, path=tmp_path / f"{'p' * 100}.fold"))
    assert len(lines) <= 24 and max(map(cell_len, lines)) <= 80
    assert lines[0].endswith("p.fold on duckdb") and "hint: line 2" in "".join(lines)
    assert (f"  and {branches - 12} more folded jobs" in lines) == (branches > 13)


def test_plans_stand_side_by_side_or_are_stacked():
    explanation = foldc.load(TELECOM).explain()
    both = "Folded: 1 job, 1 shuffle, 0 materializations +As written: 3 jobs, 1 shuffle, 2 materializations"
    assert re.search(both, at_width(explanation, 120))
    assert "╯\n\nAs written: 3 jobs" in at_width(explanation, 80)


def test_a_hoisted_filter_is_in_the_first_reducer_and_the_lookup_stays():
    after = folded_plan(foldc.load(HOIST).explain())
    _, first, second = after.split("╭")
    assert "job 1 [MAP / REDUCE MAP]" in first
    assert first.index("shuffle") < first.index("REDUCE spend") < first.index("filter spent >= 100")
    assert second.index("lookup customers") < second.index("shuffle")
    assert "lookup" not in first and "filter" not in second


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.parent.name)
def test_every_width_fits_and_loses_nothing(sample):
    explanation = foldc.load(sample).explain(steps=True)

    def letters(text):
        # The summary is cut to fit, and a narrow page names a rule once for all its notes.
        text = re.sub(r"[\s─│╭╮╰╯├┤]", "", text.partition("Folded:")[2])
        return sorted(re.sub("|".join([*ALL_PASSES, "reruns", ":"]), "", text))

    wide = at_width(explanation, 200)
    for width in (48, 79, 100):
        text = at_width(explanation, width)
        assert max(map(cell_len, text.splitlines())) <= width
        assert letters(text) == letters(wide)


def test_each_rule_is_accounted_for(capsys):
    assert main(["explain", str(TELECOM), "--disable", "fold-tail", "--full"]) == 0
    text = flowed(capsys.readouterr().out)
    assert all(rule in text for rule in ALL_PASSES)
    assert re.search(r"merge-maps line \d+ merged `add_service`", text)
    assert "the first map phase has no reducer before it" in text
    assert "fold-tail disabled" in text
    assert "defer-calls needs a call to a Python function" in text


def test_repeated_notes_are_counted_unless_all_are_asked_for():
    explanation = explained('read csv("a.csv") { a: int }' + "\n-> map { set a = a + 1 }" * 9 + " -> print")
    brief, full = explanation.render(), explanation.render(full=True)
    assert (brief.count(" merged `"), full.count(" merged `")) == (3, 8)
    assert "5 more with --full" in brief and "Did not apply" not in brief


def test_a_declined_rewrite_says_what_to_change_and_no_user_code_runs(tmp_path):
    (tmp_path / "f.py").write_text("raise SystemExit(9)\ndef tag(a: str) -> str:\n    return input(a)\n")
    text = 'import tag from "f.py"\nparam data: path\nread csv(data) { a: text } -> map { set b = tag(a) } -> print'
    explanation = explained(text, path=tmp_path / "p.fold")
    (note,) = [note for note in explanation.declined if note.rule == "defer-calls"]
    assert note.line == 3 and "pure" in note.advice
    assert f"hint: {note.advice}" in flowed(str(explanation))


def test_a_note_in_a_library_names_its_file(tmp_path):
    (tmp_path / "lib.fold").write_text("\n\nchain both() { map { set b = 1 } -> map { set c = 2 } }\n")
    text = 'import both from "lib.fold"\nread csv("a.csv") { a: int } -> both -> print'
    assert "lib.fold:3" in str(explained(text, path=tmp_path / "p.fold"))


def test_branches_are_drawn():
    explanation = explained(BRANCHES)
    assert "store  kept, for jobs 2-3" in at_width(explanation, 80)
    assert "╭─ job 1 ─" in folded_plan(explanation)
    assert [line for line in inside_boxes(folded_plan(explanation)) if "●" in line] == [
        "2 ●   read   a: parquet a.parquet",
        "2 ●   MAP    kept",
        "3 ├─● REDUCE per_a by a",
        "3 │ ● write  csv x.csv",
        "4 ●   REDUCE per_b by b",
        "4 ●   write  csv y.csv",
    ]


def test_lanes_fork_cross_and_meet():
    drawn = rungs([[], [0], [0], [1], [0, 2], [3, 4]])
    assert [rung.beside.rstrip() for rung in drawn] == ["●", "├─●", "├─│─●", "│ ● │", "●─│─╯", "●─╯"]
    assert all(upper.below == lower.above for upper, lower in pairwise(drawn))


def test_too_many_branches_say_where_their_rows_come_from():
    sides = [f's{n} = read csv("{n}.csv") {{ a: int }} -> map m{n} {{ set b = {n} }}' for n in range(10)]
    unions = "".join(f" -> union s{n}" for n in range(1, 10))
    plan = folded_plan(explained("\n".join([*sides, f"s0{unions} -> print"])))
    assert "(from m0 and m1)" in plan and "●" not in plan


@pytest.mark.parametrize("target", ["duckdb", "spark"])
def test_compound_phases_are_shown_as_written(target):
    explanation = foldc.loads(COMPOUNDS).explain(target=target)
    for plan in at_width(explanation, 90).partition("\nFolded:")[2].partition("Rewrites")[0].split("As written:"):
        text = flowed(re.sub("[│●─├┤╯]", "", plan))
        assert "2 rows [{ a: 1, b: 2 }]" in text and "5 except known" in text
        assert "4 assert sane 4 unique a 4 b > 0" in text
        assert "7 reduce by rollup(a, b) 8 n = count(), (" in text
        assert "6 repeat 3 until stable" in text and "6 until stable: the loop ends" in text
        assert "10 assert merge on a 10 unique a 10 a is not null" in text
        assert not re.search("level|failures|both sides|one row|balance", text)
    assert "reduce@7: level 1" in explanation.render(full=True)


def test_a_compound_with_other_work_between_its_parts_is_shown_lowered():
    explanation = explained(COMPOUNDS)
    plan = explanation.before
    level = next(node for node in plan.nodes().values() if node.name == "reduce@7: level 1")
    *jobs, last = plan.jobs
    spliced = replace(last, nodes=(*last.nodes, replace(level, id=0, name="other", phases=(), inputs=(level.id,))))
    assert level.id in parts_in(plan, explanation.compounds)
    assert level.id not in parts_in(replace(plan, jobs=(*jobs, spliced)), explanation.compounds)


def test_steps_show_each_pass_with_its_rewrites():
    explanation = foldc.load(TELECOM).explain(steps=True)
    assert [note for step in explanation.steps for note in step.rewrites] == list(explanation.rewrites)
    assert all(note.rule == step.rule for step in explanation.steps for note in step.rewrites)
    assert explanation.steps[-1].plan == explanation.after
    assert re.search(r"Step 1: merge-maps .* Now: 2 jobs", flowed(str(explanation)))


def test_user_text_stays_text():
    text = at_width(explained(ODD), 300)
    assert "[bold red]x[/]" in text and ":smile:" in text and MARKUP[-2:] in text
    assert "\x1b" not in text
    assert len({cell_len(line) for line in at_width(explained(ODD), 60).splitlines() if line.startswith("│")}) == 1


@pytest.mark.parametrize(
    ("variables", "has_escapes"),
    [({}, False), ({"FORCE_COLOR": "1"}, True), ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False)],
)
def test_colour(variables, has_escapes, monkeypatch, capsys):
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"TERM": "xterm", **variables}.items():
        monkeypatch.setenv(name, value)
    assert main(["explain", str(TELECOM)]) == 0
    assert ("\x1b" in capsys.readouterr().out) == has_escapes


def test_an_ascii_terminal(tmp_path):
    (tmp_path / "p.fold").write_text(ODD + BRANCHES, "utf-8")
    finished = command("explain", tmp_path / "p.fold", env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert finished.returncode == 0
    assert "+- job 1 [MAP] -" in finished.stdout and "+-* REDUCE" in finished.stdout and "\\u6f22" in finished.stdout


@pytest.mark.parametrize("format", ["text", "html"])
def test_a_pipeline_without_outputs(format):
    assert "Folded: 0 jobs" in explained('rows = read csv("a.csv") { a: int }').render(format)


def test_a_thousand_phases():
    text = str(explained('read csv("a.csv") { a: int }' + " -> map step { set a = a + 1 }" * 1000 + " -> print"))
    assert "As written: 1,000 jobs" in text and text.count("set a = a + 1") == 2000


def test_no_engine_is_loaded():
    script = (
        "import sys; from foldc.tools.cli.main import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    )
    finished = subprocess.run([sys.executable, "-c", script, "explain", TELECOM], capture_output=True, text=True)
    assert "Folded" in finished.stdout
    assert not {"duckdb", "pyarrow", "numpy"} & set(finished.stderr.split())


@pytest.mark.parametrize(
    ("text", "target", "counts"),
    [
        ('rows -> write csv("x.csv") order by a', "duckdb", "1 job, 1 shuffle, 0 materializations"),
        ('rows -> write csv("x.csv") order by a limit 3', "duckdb", "1 job, 0 shuffles, 0 materializations"),
        ('rows -> write csv("x.csv")\nrows -> write csv("y.csv")', "duckdb", "1 job, 0 shuffles, 1 materialization"),
        ('rows -> write csv("x.csv")\nrows -> write csv("y.csv")', "hadoop", "1 job, 0 shuffles, 0 materializations"),
    ],
)
def test_the_counts_are_those_of_the_target(text, target, counts):
    pipeline = foldc.loads(f'rows = read csv("a.csv") {{ a: int }} -> map {{ set b = a * 2 }}\n{text}')
    assert f"Folded: {counts}" in str(pipeline.explain(target=target))
