"""Every row is checked whatever a statement does with the view, and without a second scan if that can be helped."""

import json

import duckdb
import pytest

from foldc.model.errors import JobError
from foldc.model.types import INT, TEXT
from foldc.runtime.engines.duckdb import read_inputs, read_survey, reader

COLUMNS = {"code": TEXT, "n": INT}
GOOD = "code,n\n" + "a,1\n" * 10_000


@pytest.fixture(autouse=True)
def every_file_counts_as_large(monkeypatch, db):
    monkeypatch.setattr(reader, "SMALL_INPUT_BYTES", 0)
    monkeypatch.setattr(read_inputs, "SMALL_INPUT_BYTES", 0)
    db.execute("CREATE OR REPLACE TEMP TABLE keys AS SELECT 'a' AS code")
    db.execute("CREATE OR REPLACE TEMP TABLE nothing AS SELECT 'a' AS code WHERE random() > 2")


WHOLE_SCANS = [
    "SELECT count(*) FROM data",
    "SELECT code FROM data WHERE code = 'a'",
    "SELECT code FROM data JOIN keys USING (code)",
    "SELECT code FROM keys LEFT JOIN data USING (code)",
    "SELECT code FROM data ORDER BY code LIMIT 1",
    "CREATE OR REPLACE TEMP TABLE result AS SELECT code, row_number() OVER (PARTITION BY code) FROM data",
    "WITH shared AS MATERIALIZED (FROM data) SELECT max(code) FROM shared UNION ALL SELECT min(code) FROM shared",
    "SELECT count(*) FROM (SELECT unnest([code, code]) FROM data OFFSET 0)",
]
PARTIAL_SCANS = [
    "SELECT 1",
    "SELECT code FROM data WHERE false",
    "SELECT code FROM data LIMIT 1",
    "SELECT code FROM data LIMIT 2048",
    "SELECT code FROM data JOIN nothing USING (code)",
    "SELECT code FROM data SEMI JOIN nothing USING (code)",
    "SELECT 1 FROM data, nothing",
    "SELECT EXISTS (FROM data)",
    "SELECT DISTINCT code FROM data LIMIT 1",
    "SELECT code FROM keys SEMI JOIN data USING (code)",
    "SELECT code FROM keys ANTI JOIN data USING (code)",
    "SELECT first(code), bool_or(code = 'a') FROM data",
    "WITH shared AS MATERIALIZED (FROM data) (FROM shared LIMIT 1) UNION ALL (FROM shared LIMIT 2)",
    "WITH shared AS MATERIALIZED (FROM data) SELECT 1 FROM shared JOIN nothing USING (code)",
]


@pytest.mark.parametrize("sql", WHOLE_SCANS + PARTIAL_SCANS)
@pytest.mark.parametrize("bad", [b"b,1.5", b"b,1,", b"\xff,1"])
def test_a_bad_last_row_fails_the_run(files, sql, bad):
    with pytest.raises(JobError, match="line 10002"):
        opened = files.open(GOOD.encode() + bad, COLUMNS)
        opened.execute(sql)
        opened.finish()


@pytest.mark.parametrize("sql", WHOLE_SCANS)
@pytest.mark.parametrize("text", [GOOD, GOOD + '"a",1\r\n'], ids=["plain", "quoted"])
def test_a_whole_scan_is_not_repeated(files, sql, text):
    opened = files.open(text, COLUMNS)
    opened.execute(sql)
    (files.folder / "in.csv").unlink()
    assert opened.finish() == {"data": 0}


@pytest.mark.parametrize(
    "join",
    [
        "data JOIN small",
        "small JOIN data",
        "data LEFT JOIN small",
        "small LEFT JOIN data",
        "(FROM data WHERE n > 0) JOIN small",
    ],
)
def test_a_join_is_built_on_the_smaller_input(files, db, join):
    opened = files.open([files.save(GOOD, "large.csv")], COLUMNS)
    small = files.spec({"code": TEXT})._replace(name="small")
    opened.open(small, [files.save("code\n" + "".join(f"a{'b' * n}\n" for n in range(50)), "small.csv")], None, False)
    sql = f"SELECT sum(n) FROM {join} USING (code)"
    [operator] = json.loads(db.execute(f"EXPLAIN (FORMAT json) {sql}").fetchall()[0][1])
    while operator["name"] != "HASH_JOIN":
        operator = operator["children"][0]
    assert "scan" in str(operator["children"][1]) and "f1" not in str(operator["children"][1])
    assert opened.execute(sql) == [(10_000,)]
    assert all(file.checked for each in opened.inputs for file in each.files)


def test_scratch_may_have_an_awkward_path(files, db, tmp_path):
    (scratch := tmp_path / "a\\b[1]").mkdir()
    opened = reader.Reader(db, scratch)
    opened.open(files.spec(COLUMNS), [files.save(GOOD, "c\\d.csv")], None, False)
    assert opened.execute("SELECT sum(n) FROM data") == [(10_000,)]


def test_an_unused_json_column_is_checked_in_the_one_scan(files):
    opened = files.open('{"n": 1}\n{"code": "a"}\n', COLUMNS, "jsonl")
    assert opened.execute("SELECT count(*) FROM data") == [(2,)]
    (files.folder / "in.csv").unlink()
    assert opened.finish() == {"data": 0}
    with pytest.raises(JobError, match="line 2, column n"):
        files.open('{"n": 1}\n{"n": 1.5}\n', COLUMNS, "jsonl").execute("SELECT count(*) FROM data")


@pytest.mark.parametrize("tail", [",\n", "b,x\n", "b,1,2\n", "b,\t1\n"])
def test_retries_are_announced_and_upfront_needs_none(files, tmp_path, tail):
    for upfront in (False, True):
        retries = []
        opened = files.open(GOOD + tail, COLUMNS, rejects=tmp_path / "bad.csv", upfront=upfront)
        total = opened.execute("SELECT sum(n) FROM data", lambda retries=retries: retries.append(1))
        assert total == [(10_000 + ("\t" in tail),)]
        assert bool(retries) != upfront


def test_a_few_bad_rows_leave_the_rest_to_duckdb(files, tmp_path):
    opened = files.open(GOOD + 'b,x\n"open,1\n"c\nd",5\nb\n', COLUMNS, rejects=tmp_path / "bad.csv")
    assert opened.execute("SELECT sum(n) FROM data") == [(10_005,)]
    assert opened.finish() == {"data": 3}
    assert not files.converted


def test_only_the_file_that_needs_it_is_converted(files):
    paths = [files.save(GOOD, "a.csv"), files.save("code,n\nb,\t1\n", "b.csv"), files.save(GOOD, "c.csv")]
    assert files.open(paths, COLUMNS).execute("SELECT sum(n) FROM data") == [(20_001,)]
    assert files.converted == ["b.csv"]


@pytest.mark.parametrize(
    ("sql", "kind"),
    [
        ("SELECT error('foldc: CSV ' || code) FROM data", duckdb.InvalidInputException),
        ("SELECT error('CSV ' || code) FROM data", duckdb.InvalidInputException),
        ("SELECT CAST(code AS INT) FROM data", duckdb.ConversionException),
        ("SELECT missing FROM data", duckdb.BinderException),
    ],
)
def test_other_errors_pass_through(files, sql, kind):
    with pytest.raises(kind):
        files.open(GOOD, COLUMNS).execute(sql)
    assert not files.converted


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_no_row_is_lost_or_repeated_at_a_buffer_end(files, monkeypatch, ending):
    monkeypatch.setattr(read_survey, "CSV_BUFFER_BYTES", 256)
    for padding in range(16):
        text = ending.join(["code,n", "x" * padding + ",1", *["abc,1"] * (40 if ending == "\n" else 34)])
        assert len(files.rows(text, COLUMNS)) == text.count(ending)
        assert not files.converted
        for ragged in ("x", "x" + ending, "x" + ending + "a,1" + ending):
            with pytest.raises(JobError, match="too few fields"):
                files.open(text + ending + ragged, COLUMNS).execute("SELECT count(*) FROM data")


def test_a_character_may_straddle_survey_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(read_survey, "SURVEY_BLOCK", 8)
    monkeypatch.setattr(read_survey, "SURVEY_STRETCH", 16)
    file = tmp_path / "bytes"
    for padding in range(20):
        for middle in ("😀é€".encode(), b"\x80", b"\xf0\x9f\x98", "😀".encode() + b"\x80"):
            for rest in (b"", b"b" * 9):
                file.write_bytes(b"a" * padding + middle + rest)
                assert read_survey.survey_bytes(file, 0, b"", 2).readable == (len(middle) == 9)
