from pathlib import Path

import pytest

import foldc
from foldc.check import check_file
from foldc.reference.interpreter import Interpreter
from foldc.reference.phases import Phases
from foldc.runtime.io.formats.rows import read_rows
from foldc.tools.cli.main import main
from tests.explain.pipelines import SAMPLES
from tests.random.case import PIPELINE
from tests.random.generator import seeded_cases
from tests.support import interpret

LOSSY = r"""
param out: path
shops = read csv("shops.csv") { shop: text, city: text }
sales = read csv("sales.csv", rejects = "{out}/bad.csv") { shop: text, code: text, n: int }
sales
  -> map clean {
    filter n > 0
    set double = n * 2
    lookup shops on shop else drop
    parse code with r'^(?P<tags>[a-z,]+)$' else drop
    explode tag = split(tags, ",")
  }
  -> window best by city order by n desc { take 2 }
  -> map unused { set unused = 1; drop unused }
  -> write csv("{out}/best.csv") order by tag limit 1
"""


@pytest.fixture
def lossy(tmp_path):
    (tmp_path / "shops.csv").write_text("shop,city\ns,Oslo\nt,Lima\n")
    (tmp_path / "sales.csv").write_text('shop,code,n\ns,a,x\ns,a,0\ns,a,\nu,a,1\ns,9,1\ns,"a,b,c",5\nt,d,2\n')
    (tmp_path / "p.fold").write_text(LOSSY)
    return tmp_path / "p.fold"


def test_rows_are_counted_for_each_phase_and_step(lossy):
    analysis = foldc.load(lossy, fold=False).explain(analyze=True).analysis
    phases = [each for each in analysis.phases if each.kind != "table"]
    assert [(each.name, each.rows_in, each.rows_out, each.dropped) for each in phases] == [
        ("shops", 2, 2, None),
        ("sales", 7, 6, 1),
        ("clean", 6, 4, 4),
        ("best", 4, 3, 1),
        ("unused", 3, 3, None),
        ("best", 3, 1, 2),
    ]
    assert [(step.text.split()[0], step.line, step.rows_out, step.dropped) for step in phases[2].steps] == [
        ("filter", 7, 4, 2),
        ("set", 8, 4, None),
        ("lookup", 9, 3, 1),
        ("parse", 10, 2, 1),
        ("explode", 11, 4, None),
    ]
    assert analysis.after.temporary_bytes > 0


def test_phases_are_those_of_the_folded_plan(lossy):
    explanation = foldc.load(lossy).explain(analyze=True)
    phases, nodes = [each for each in explanation.analysis.phases if each.kind != "table"], explanation.after.nodes()
    assert {each.node: each.kind for each in phases} == {id: node.kind for id, node in nodes.items()}
    assert (phases[1].rows_in, phases[1].rows_out, phases[1].remark) == (
        7,
        4,
        "in the scan: filter n > 0; in the scan: keep the first rows by code, shop",
    )
    assert 0 < sum(each.share for each in phases) < 1


@pytest.mark.parametrize("format", ["text", "html"])
def test_real_outputs_and_rejects_are_left_alone(lossy, format, capsys):
    (lossy.parent / "best.csv").write_text("old")
    files = sorted(lossy.parent.iterdir())
    assert main(["explain", str(lossy), "--analyze", f"--format={format}", f"--set=out={lossy.parent}"]) == 0
    shown = capsys.readouterr().out
    assert "1 (25%)" in shown and "Where the time goes" in shown
    assert sorted(lossy.parent.iterdir()) == files and (lossy.parent / "best.csv").read_text() == "old"


def test_a_missing_input_is_a_plain_error(lossy, capsys):
    (lossy.parent / "sales.csv").unlink()
    assert main(["explain", str(lossy), "--analyze"]) == 1
    assert capsys.readouterr().err.endswith("sales.csv matches no file\n")


def test_equal_rows_keep_their_places_between_the_steps_of_a_window():
    steps = "set r = row_number(); filter r > 1; take 3; filter r <= 4"
    pipeline = foldc.loads(f't = read csv("t.csv") {{ a: int }}\nt -> window by a order by a {{ {steps} }} -> print')
    phases = pipeline.explain(analyze=True, inputs={"t": {"a": [1] * 5000}}).analysis.phases
    assert [step.rows_out for step in phases[1].steps] == [5000, 4999, 3, 3]


def test_filters_that_share_an_operator_say_so():
    text = 't = read csv("t.csv") { a: int }\nt -> map {\nfilter a % 5 > 0\nfilter a % 2 == 0\n} -> print'
    first, second = foldc.loads(text).explain(analyze=True, inputs={"t": {"a": range(100)}}).analysis.phases[1].steps
    assert (first.rows_in, first.rows_out, first.dropped, first.remark) == (
        100,
        40,
        60,
        "shares an operator with line 4",
    )
    assert (second.dropped, second.seconds, second.remark) == (None, 0, "shares an operator with line 3")


def reference_counts(plan, settings):
    """The rows into and out of each node. A source takes in its rejected rows too."""
    interpreter, counts = Interpreter(plan, settings), {}

    class Counting(Phases):
        def run(self, node, inputs):
            rows, rejected = super().run(node, inputs), []
            if node in plan.sources:
                paths = [Path(file.path) for file in interpreter.paths.inputs[node.spec.name]]
                list(read_rows(node.spec, paths, rejected.append))
            counts[node.id] = sum(map(len, inputs)) + len(rejected), len(rows)
            return rows

    interpreter.run(Counting(interpreter.evaluator()))
    return counts


def assert_counts_match_the_reference(file, settings):
    expected = reference_counts(check_file(file, settings).plan, settings)
    phases = foldc.load(file, settings, fold=False).explain(analyze=True).analysis.phases
    known = [each for each in phases if each.kind != "table" and each.node in expected and each.rows_out is not None]
    assert [(each.name, each.rows_out) for each in known] == [(each.name, expected[each.node][1]) for each in known]
    assert len(known) >= len(phases) / 2


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.parent.name)
def test_counts_of_the_samples(sample):
    assert_counts_match_the_reference(sample, {})


def test_counts_of_random_pipelines(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLDC_CALL_LOG", str(tmp_path / "calls.log"))
    compared = 0
    for number, case in enumerate(seeded_cases(8, 1)):
        file, settings = tmp_path / str(number) / PIPELINE, case.options.settings
        case.save(file.parent)
        try:
            interpret(check_file(file, settings).plan, settings)
        except foldc.JobError:
            continue
        assert_counts_match_the_reference(file, settings)
        compared += 1
    assert compared
