import ast
import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldc.check import check_file
from foldc.passes import fold
from foldc.targets import TARGETS, generate
from foldc.targets.branches import without_branches
from foldc.targets.bundle import bundle
from foldc.targets.python_text import text_block
from tests.support import EXAMPLES, ROOT


def standalone(example, target="duckdb"):
    return generate(fold(check_file(example / "pipeline.fold").plan).plan, target).standalone()


@settings(derandomize=True, max_examples=500, database=None)
@given(st.text(alphabet="\"'\\\n\r\0 a{\u2028é"))
def test_a_text_block_holds_exactly_its_text(text):
    assert ast.literal_eval(text_block(text)) == text


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a\nif OFF:\n    b\nc", "a\nc"),
        ("def f():\n    if OFF and x:\n        b", "def f():\n    pass"),
        ("if OFF:\n    a\nelse:\n    # why\n    b", "# why\nb"),
        ("if OFF:\n    a\nelif x:\n    b\nelse:\n    c", "if x:\n    b\nelse:\n    c"),
        ("if x:\n    a\nelif OFF:\n    b\nelse:\n    c", "if x:\n    a\nelse:\n    c"),
        ("match x:\n    case 1 if OFF:\n        a\n    case _:\n        b", "match x:\n    case _:\n        b"),
        ("if OFF or x:\n    a\nif ON:\n    b", "if OFF or x:\n    a\nif ON:\n    b"),
    ],
)
def test_branches_of_unused_features_are_cut(source, expected):
    assert without_branches(source, frozenset({"OFF"})) == expected


def test_only_what_is_reached_is_copied():
    source = bundle(["from foldc.runtime.types import list_type"])
    assert "class Type(" in source
    assert "decimal_type" not in source


def test_a_name_defined_twice_is_caught():
    with pytest.raises(AssertionError, match="list_type"):
        bundle(["from foldc.runtime.types import list_type"], own_names=["list_type"])


@pytest.mark.parametrize("target", TARGETS)
def test_programs_define_every_name_and_import_nothing_of_ours(target, tmp_path):
    for example in EXAMPLES:
        text = standalone(example, target)
        (tmp_path / f"{example.name}.py").write_text(text)
        imports = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Import | ast.ImportFrom)]
        assert not [line for line in map(ast.unparse, imports) if "foldc" in line]
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F821,F811", "--no-cache", tmp_path]
    checked = subprocess.run(command, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout


def test_a_program_holds_only_the_features_that_it_uses():
    assert "class PythonCalls" in standalone(ROOT / "samples/sessions")
    assert "class PythonCalls" not in standalone(ROOT / "samples/telecom")


@pytest.mark.parametrize("target", TARGETS)
def test_ctrl_c_during_the_imports_shows_no_traceback(target, tmp_path):
    (tmp_path / "job.py").write_text(standalone(EXAMPLES[0], target), encoding="utf-8")
    # Beside the program, it is found before the standard library's.
    (tmp_path / "argparse.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\n")
    run = subprocess.run(
        [sys.executable, tmp_path / "job.py"],
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (run.returncode, run.stderr) == (-signal.SIGINT, b"")
