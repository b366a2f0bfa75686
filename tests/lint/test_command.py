import json
from pathlib import Path

import pytest

from foldc.tools.cli.main import main

CLEAN = 'read lines("a.txt") -> print\n'
UNTIDY = 'param n: int\nread lines("a.txt") -> map { filter line == null } -> print\n'
TWO_JOBS = 'read lines("a") -> reduce by line { n = count() } -> reduce by n { m = count() } -> print\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture
def found(capsys):
    def lint(*arguments):
        status = main(["lint", "--format", "json", *arguments])
        entries = json.loads(capsys.readouterr().out)
        assert status == bool(entries)
        return [entry["code"] for entry in entries]

    return lint


def test_folders_are_searched_but_not_hidden_ones(capsys):
    save("a/b/p.fold", CLEAN)
    save(".venv/q.fold", UNTIDY)
    assert main(["lint", ".", "a/b/p.fold"]) == 0
    assert capsys.readouterr() == ("", "no findings in 1 file\n")


def test_text_shows_place_rule_source_and_fix(capsys):
    save("p.fold", "param n: int\n" + CLEAN)
    assert main(["lint"]) == 1
    assert capsys.readouterr().out.splitlines() == [
        "p.fold:1:7: U003 unused-param: nothing uses param `n`",
        " 1 | param n: int",
        "   |       ^",
        "   hint: use it, or remove it",
        "",
    ]


def test_select_and_ignore(found):
    save("p.fold", UNTIDY)
    assert found() == ["U003", "W002"]
    assert found("--select", "U") == found("--ignore", "null-comparison") == ["U003"]
    assert found("--select", "U001,w002") == ["W002"]
    assert found("--ignore", "U003", "--ignore", "W") == []


def test_compile_errors_cannot_be_silenced(found):
    save("p.fold", "x -> print  # noqa\ny -> -> print\n")
    Path("q.fold").write_bytes(b"\xff")
    assert found("--ignore", "ALL") == ["E001"] * 3


@pytest.mark.parametrize(
    ("comment", "left"),
    [
        ("# noqa", []),
        ("# why  # NOQA: W001, W002 as agreed", ["U007"]),
        ("# noqa: null-comparison", []),
        ("# noqa: W001", ["W002", "U007"]),
        ("# noqa: W001 when all is well", ["W002", "U007"]),
    ],
)
def test_noqa(found, comment, left):
    save("p.fold", f'read lines("a") -> map {{ filter line == null }} -> print  {comment}\n')
    assert found() == left


def test_json_has_the_edits_of_a_sure_fix(capsys):
    save("p.fold", UNTIDY)
    main(["lint", "--format", "json"])
    edit = {"line": 2, "column": 41, "end_line": 2, "end_column": 49, "text": " is null"}
    assert [entry["edits"] for entry in json.loads(capsys.readouterr().out)] == [[], [edit]]


def test_noqa_in_a_string_is_text(found):
    save("p.fold", 'read lines("# noqa") -> map { filter line == null } -> print\n')
    assert found() == ["W002"]


def test_the_nearest_settings_hold_unless_the_command_line_says_otherwise(found):
    save("pyproject.toml", '[tool.foldc]\nignore = ["U"]\nmax-jobs = 1\nexclude = ["drafts/"]\n')
    save("a/pyproject.toml", "[project]\n")
    save("a/p.fold", UNTIDY)
    save("b/pyproject.toml", '[tool.foldc]\nselect = ["U"]\n')
    save("b/p.fold", UNTIDY)
    save("c.fold", TWO_JOBS)
    save("drafts/old/p.fold", "nonsense")
    assert found() == ["W002", "U003", "B001"]
    assert found("a", "--select", "U003") == ["U003"]
    assert found("c.fold", "--max-jobs", "2") == []
    assert found("c.fold", "--select", "U", "--max-shuffles", "1") == ["B001", "B002"]


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["missing.fold"], "", "there is no file or folder missing.fold"),
        (["--select", "X9"], "", "no rule `X9`"),
        ([], "[tool.foldc]\nmax_jobs = 1", "did you mean `max-jobs`?"),
        ([], '[tool.foldc]\nignore = "U"', "must be a list"),
        ([], "[tool.foldc]\nmax-jobs = -1", "must be a whole number"),
        ([], "[tool", "cannot read"),
    ],
)
def test_misuse(capsys, arguments, settings, message):
    save("p.fold", CLEAN)
    save("pyproject.toml", settings)
    assert main(["lint", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_an_error_in_a_library_is_reported_once(found):
    save("lib.fold", "map s { filter nothing(1) }")
    for name in "ab":
        save(f"{name}.fold", 'import s from "lib.fold"\nread lines("a") -> s -> print')
    assert found() == ["E001"]


def test_python_is_never_run(found):
    save("f.py", "open('ran', 'w')\ndef f(line: str) -> str: ...")
    save("p.fold", 'import f from "f.py"\nread lines("a") -> map { set line = f(line) } -> print')
    assert found("--max-jobs", "1") == []
    assert not Path("ran").exists()


def test_github_annotations_escape_their_fields(capsys):
    save("a,b.fold", "`50%` -> print")
    main(["lint", "--format", "github"])
    assert capsys.readouterr().out == (
        "::error file=a%2Cb.fold,line=1,endLine=1,col=1,endColumn=6,title=E001 compile-error::no dataset `50%25`\n"
    )


def test_sarif(capsys):
    save("my files/p.fold", UNTIDY)
    main(["lint", "--format", "sarif"])
    (run,) = json.loads(capsys.readouterr().out)["runs"]
    result = run["results"][0]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "U003"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20files/p.fold"},
        "region": {"startLine": 1, "startColumn": 7, "endLine": 1, "endColumn": 8},
    }
