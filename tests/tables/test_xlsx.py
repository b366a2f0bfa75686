"""Reading and writing workbooks. openpyxl stands for the programs that people make and open them with."""

import io
import zipfile
from contextlib import nullcontext
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pyarrow
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.worksheet.table import Table

import foldc
from foldc.model.errors import JobError
from foldc.runtime.io.tables.xlsx import sink
from tests.lake.conftest import s3_port, store  # noqa: F401
from tests.lake.stores import LocalPlace
from tests.needs import need
from tests.support import printed, run_pipeline

need(modules=["python_calamine"])

ONE_ROW = 'rows [{ id: 1, day: date("2026-03-01") }]'


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def cells_of(path):
    return {sheet.title: [list(row) for row in sheet.values] for sheet in openpyxl.load_workbook(path)}


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, changes):
    parts = parts_of(path)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (parts | changes(parts)).items():
            archive.writestr(name, content)


@pytest.fixture
def read(tmp_path):
    def lines(rows, columns, options=""):
        workbook(March=rows).save(tmp_path / "a.xlsx")
        return printed(tmp_path, f'read xlsx("a.xlsx"{options}) {{ {columns} }} -> print')[1:]

    return lines


@pytest.fixture
def run(tmp_path):
    return lambda text, **arguments: foldc.loads(text, path=tmp_path / "p.fold").run(**arguments)


@pytest.mark.parametrize(
    ("cell", "type", "expected"),
    [
        (7, "int", "7"),
        (" 7 ", "int", "7"),
        (2**53, "int", "9007199254740992"),
        (7, "text", "7"),
        ("007", "text", "007"),
        (1.5, "float", "1.5"),
        (1.1 * 3, "decimal(4, 2)", "3.30"),
        (1e-5, "decimal(9, 6)", "0.000010"),
        (True, "bool", "true"),
        (date(2026, 3, 1), "date", "2026-03-01"),
        (date(2026, 3, 1), "timestamp", "2026-03-01 00:00:00"),
        (datetime(2026, 3, 1, 9, 30, 1, 250000), "timestamp", "2026-03-01 09:30:01.250000"),
        (time(9, 30), "text", "09:30:00"),
        (timedelta(hours=30, minutes=5), "text", "30:05:00"),
        ("[1, 2]", "list<int>", '"[1,2]"'),
        (None, "int", ""),
    ],
)
def test_a_cell_is_read_as_its_declared_type(read, cell, type, expected):
    assert read([["k", "v"], [1, cell]], f"k: int, v: {type}") == [f"1,{expected}"]


@pytest.mark.parametrize(
    ("cell", "type", "reason"),
    [
        (1.5, "int", '"1.5" is not an int'),
        (1.255, "decimal(4, 2)", '"1.255"'),
        (2**60, "int", "lost its last digits"),
        (2**60, "text", "lost its last digits"),
        (46082, "date", '"46082" is not a date'),
        (date(2026, 3, 1), "int", '"2026-03-01" is not an int'),
        (datetime(2026, 3, 1, 9, 30), "date", "is not a date"),
        ("#DIV/0!", "text", r'holds the error #DIV/0!; to read that as null, add null = \["#DIV/0!"\]'),
        ("=1+1", "int", "formula has yet to be calculated"),
    ],
)
def test_a_bad_cell_is_named_even_if_nothing_uses_it(tmp_path, cell, type, reason):
    workbook(March=[[], [None, "k", "v"], [None, 1], [None, 2, cell]]).save(tmp_path / "a.xlsx")
    with pytest.raises(JobError, match=f"sheet March of .*a.xlsx, cell C4.*{reason}"):
        printed(tmp_path, f'read xlsx("a.xlsx") {{ k: int, v: {type} }} -> map {{ select k }} -> print')


def test_the_header_is_found_as_in_csv(read):
    rows = [["Sales, by item"], [], ["Net\nprice", " ITEM ", "other", "item"], [1.5, "a\nb", "#N/A", 1], [], [2, "c"]]
    assert read(rows, "`net price`: float, item: text, item_2: int, note: text = 'x'") == [
        '1.5,"a',
        'b",1,x',
        "2.0,c,,x",
    ]


def test_options_shape_the_rows_and_spell_text_cells(read):
    rows = [["n", "day"], ["pieces", ""], ["1,5", "01.03.2026"], [2.5, date(2026, 3, 2)], ["#N/A", "-"], ["end"]]
    options = ', skip = 1, footer = 1, decimal_mark = ",", date_format = "%d.%m.%Y", null = ["#N/A", "-"]'
    assert read(rows, "n: float, day: date", options) == ["1.5,2026-03-01", "2.5,2026-03-02", '"",']
    assert read([["a", 1, 2]], "name: text, _, n: int", ", header = false") == ["a,2"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["item", "n"], ["a", 4], ["b", 9], ["Total", 13]], "row 4: the last row holds the totals"),
        ([["a", 4], ["item", "n"]], "row 1: this row stands above the header"),
        ([["item", "m"]], "row 1: the header has no column n"),
        ([], "is empty"),
    ],
)
def test_a_doubtful_sheet_stops_the_run(read, rows, message):
    with pytest.raises(JobError, match=message):
        read(rows, "item: text, n: int")


def test_a_read_chooses_its_sheet(tmp_path):
    book = workbook(March=[["n"], [3]], April=[["n"], [4]])
    book.save(tmp_path / "a.xlsx")

    def rows(options):
        return printed(tmp_path, f'param m: text = "APRIL"\nread xlsx({options}) {{ n: int }} -> print')[1:]

    assert rows('"a.xlsx", sheet = m') == ["4"]
    assert rows('"a.xlsx", sheet = "May", missing = "empty"') == rows('"b.xlsx", missing = "empty"') == []
    for options, message in {
        '"a.xlsx"': 'has the sheets "March", "April"; choose one',
        '"a.xlsx", sheet = "May"': 'and no sheet "May"',
        '"b.xlsx"': "b.xlsx does not exist",
        '"p.fold"': "cannot read .*p.fold as a workbook",
    }.items():
        with pytest.raises(JobError, match=message):
            rows(options)
    book["April"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    assert rows('"a.xlsx"') == ["3"]


VALUES = {
    "text": ["=1+1", " a\r\n\x01<&>_x0041_ \U0001f600", "007", ""],
    "int": [1, -(10**15) + 1, 2**63 - 1, None],
    "float": [0.1 + 0.2, 1e300, float("-inf"), 5e-324],
    "decimal(30, 4)": [Decimal("1.1"), Decimal("12345678901234567890.1234"), Decimal("-0.0001"), Decimal(0)],
    "date": [date(2026, 3, 1), date(1900, 2, 28), date(1, 1, 1), date(9999, 12, 31)],
    "timestamp": [
        datetime(2026, 3, 1, 23, 59, 59, 999000),
        datetime(2026, 3, 1, 0, 0, 0, 1),
        datetime(1903, 1, 1, 12),
        datetime(9999, 12, 31, 23, 59, 59, 999000),
    ],
    "bool": [True, False, None, True],
    "list<int>": [[1, None], [], None, [2]],
}


@pytest.mark.parametrize("counts_from_1904", [False, True])
def test_every_value_comes_back(tmp_path, run, counts_from_1904):
    if counts_from_1904:
        book = workbook(other=[[1]])
        book.epoch = CALENDAR_MAC_1904
        book.save(tmp_path / "a.xlsx")
    given = pyarrow.table({f"c{index}": values for index, values in enumerate(VALUES.values())})
    columns = ", ".join(f"c{index}: {type}" for index, type in enumerate(VALUES))
    run(f'a = read parquet("a") {{ {columns} }}\na -> write xlsx("a.xlsx", sheet = "s")', inputs={"a": given})
    back = foldc.loads(f'a = read xlsx("a.xlsx", sheet = "s") {{ {columns} }}', path=tmp_path / "p.fold").rows("a")
    assert sorted(back.to_pylist(), key=str) == sorted(given.cast(back.schema).to_pylist(), key=str)
    first = openpyxl.load_workbook(tmp_path / "a.xlsx")["s"][2]
    assert "".join(cell.data_type for cell in first) == "snnnddbs"
    assert first[4].value == datetime(2026, 3, 1)


def test_two_outputs_write_two_sheets_and_a_rerun_adds_nothing(tmp_path, run):
    text = """
        n = rows [{ n: 1 }, { n: 2 }]
        n -> write xlsx("a.xlsx", sheet = "Up & <away>") order by n
        n -> write xlsx("a.xlsx", sheet = "Down") order by n desc
        n -> map { filter n > 2 } -> write xlsx("a.xlsx", sheet = "None")
    """
    run(text)
    first = parts_of(tmp_path / "a.xlsx")
    assert list(cells_of(tmp_path / "a.xlsx").items()) == [
        ("Up & <away>", [["n"], [1], [2]]),
        ("Down", [["n"], [2], [1]]),
        ("None", [["n"]]),
    ]
    run(text)
    assert list(map(len, parts_of(tmp_path / "a.xlsx").values())) == list(map(len, first.values()))


def test_other_sheets_keep_their_charts_and_values(tmp_path, run):
    book = workbook(Data=[["old"]], Summary=[[1], ["=SUM(Data!A:A)"]])
    chart = BarChart()
    chart.add_data(Reference(book["Summary"], 1, 1, 1, 2))
    book["Summary"].add_chart(chart)
    book.save(path := tmp_path / "a.xlsx")
    before = parts_of(path)
    with pytest.raises(JobError, match=r'foldc did not make it.*give its `write` replace = "all"$'):
        run(f'{ONE_ROW} -> write xlsx("a.xlsx", sheet = "data")')
    assert parts_of(path) == before
    run(f'{ONE_ROW} -> write xlsx("a.xlsx", sheet = "data", replace = "all")')
    after = parts_of(path)
    kept = ["xl/worksheets/sheet2.xml", "xl/drawings/drawing1.xml", "xl/charts/chart1.xml", "xl/theme/theme1.xml"]
    assert [after[name] for name in kept] == [before[name] for name in kept]
    assert cells_of(path) == {
        "Data": [["id", "day"], [1, datetime(2026, 3, 1)]],
        "Summary": [[1], ["=SUM(Data!A:A)"]],
    }
    assert openpyxl.load_workbook(path).calculation.fullCalcOnLoad


@pytest.mark.parametrize("is_used", [False, True])
def test_a_formula_keeps_its_value_unless_it_may_be_stale(tmp_path, run, is_used):
    formula = "='Q & A'!A2" if is_used else "=Other!A2"
    workbook(**{"Q & A": [], "Sum": [["n"], [formula]]}).save(path := tmp_path / "a.xlsx")
    part = "xl/worksheets/sheet2.xml"
    saved = parts_of(path)[part].replace(b'"A2"', b'"A2" s="0" t="str"').replace(b"<v />", b"<v>5</v>")
    rewrite(path, lambda _: {part: saved})
    run(f'{ONE_ROW} -> write xlsx("a.xlsx", sheet = "Q & A", replace = "all")')
    assert cells_of(path)["Sum"][1] == [formula]
    with pytest.raises(JobError, match="yet to be calculated") if is_used else nullcontext():
        assert printed(tmp_path, 'read xlsx("a.xlsx", sheet = "Sum") { n: int } -> print') == ["n", "5"]


def test_the_texts_of_a_replaced_sheet_leave_the_file(tmp_path, run):
    workbook(A=[[0]], B=[[1]]).save(path := tmp_path / "a.xlsx")
    texts = "<si><t>secret</t></si><si><r><t>st</t></r><r><t>ays</t></r></si>"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    link = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/sharedStrings"
    edits = {
        "xl/worksheets/sheet1.xml": ('t="n"', 't="s"'),
        "xl/worksheets/sheet2.xml": ('t="n"', 't="s"'),
        "[Content_Types].xml": ("</T", f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></T'),
        "xl/_rels/workbook.xml.rels": ("</R", f'<Relationship Id="s" Type="{link}" Target="sharedStrings.xml"/></R'),
    }
    shared = f'<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">{texts}</sst>'
    rewrite(path, lambda parts: {name: parts[name].decode().replace(*edit) for name, edit in edits.items()})
    rewrite(path, lambda _: {"xl/sharedStrings.xml": shared})
    assert cells_of(path) == {"A": [["secret"]], "B": [["stays"]]}
    run(f'{ONE_ROW} -> write xlsx("a.xlsx", sheet = "A", replace = "all")')
    assert cells_of(path)["B"] == [["stays"]]
    assert not any(b"secret" in content for content in parts_of(path).values())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'{ONE_ROW} -> write xlsx("a.xlsx", replace = "all")', 'has the sheets "A", "B"; say which'),
        (f'{ONE_ROW} -> write xlsx("a.xlsx", sheet = "B", replace = "all")', "holds a table"),
        (f'{ONE_ROW} -> write xlsx("a.xlsx", sheet = "a/b")', "a sheet's name has at most 31"),
        (f'{ONE_ROW} -> write xlsx("notes.xlsx", replace = "all")', "cannot read .*notes.xlsx as a workbook"),
        (f'r = {ONE_ROW}\nr -> write xlsx("b.xlsx")\nr -> write xlsx("b.xlsx", sheet = "C")', "give each its own"),
        (f'rows [{{ t: "{"x" * 32768}" }}] -> write xlsx("a.xlsx", sheet = "C")', "cell A2: its text has 32,768"),
        ('rows [{ n: 1 }, { n: 2 }, { n: 3 }] -> write xlsx("a.xlsx", sheet = "C")', "3 rows .* holds 2 below"),
        (f'{ONE_ROW} -> assert {{ id > 1 }} -> write xlsx("a.xlsx", sheet = "C")', "1 check of"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_refused_write_changes_nothing(tmp_path, run, monkeypatch, text, message):
    monkeypatch.setattr(sink, "MOST_ROWS", 3)
    book = workbook(A=[[1]], B=[["n"], [1]])
    book["B"].add_table(Table(displayName="numbers", ref="A1:A2"))
    book.save(tmp_path / "a.xlsx")
    (tmp_path / "notes.xlsx").write_text("no workbook")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(JobError, match=message):
        run(text)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


GROWING = """
    read xlsx("a.xlsx", missing = "empty") { id: int, day: date }
      -> map { set id = id + 1 }
      -> union first
      -> write xlsx("a.xlsx") order by id desc
"""


def test_a_checkpoint_follows_a_sheet_that_the_pipeline_writes(tmp_path, run):
    for count in (1, 2, 3):
        run(f"first = {ONE_ROW}\n{GROWING}", checkpoint=tmp_path / "kept")
        assert [row[0] for row in cells_of(tmp_path / "a.xlsx")["Sheet1"]] == ["id", *range(count, 0, -1)]


def test_rows_that_are_saved_during_a_run_are_not_lost(tmp_path, run, monkeypatch):
    workbook(Sheet1=[["id", "day"]]).save(path := tmp_path / "a.xlsx")
    validate = sink.SheetSink.validate
    saved = workbook(Sheet1=[["id", "day"], [7, None]])
    monkeypatch.setattr(sink.SheetSink, "validate", lambda self: saved.save(path) or validate(self))
    with pytest.raises(JobError, match=r"changed .* after this run had read it"):
        run(f"first = {ONE_ROW}\n{GROWING}".replace('"a.xlsx")', '"a.xlsx", replace = "all")'))
    assert cells_of(path)["Sheet1"][1] == [7, None]


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("is_local", [False, True])
def test_a_sheet_that_is_saved_just_before_the_commit_is_kept(request, tmp_path, run, monkeypatch, is_local, exists):
    place = LocalPlace(tmp_path) if is_local else request.getfixturevalue("store")
    text = f'{ONE_ROW} -> write xlsx("{place.path}/a.xlsx", sheet = "Mine")'
    if exists:
        run(text)
    workbook(Theirs=[["id"], [7]]).save(theirs := io.BytesIO())
    commit = sink.SheetSink.commit
    with monkeypatch.context() as patch, pytest.raises(JobError, match="another run or writer changed"):
        patch.setattr(sink.SheetSink, "commit", lambda self: [place.put("a.xlsx", theirs.getvalue()), commit(self)])
        run(text)
    run(text)
    assert list(cells_of(io.BytesIO(place.files()["a.xlsx"]))) == ["Theirs", "Mine"]


def test_a_workbook_on_a_store(store, run):  # noqa: F811
    text = f"first = {ONE_ROW}\n{GROWING}".replace("a.xlsx", f"{store.path}/a.xlsx")
    run(text)
    run(text)
    assert [row[0] for row in cells_of(io.BytesIO(store.files()["a.xlsx"]))["Sheet1"]] == ["id", 2, 1]


def test_spark_reads_and_writes_a_sheet(tmp_path, spark):
    (tmp_path / "p.fold").write_text(f"first = {ONE_ROW}\n{GROWING}")
    for _ in range(2):
        run_pipeline(tmp_path / "p.fold", target="spark")
    day = datetime(2026, 3, 1)
    assert cells_of(tmp_path / "a.xlsx") == {"Sheet1": [["id", "day"], [2, day], [1, day]]}
