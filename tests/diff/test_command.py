"""`foldc diff` on files and git revisions."""

import json
import shutil
import subprocess

import pytest

from foldc.tools.cli.main import main

FILES = {
    "lib/people.fold": 'people = read csv("people.csv") { id: int, name: text }\n',
    "jobs/udf.py": "def loud(s: str) -> str:\n    return s.upper()\n",
    "jobs/p.fold": 'import people from "../lib/people.fold"\nimport pure loud from "udf.py"\n'
    'people -> map { set name = loud(name) } -> write csv("out.csv")\n',
}


COMMIT = "-c user.name=a -c user.email=a@example.org -c commit.gpgsign=false commit -qm a"


def git(*commands):
    for command in commands:
        subprocess.run(["git", *command.split()], check=True)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    git("init -q -b main", "add .", COMMIT)
    monkeypatch.chdir(tmp_path / "jobs")
    return tmp_path


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("old", ["main", "main:p.fold"])
def test_a_new_column_in_a_library(repository, capsys, old):
    assert main(["diff", old, "p.fold"]) == 0
    assert "no result changes" in capsys.readouterr().out
    edit(repository / "lib/people.fold", "text }", "text, ssn: text }")
    assert main(["diff", old, "p.fold", "--fail-on=schema"]) == 1
    assert "+ NEW COLUMN ssn: text, from people.ssn (../lib/people.fold:1)\n" in capsys.readouterr().out


def test_python_comes_from_the_revision(repository, capsys):
    edit(repository / "jobs/udf.py", "upper", "lower")
    assert main(["diff", "main", "p.fold"]) == 1
    assert "! name is computed differently\n      changed udf.py:1  def loud\n" in capsys.readouterr().out
    assert main(["diff", "main", "p.fold", "--fail-on=schema", "--format=json"]) == 0
    assert json.loads(capsys.readouterr().out)["outputs"][0]["columns"][0]["status"] == "recomputed"


def test_a_new_file_with_a_new_param(repository, capsys):
    (repository / "jobs/new.fold").write_text("param n: int\nrows [{ a: n }] -> print")
    assert main(["diff", "main", "new.fold", "--fail-on=never"]) == 0
    assert "+ NEW output print" in capsys.readouterr().out
    assert main(["diff", "p.fold", "new.fold", "--set=n=1"]) == 1
    assert "- REMOVED output out.csv" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "message"), [("other", "`other` is no file, nor a git revision"), ("main:q.fold", "has no file q.fold")]
)
def test_misuse(repository, capsys, old, message):
    assert main(["diff", old, "p.fold"]) == 2
    assert message in capsys.readouterr().err


def test_an_error_names_the_revision(repository, capsys):
    edit(repository / "jobs/p.fold", "loud(name)", "loud(nam)")
    git("add .", COMMIT)
    edit(repository / "jobs/p.fold", "loud(nam)", "loud(name)")
    assert main(["diff", "main", "p.fold", "--fail-on=never"]) == 2
    assert capsys.readouterr().err.startswith("main:jobs/p.fold:3:")


def test_a_file_that_has_moved_reads_other_data(repository, capsys):
    git("mv p.fold renamed.fold")
    assert main(["diff", "main:p.fold", "renamed.fold"]) == 0
    (repository / "jobs/more").mkdir()
    git("mv renamed.fold udf.py more/")
    (repository / "jobs/lib").symlink_to("../lib")
    assert main(["diff", "main:p.fold", "more/renamed.fold"]) == 1
    assert "now renamed.fold:1  relative paths start from more/\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("file", "old", "new"), [("jobs/udf.py", "upper", "lower"), ("lib/people.fold", "int", "text")]
)
def test_an_absolute_link_leads_to_the_revision(repository, file, old, new):
    linked = repository / file
    linked.symlink_to(linked.rename(linked.with_stem("real")))
    git("add ..", COMMIT)
    assert main(["diff", "main", "p.fold"]) == 0
    edit(linked, old, new)
    assert main(["diff", "main", "p.fold"]) == 1


def test_a_link_to_a_folder_is_the_revision_s(repository):
    shutil.copytree(repository / "jobs", repository / "next")
    edit(repository / "next/udf.py", "upper", "lower")
    (repository / "live").symlink_to("jobs")
    git("add ..", COMMIT)
    (repository / "live").unlink()
    (repository / "live").symlink_to("next")
    assert main(["diff", "main", "../live/p.fold"]) == 1


@pytest.mark.parametrize("path", ["udf.py", "../lib/people.fold"])
def test_an_absolute_import_from_the_work_tree_is_refused(repository, capsys, path):
    edit(repository / "jobs/p.fold", path, str((repository / "jobs" / path).resolve()))
    git("add ..", COMMIT)
    assert main(["diff", "main", "p.fold"]) == 2
    assert "from the work tree; import it by a relative path" in capsys.readouterr().err


def test_a_module_outside_the_repository_is_the_same_in_both(repository, tmp_path_factory):
    outside = shutil.move(repository / "jobs/udf.py", tmp_path_factory.mktemp("outside"))
    edit(repository / "jobs/p.fold", "udf.py", outside)
    git("add ..", COMMIT)
    assert main(["diff", "main", "p.fold"]) == 0


def test_lineage(repository, capsys):
    assert main(["explain", "p.fold", "--lineage=name"]) == 0
    assert capsys.readouterr().out.startswith("out.name: text\nmade of people.name\n")
