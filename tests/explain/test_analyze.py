import pytest

import foldc
from foldc.tools.cli.main import main
from tests.explain.counts import compared_counts, counts_of_case, wrong
from tests.explain.pipelines import SAMPLES
from tests.random.generator import seeded_cases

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


@pytest.mark.parametrize(
    "sink",
    [
        'parquet("out/") bin by k',
        'csv("out.csv.gz")',
        'xlsx("out.xlsx")',
        'sqlite("out.db", table = "t") merge on k',
        'delta("out", append = true)',
        'iceberg("sales.out", catalog = "missing")',
        'postgres("sales.out", connection = "NO_SUCH_VARIABLE") merge on k delete when n > 1',
    ],
    ids=lambda sink: sink.partition("(")[0],
)
def test_no_kind_of_output_is_written(tmp_path, monkeypatch, sink):
    monkeypatch.chdir(tmp_path)
    pipeline = foldc.loads(f"rows [{{ k: 1, n: 1 }}, {{ k: 2, n: 2 }}] -> write {sink}", path=tmp_path / "p.fold")
    written = [each for each in pipeline.explain(analyze=True).analysis.phases if each.kind == "write"]
    assert [each.rows_out for each in written] == [2] and list(tmp_path.iterdir()) == []


def test_a_missing_input_is_a_plain_error(lossy, capsys):
    (lossy.parent / "sales.csv").unlink()
    assert main(["explain", str(lossy), "--analyze"]) == 1
    assert capsys.readouterr().err.endswith("sales.csv matches no file\n")


def test_equal_rows_keep_their_places_between_the_steps_of_a_window():
    steps = "set r = row_number(); filter r > 1; take 3; filter r <= 4"
    pipeline = foldc.loads(f't = read csv("t.csv") {{ a: int }}\nt -> window by a order by a {{ {steps} }} -> print')
    phases = pipeline.explain(analyze=True, inputs={"t": {"a": [1] * 5000}}).analysis.phases
    assert (phases[1].steps[0].rows_out, phases[1].rows_out) == (5000, 3)


def test_filters_that_share_an_operator_say_so():
    text = 't = read csv("t.csv") { a: int }\nt -> map {\nfilter a % 5 > 0\nfilter a % 2 == 0\n} -> print'
    first, second = foldc.loads(text).explain(analyze=True, inputs={"t": {"a": range(100)}}).analysis.phases[1].steps
    assert (first.rows_in, first.rows_out, first.remark) == (100, None, "shares an operator with line 4")
    assert (second.rows_in, second.rows_out, second.seconds) == (None, 40, 0)


def test_the_table_shows_phases_as_they_were_written(tmp_path):
    (tmp_path / "f.py").write_text('def band(n: int) -> str:\n    return "big" if n > 5 else "small"\n')
    pipeline = foldc.loads(
        'import band from "f.py"\n'
        "rows [{ a: 1, n: 2 }, { a: 1, n: 7 }, { a: 2, n: 9 }]\n"
        "-> barrier -> map sized { set size = band(n) }\n"
        "-> warn sane { n > 5 }\n"
        "-> barrier -> reduce levels by rollup(a, size) { n = count() }\n"
        '-> barrier -> write csv("levels.csv")',
        path=tmp_path / "p.fold",
    )
    table = pipeline.explain(analyze=True).render().partition("Rows and time")[2].partition("What folding does")[0]
    words = " ".join(table.split())
    assert all(each in words for each in ["2 rows@2 0 3", "set size = band(n) 3 3", "(1 failure)", "5 levels 3 6"])
    assert "_empty" not in words and "level 2" not in words


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.parent.name)
def test_counts_of_the_samples(sample):
    counts = compared_counts(sample, {}, fold=False)
    assert wrong(counts) == []
    assert sum(each.measured[1] is not None for each in counts) >= len(counts) / 2


@pytest.mark.parametrize("fold", [True, False])
def test_counts_of_random_pipelines(tmp_path, monkeypatch, fold):
    monkeypatch.setenv("FOLDC_CALL_LOG", str(tmp_path / "calls.log"))
    counts = [each for case in seeded_cases(20, 1) for each in counts_of_case(case, tmp_path, fold=fold)]
    assert wrong(counts) == []
    assert sum(each.measured[1] is not None for each in counts) >= 0.7 * len(counts) > 100
