"""The commands on pipelines that have tables. Only a run writes one."""

from datetime import date

import openpyxl
import pyarrow
import pytest

from foldc.tools.cli.main import main
from tests.needs import need

need(modules=["python_calamine", "deltalake"])

PIPELINE = """\
param month: text = "March"

people = read delta("people") { id: int, name: text }
people -> write xlsx("report.xlsx", sheet = "{month}")
people -> write xlsx("report.xlsx", sheet = "All")
people -> write delta("people") merge on id delete when name == "Bo"
people -> write postgres("crm.contacts", connection = "NO_SUCH_VARIABLE", append = true)
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    import deltalake

    monkeypatch.chdir(tmp_path)
    deltalake.write_deltalake("people", pyarrow.table({"id": [1, 2], "name": ["Ann", "Bo"]}))
    (tmp_path / "p.fold").write_text(PIPELINE)

    def output(*arguments, status=0):
        found = main(list(arguments))
        text = "".join(capfd.readouterr())
        assert found == status, text
        return text

    return output


def test_looking_at_a_pipeline_writes_no_table(command, tmp_path):
    (tmp_path / "tests/case/expected").mkdir(parents=True)
    (tmp_path / "tests/case/expected/people.csv").write_text("id,_delete\n1,false\n2,true\n")
    before = set(tmp_path.rglob("*"))
    assert "1,Ann\n2,Bo\n" in command("run", "p.fold", "--show", "contacts")
    assert "1 passed" in command("test", "p.fold")
    command("verify", "p.fold")
    command("lint", "p.fold")
    command("fmt", "--check", "p.fold")
    explained = command("explain", "p.fold", "--analyze", "--format", "json")
    assert "write xlsx report.xlsx, sheet All" in explained and r"merge on id delete when name == \"Bo\"" in explained
    assert set(tmp_path.rglob("*")) == before


def test_lint_finds_two_writes_of_one_table(command, tmp_path):
    (tmp_path / "p.fold").write_text(PIPELINE.replace('"All"', '"march"'))
    assert "W006" in command("lint", "p.fold", status=1)


@pytest.mark.parametrize("data", ["people", 'delta("people", version = 0)'])
def test_init_declares_a_tables_columns(command, tmp_path, data):
    command("init", data)
    command("run", "people.fold")
    assert ") { id: int, name: text }" in (tmp_path / "people.fold").read_text()
    assert (tmp_path / "out/result.csv").read_text() == "id,name\n1,Ann\n2,Bo\n"


def test_init_finds_the_rows_of_a_sheet(command, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("{March}")
    rows = [["Sales; by item"], [], ["item", "day", "weight", "code"], ["a, b", date(2026, 3, 1), 1.234, "007"]]
    for row in [*rows, ["c", "#N/A", 2.125, "008"], ["Total", None, 3.359]]:
        sheet.append(row)
    book.save("sales.xlsx")
    assert "choose one" in command("init", "sales.xlsx", status=1)
    command("init", "sales.xlsx", "--sheet", "{March}")
    command("run", "March.fold")
    assert (tmp_path / "out/result.csv").read_text().splitlines() == [
        "item,day,weight,code",
        '"a, b",2026-03-01,1.2340,007',
        "c,,2.1250,008",
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["people", "--sheet", "a"], 2, "--sheet is not for people"),
        (['delta("people", versoin = 1)'], 2, "did you mean `version`"),
        (['delta("nobody")'], 1, "nobody does not exist"),
        (["people/*.parquet"], 1, 'read its current rows with delta("people")'),
    ],
)
def test_init_refuses(command, arguments, status, message):
    assert message in command("init", *arguments, status=status)


@pytest.mark.parametrize(
    "call",
    [
        'postgres("postgresql://ann:hu/sh@hush@127.0.0.1/shop")',
        'postgres("host=127.0.0.1 password=hush")',
        'postgres("t", connection = "postgresql://127.0.0.1/shop?password=hush")',
        """postgres("t", connection = "host=127.0.0.1 password='a hush'")""",
        'postgresql("postgresql://ann:hush@127.0.0.1/shop")',
        'iceberg("a.b", catalog = "sqlite://ann:hush@/a.db")',
        'delta("lake://ann:hush@127.0.0.1/t")',
    ],
)
def test_a_password_is_refused_and_not_shown(command, tmp_path, call):
    (tmp_path / "p.fold").write_text(f"read {call} {{ id: int }} -> print")
    for arguments in (["compile", "p.fold", "-o", "job.py"], ["lint", "p.fold"], ["init", call]):
        assert "hush" not in command(*arguments, status=1 + (arguments[0] == "init" and "sql(" not in call))
