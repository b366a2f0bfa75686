"""The tutorial and the guides work as written, and the manual's links lead somewhere."""

import csv
import io
import os
import re
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import duckdb
import pytest

from foldc.tools.cli.main import COMMANDS
from tests.needs import need
from tests.support import ROOT, foldc, printed

SAVED = r"as `([^`]+)`:\n\n```\w*\n(.*?)```"


def page_text(name):
    return (ROOT / "docs" / name).read_text()


def is_as_shown(output, shown):
    """`...` stands for any text."""
    return re.fullmatch(".*".join(map(re.escape, shown.split("..."))), output, re.S) is not None


@pytest.mark.parametrize(
    "page", ["tutorial.md", "nightly.md", "change-feed.md", "data-tests.md", "from-mrjob.md", "from-sql.md", "diff.md"]
)
def test_following_a_page(page, tmp_path):
    """Files are saved and commands typed in the page's order. One that fails must be followed by `echo $?`."""
    need(modules=["deltalake"] * ("delta(" in page_text(page)))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    compared = 0
    for name, content, session in re.findall(rf"{SAVED}|```console\n(.*?)```", page_text(page), re.S):
        if name:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        for line, shown, status in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)(?:\$ echo \$\?\n(\d+)\n)?", session, re.M):
            done = subprocess.run(line, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == int(status or 0), f"{line}\n{done.stdout}{done.stderr}"
            # A page may leave out the summary, which goes to standard error.
            outputs = (done.stdout, done.stdout + done.stderr)
            assert not shown or any(is_as_shown(output, shown) for output in outputs), f"{line}\n{outputs[1]}"
            compared += bool(shown)
    assert compared >= 3


FROM_SQL = page_text("from-sql.md").partition("## Side by side")[2]


@pytest.mark.parametrize(("sql", "fold"), re.findall(r"```sql\n(.*?)```\n\n```fold\n(.*?)```", FROM_SQL, re.S), ids=len)
def test_a_pipeline_gives_the_rows_of_its_sql(sql, fold, tmp_path):
    files = dict(re.findall(SAVED, FROM_SQL, re.S))
    lines = printed(tmp_path, files["start.fold"] + fold, files)
    with chdir(tmp_path), duckdb.connect() as connection:
        for name in files.keys() - {"start.fold"}:
            connection.read_csv(name).create(Path(name).stem)
        connection.sql(sql).write_csv("sql.csv")
    assert len(lines) > 1
    assert list(csv.reader(lines)) == list(csv.reader(io.StringIO((tmp_path / "sql.csv").read_text())))


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall("^#+ (.*)", prose, re.M)}


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    links = [
        (page.parent / (file or page.name), at) for file, at in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose)
    ]
    assert [f"{file.name}#{at}" for file, at in links if not file.exists() or (at and at not in anchors(file))] == []


def test_the_example_in_the_readme():
    readme = (ROOT / "README.md").read_text()
    [(pipeline, command, shown)] = re.findall(r"```fold\n(.*?)```.*?\$ foldc (.*?)\n(.*?)```", readme, re.S)
    assert pipeline in (ROOT / command.split()[-1]).read_text()
    assert is_as_shown(foldc(*command.split(), cwd=ROOT, env=os.environ | {"COLUMNS": "120"}).stdout, shown)


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


def test_every_command_is_listed():
    assert set(re.findall(r"^\| `foldc (\w+)", page_text("commands.md"), re.M)) == set(COMMANDS)
