"""A program has its line numbers in one table, and says with it what it would say without."""

import ast
import re

import pytest

from foldc.check import check_file
from foldc.model.errors import JobError
from foldc.passes import fold
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.run import execute
from foldc.targets import TARGETS, generate
from foldc.targets.line_table import LineTable
from tests.support import ROOT, foldc

PIPELINE = r"""import half from "f.py"
import stage_of_its_own from "stages.fold"
a = read csv("a.csv") { k: text, v: int, t: text }
b = rows [{ k: "x", w: 1 }]
c = a
  -> map {
    set r = 10 / v, h = half(v), odd = concat(t, "~map_1~ {x} \\ ' \"\"\" # map@6")
    lookup b on k else fail
  }
  -> stage_of_its_own
  -> assert {
    v < 100
    unique k, v
  }
  -> window by k order by v { set n = row_number() }
c -> reduce by rollup(k) { s = sum(v * w) } -> write csv("out/sums.csv")
c -> map { select k, v } -> repeat 2 { map { set v = v + 1 } } -> join b on k else drop -> write csv("out/looped.csv")
c -> map { set z = int(t); select odd, z, r, h } -> write jsonl("out/odd.jsonl")
"""
# Its map is on the same line as the pipeline's first.
STAGES = "\n" * 5 + "chain stage_of_its_own() { map { set q = 1 / (v - 7) } -> map { filter q < 5 } }\n"
TABLE = re.compile(r"^LINES = SimpleNamespace\(\n.*?^\)$", re.MULTILINE | re.DOTALL)


@pytest.fixture
def pipeline(tmp_path):
    (tmp_path / "f.py").write_text("def half(n: int) -> int:\n    return n // 2\n")
    (tmp_path / "stages.fold").write_text(STAGES)
    (tmp_path / "p.fold").write_text(PIPELINE)
    return tmp_path / "p.fold"


def program_of(file, target, **options):
    return generate(fold(check_file(file).plan).plan, target, **options)


def spread(text):
    return "".join(f"# A comment.\n{line}" for line in text.splitlines(keepends=True))


@pytest.mark.parametrize("target", TARGETS)
def test_comments_change_only_the_table(pipeline, target):
    before = foldc("compile", pipeline, "--target", target, "-o", "-").stdout
    pipeline.write_text(spread(PIPELINE))
    after = foldc("compile", pipeline, "--target", target, "-o", "-").stdout
    [table] = TABLE.findall(after)
    assert table not in before and table.count("\n") < 10
    assert TABLE.sub("", before) == TABLE.sub("", after)
    assert not re.search(r"~(?!map_1~)\w+_\d+~", after.partition("_FILES = {")[0])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("sample", ["cohorts", "k_means", "monthly_report", "page_rank", "trades"])
def test_so_it_is_for_samples(tmp_path, sample, target):
    text, bodies = (ROOT / "samples" / sample / "pipeline.fold").read_text(), set()
    for version in (text, spread(text)):
        (tmp_path / "p.fold").write_text(version)
        bodies.add(TABLE.sub("", program_of(tmp_path / "p.fold", target, for_checkpoints=True).body))
    assert len(bodies) == 1


@pytest.mark.parametrize("target", ["duckdb", "hadoop"])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,0,1", "phase map@6 (p.fold:7): division by zero"),
        ("y,1,1", "phase map@6 (p.fold:8): the lookup table has no row"),
        ("x,7,1", "(stages.fold:6): division by zero"),
        ("x,100,1", "p.fold:12"),
        ("x,1,one", "phase map@18 (p.fold:18)"),
    ],
)
def test_messages_have_the_real_lines(pipeline, target, row, message):
    pipeline.with_name("a.csv").write_text(f"k,v,t\n{row}\n")
    said = set()
    for with_table in (False, True):
        workflow = program_of(pipeline, target, for_checkpoints=with_table).load()
        with pytest.raises(JobError, match=re.escape(message)) as raised:
            execute(workflow, RunOptions(str(pipeline.parent), {}))
        said.add(str(raised.value))
    assert len(said) == 1


@pytest.mark.parametrize("target", ["duckdb", "hadoop"])
def test_texts_and_the_report_are_as_without_the_table(pipeline, target):
    pipeline.with_name("a.csv").write_text("k,v,t\nx,1,2\n")
    results = []
    for with_table in (False, True):
        workflow = program_of(pipeline, target, for_checkpoints=with_table).load()
        report = execute(workflow, RunOptions(str(pipeline.parent), {}))
        written = (pipeline.parent / "out/odd.jsonl").read_text()
        results.append(([job.title for job in report.jobs], report.checks, written))
    assert results[0] == results[1]
    assert "2~map_1~ {x}" in written


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("phase", "pattern", "base"),
    [
        ("", r"\~map_1\~", "."),
        ("", r"\x7emap_1\x7e", "."),
        ("", "~map_1~at_map_1~", "."),
        ("", "x", "~map_1~"),
        (f"`{'a' * 130}@1`", "x", "."),
        ('`{x} \' " \\N{ # a@1 """ \\`', "a{2}'#", "."),
    ],
)
def test_the_table_changes_no_text_of_the_user_s(tmp_path, target, phase, pattern, base):
    steps = f'filter matches(line, r"{pattern}"); set n = 1 / length(line)'
    (tmp_path / "p.fold").write_text(f'read lines("a") -> map {phase} {{ {steps} }} -> print')

    def texts(with_table):
        body = program_of(tmp_path / "p.fold", target, base=base, for_checkpoints=with_table).body
        exec(f"from __future__ import annotations\n{body}", names := {})
        strings = (node for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Constant | ast.JoinedStr))
        values = (eval(compile(ast.Expression(node), "", "eval"), names) for node in strings)
        # Not whole strings, since SQL's aliases follow the labels.
        return {word for value in values for word in str(value).split() if "~" in word or "@" in word}

    assert texts(False) <= texts(True)


@pytest.mark.parametrize("literal", ["'{a} \\' # @'", 'r"""\\{ " \\N{x}\n@"""', '"\\\\N{@}"'])
def test_a_string_keeps_its_text_as_an_f_string(tmp_path, literal):
    (tmp_path / "p.fold").write_text('read lines("a") -> map { filter line != "" } -> print')
    (table := LineTable()).with_placeholders(check_file(tmp_path / "p.fold").plan)
    exec(table.resolved(f"# it's ~map_1~\nvalue = {literal.replace('@', '~map_1~')}"), names := {})
    assert names["value"] == ast.literal_eval(literal).replace("@", "map@1")
