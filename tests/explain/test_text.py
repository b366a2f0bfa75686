import os
import re
import subprocess
import sys

import pytest
from rich.cells import cell_len
from rich.console import Console

import foldc
from foldc.tools.cli.main import main
from foldc.tools.explain.as_text import render
from tests.explain.pipelines import HOIST, MARKUP, ODD, SAMPLES, TELECOM, explained
from tests.support import ALL_PASSES
from tests.support import foldc as command


def at_width(explanation, width):
    return render(explanation, Console(width=width, height=25, color_system=None))


def flowed(text):
    return " ".join(text.split())


def test_plans_stand_side_by_side_or_are_stacked():
    explanation = foldc.load(TELECOM).explain()
    both = "Before: 3 jobs, 1 shuffle, 2 materializations +After: 1 job, 1 shuffle, 0 materializations"
    assert re.search(both, at_width(explanation, 120))
    assert "╯\n\nAfter: 1 job" in at_width(explanation, 80)


def test_a_hoisted_filter_is_in_the_first_reducer_and_the_lookup_stays():
    after = at_width(foldc.load(HOIST).explain(), 80).partition("After:")[2].partition("Rewrites")[0]
    _, first, second = after.split("╭")
    assert "job 1 [MAP / REDUCE MAP]" in first
    assert first.index("shuffle") < first.index("REDUCE spend") < first.index("filter spent >= 100")
    assert second.index("lookup customers") < second.index("shuffle")
    assert "lookup" not in first and "filter" not in second


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.parent.name)
def test_every_width_fits_and_loses_nothing(sample):
    explanation = foldc.load(sample).explain(steps=True)

    def letters(text):
        return sorted(re.sub(r"[\s─│╭╮╰╯├┤]", "", text))

    wide = at_width(explanation, 200)
    for width in (40, 79, 100):
        text = at_width(explanation, width)
        assert max(map(cell_len, text.splitlines())) <= width
        # A narrow page names a rule once for all its notes.
        rules = "|".join([*ALL_PASSES, "reruns", ":"])
        assert letters(re.sub(rules, "", re.sub(r"\s", "", text))) == letters(
            re.sub(rules, "", re.sub(r"\s", "", wide))
        )


def test_each_rule_is_accounted_for():
    text = flowed(str(foldc.load(TELECOM, disable=["fold-tail"]).explain()))
    assert all(rule in text for rule in ALL_PASSES)
    assert re.search(r"merge-maps line \d+ merged `add_service`", text)
    assert "the first map phase has no reducer before it" in text
    assert "fold-tail disabled" in text
    assert "defer-calls needs a call to a Python function" in text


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


def test_branches_say_where_their_rows_come_from():
    text = """
    rows = read parquet("a.parquet") { a: int, b: int } -> map kept { filter a > 0 }
    rows -> reduce per_a by a { n = count() } -> write csv("x.csv")
    rows -> reduce per_b by b { n = count() } -> write csv("y.csv")
    """
    before, after = at_width(explained(text), 70).split("After:")
    assert "store  kept, for jobs 2 and 3" in before
    assert re.search(r"REDUCE per_b by b *│\n│ +\(from kept\)", after)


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
    (tmp_path / "p.fold").write_text(ODD, "utf-8")
    finished = command("explain", tmp_path / "p.fold", env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert finished.returncode == 0
    assert "+- job 1 [MAP] -" in finished.stdout and "\\u6f22" in finished.stdout


def test_a_thousand_phases():
    text = str(explained('read csv("a.csv") { a: int }' + " -> map step { set a = a + 1 }" * 1000 + " -> print"))
    assert "Before: 1,000 jobs" in text and text.count("set a = a + 1") == 2000


def test_no_engine_is_loaded():
    script = (
        "import sys; from foldc.tools.cli.main import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    )
    finished = subprocess.run([sys.executable, "-c", script, "explain", TELECOM], capture_output=True, text=True)
    assert "Before" in finished.stdout
    assert not {"duckdb", "networkx", "pyarrow", "numpy"} & set(finished.stderr.split())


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
    assert f"After: {counts}" in str(pipeline.explain(target=target))
