"""Spark gives the rows, rejects and messages of the exact reader, and reads ordinary files without it."""

import gzip
import math
import os
import random
import re
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import NamedTuple

import pyarrow
import pyarrow.parquet
import pytest

from foldc.model.errors import JobError
from foldc.model.specs import Input, Pipeline
from foldc.model.types import BOOL, DATE, FLOAT, INT, TEXT, TIMESTAMP, decimal_type, list_type, record_type
from foldc.runtime.engines.spark.program import SparkJob, execute_on_spark
from foldc.runtime.engines.spark.read_java import csv_line_fields
from foldc.runtime.engines.spark.read_queries import USUAL_TIMES
from foldc.runtime.engines.spark.read_shapes import SAMPLED_LINES
from foldc.runtime.formats.csv_layout import CsvLayout
from foldc.runtime.formats.json_rows import field_parser
from foldc.runtime.formats.rejects import RejectsFile
from foldc.runtime.formats.rows import read_rows
from foldc.runtime.program.options import RunOptions
from foldc.targets.spark import conversions_of
from tests.reading.awkward import GOOD_FIELDS, ODD_FIELDS, comparable, mutated, random_input
from tests.spark.running import configured, printed_on_spark

SCALE = int(os.environ.get("FOLDC_READING_SCALE", "1"))
PAIR = (("name", TEXT), ("n", INT))
# Whatever follows these rows is not seen before the scan starts.
PLAIN_START = "name,n\n" + "a,1\n" * SAMPLED_LINES


class Reading(NamedTuple):
    # The rows and the rejects file, or the message of a failure.
    verdict: object
    read_exactly: list = ()
    was_surveyed: bool = False


def read_on_spark(spark, spec, folder):
    found = []

    def job(run):
        run.read(spec.name, conversions_of(spec))
        run.store("rows", f"SELECT * FROM `{spec.name}`")
        rows = [tuple(row.asDict(recursive=True).values()) for row in run.kept["rows"].rows.collect()]
        found.extend([rows, run.inputs[spec.name]])

    try:
        execute_on_spark(Pipeline("p.fold", ".", (), (spec,), ()), [SparkJob(job, "read")], RunOptions(folder), spark)
    except JobError as error:
        return Reading(str(error).replace("file://", ""))
    rows, opened = found
    rejects = (folder / spec.rejects).read_bytes().replace(b"file://", b"") if spec.rejects else None
    names = [os.path.basename(file) for file in opened.read_exactly]
    return Reading((comparable(rows), rejects), names, opened.is_surveyed)


def exact_verdict(spec, files, rejects):
    try:
        with RejectsFile(rejects) as collected:
            rows = comparable(read_rows(spec, files, collected.add if spec.rejects else None))
    except JobError as error:
        return str(error)
    return rows, rejects.read_bytes() if spec.rejects else None


def agreed(spark, folder, files, columns=PAIR, format="csv", as_uri=False, **options):
    """Reads the files both ways, which must agree."""
    (folder / "in").mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / "in" / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    spec = Input("data", format, f"file://{folder}/in/*" if as_uri else "in/*", columns, **options)
    reading = read_on_spark(spark, spec, folder)
    assert reading.verdict == exact_verdict(spec, sorted((folder / "in").iterdir()), folder / "exact.csv")
    return reading


@pytest.mark.parametrize("seed", range(12 * SCALE))
def test_awkward_files(quick, tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    spec, files = random_input(rng, tmp_path)
    spec = spec._replace(path="part *", rejects=rng.choice([None, "rejects.csv"]))
    monkeypatch.setattr("foldc.runtime.engines.spark.read_shapes.SAMPLED_LINES", rng.choice([0, SAMPLED_LINES]))
    with configured(quick, {"spark.sql.files.maxPartitionBytes": rng.choice(["1500", "128m"])}):
        assert read_on_spark(quick, spec, tmp_path).verdict == exact_verdict(spec, files, tmp_path / "exact.csv")


def test_an_ordinary_csv_file_is_read_once_and_by_spark_alone(spark, tmp_path):
    text = (
        "\ufeffSales report\r\n;;;;;;;\r\nname;N;price;ratio;ok;day;at;more\r\n"
        '"";+7;1,50;1e3;yes;2026-03-01;2026-03-01T09:30:00.5Z;x\r\n'
        ';NA; 2 ;-0,5;0;;2026-03-01;"a;""b"""\r\n;;;;;;;\r\n\r\n'
        '"NA";-9223372036854775808;;nan;;1000-01-01;1582-10-10 23:59:59;\n'
    )
    types = {"price": decimal_type(4, 2), "ratio": FLOAT, "ok": BOOL, "day": DATE, "at": TIMESTAMP}
    files = {"a.csv": text, "b [1]%20+é.csv.gz": gzip.compress(text.encode()), "_c.csv": text}
    reading = agreed(spark, tmp_path, files, (*PAIR, *types.items()), null=("NA",), decimal_mark=",", source="file")
    assert reading.verdict[0].total() == 9
    assert (reading.read_exactly, reading.was_surveyed) == ([], False)


def test_ordinary_json_lines_are_read_once_and_by_spark_alone(spark, tmp_path):
    text = (
        '{"name": "\\u00e9\\n\\ud83d\\ude00 $1", "n": "12", "more": [{"n": 1.5}, []]}\n\n'
        '{"n": null, "name": 1.10, "at": "1 Mar 2026"}\n{}\n {"name":"","N":true,"n":-0} \n{"name": "null"}'
    )
    reading = agreed(spark, tmp_path, {"a.jsonl": text}, (*PAIR, ("at", DATE)), "jsonl")
    assert reading.verdict[0].total() == 5
    assert (reading.read_exactly, reading.was_surveyed) == ([], False)


def test_the_usual_days_are_just_those_that_exist():
    def exists(text):
        with suppress(ValueError):
            return bool(date.fromisoformat(text))

    days = [f"{year}-02-29" for year in range(1000, 10_000)]
    days += [f"2026-{month:02}-{day:02}" for month in range(20) for day in range(40)]
    assert [day for day in days if re.fullmatch(USUAL_TIMES["date"], day)] == list(filter(exists, days))


def test_a_late_time_in_another_form_costs_a_survey_but_not_the_exact_reader(quick, tmp_path):
    text = "day\n" + "2026-03-01\n" * SAMPLED_LINES + "1 Mar 2026\n"
    reading = agreed(quick, tmp_path, {"a.csv": text}, (("day", DATE),))
    assert (reading.read_exactly, reading.was_surveyed) == ([], True)


@pytest.mark.parametrize(("separator", "quote"), [("§", "¦"), ("\\", "'"), ("\t", ""), ("€", "₭"), ("1", '"')])
def test_any_separator_and_quote(quick, tmp_path, separator, quote):
    text = 'name,n\n"a,""¨₮",NA\n,,,\n \n"NA","NA"\n¨,"-7"\n'.translate({ord(","): separator, ord('"'): quote})
    options = {"separator": separator, "quote": quote, "null": ("NA", '"};'), "rejects": "rejects.csv"}
    reading = agreed(quick, tmp_path, {"a.csv": text}, **options)
    assert reading.read_exactly == ([] if quote else ["a.csv"])


@pytest.mark.parametrize("type", [INT, DATE, TIMESTAMP], ids=str)
def test_each_value_that_the_line_function_reads(quick, type):
    rng = random.Random(0)
    examples = [*GOOD_FIELDS[type], "-" + "9" * 18, "2024-02-29", "1900-02-28 23:59:59.123456Z", "2000-12-31T19:00:09"]
    texts = {mutated(rng, rng.choice(examples)) for _ in range(20_000)} | set(ODD_FIELDS)
    spec = Input("data", "csv", "", (("value", type),))
    fields = csv_line_fields(quick, spec, CsvLayout(";", 1, (0,)))
    lines = quick.createDataFrame(pyarrow.table({"line": sorted(texts)}))
    values = lines.selectExpr("line", f"{fields.pieces} AS pieces").selectExpr("line", f"{fields.plain_values[0]} AS v")
    read = values.where("v IS NOT NULL").collect()
    assert len(read) > 50
    assert [tuple(row) for row in read] == [(line, field_parser(spec, type)(line)) for line, _ in read]


def test_only_files_in_doubt_go_to_the_exact_reader(quick, tmp_path):
    endings = {
        "break.csv": '"two\nx,3\nlines",2\n',
        "decimal.csv": "b,1.5\n",
        "fine.csv": "",
        "header again.csv": "name,n\n",
        "long.csv": "b,1,\n",
        "short.csv": "b\n",
        "stray.csv": 'b"c,1\n',
        "undecodable.csv": "\udce9,1\n",
        "with:colon.csv": "",
    }
    files = {name: (PLAIN_START + ending).encode(errors="surrogateescape") for name, ending in endings.items()}
    reading = agreed(quick, tmp_path, files, rejects="rejects.csv", source="file")
    assert reading.read_exactly == [name for name in endings if name != "fine.csv"]


def test_json_that_spark_would_accept_is_refused(quick, tmp_path):
    lines = ['{"n": 1, "n": 1}', '{"n": 1.0}', '{"name": [1]}', '{"n": 1} x', "{'n': 1}", '{"x": [1,]}', '{"n": 1,}']
    lines += ['{"name": "\\ud800"}', '{"n": 01}', '{"n": 1, "\\u006e": 2}']
    files = {f"{number}.jsonl": "{}\n" * SAMPLED_LINES + line for number, line in enumerate(lines)}
    reading = agreed(quick, tmp_path, files, format="jsonl", rejects="rejects.csv")
    assert reading.verdict[1].count(b"\n") == 1 + len(lines)


def test_a_row_like_the_header_is_a_row(quick, tmp_path):
    reading = agreed(quick, tmp_path, {"a.csv": "name\nx\nname\n"}, PAIR[:1])
    assert reading.verdict[0].total() == 2


def test_the_first_bad_file_is_named(quick, tmp_path):
    reading = agreed(quick, tmp_path, {"a.csv": PLAIN_START + "b,0x10\n", "b.csv": 'name,n\n"\n'})
    assert f"a.csv, line {SAMPLED_LINES + 2}, column n" in reading.verdict


def test_a_truncated_archive_fails(quick, tmp_path):
    whole = pyarrow.compress("".join(f"{n}\n" for n in range(100_000)).encode(), "zstd", asbytes=True)
    assert "cannot read" in agreed(quick, tmp_path, {"a.zst": whole[:-9]}, (("line", TEXT),), "lines").verdict


def test_the_exact_reader_gets_files_at_uris_through_spark(quick, tmp_path):
    text = PLAIN_START + '"two\r\nlines",2\rbad,x\n' + "é,3\n" * 600
    files = {"a.csv": text, "b.csv.gz": gzip.compress(text.encode())}
    with configured(quick, {"spark.sql.files.maxPartitionBytes": "1000"}):
        assert agreed(quick, tmp_path, files, as_uri=True, rejects="rejects.csv").read_exactly == list(files)


def test_other_encodings_at_uris(quick, tmp_path):
    files = {"a.csv": "name,n\nĊé,1".encode("utf-16")}
    assert agreed(quick, tmp_path, files, as_uri=True, encoding="utf-16").verdict[0].total() == 1


def parquet_bytes(**columns):
    stream = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table(columns), stream)
    return stream.getvalue().to_pybytes()


@pytest.mark.parametrize("as_uri", [False, True])
def test_parquet_is_widened_to_the_declared_types(quick, tmp_path, as_uri):
    def content(float_type):
        return parquet_bytes(
            N=pyarrow.array([255, None], pyarrow.uint8()),
            x=pyarrow.array([0.5, math.nan]).cast(float_type),
            price=[Decimal("1.5"), None],
            at=pyarrow.array([-1, 1999], pyarrow.timestamp("ns")),
            zoned=[datetime(1500, 1, 1, tzinfo=UTC), None],
            items=[[{"b": date(1, 1, 1), "A": 1, "c": ""}, None], None],
            nothing=[None, None],
        )

    item = record_type(("a", FLOAT), ("b", DATE))
    types = {"n": INT, "x": FLOAT, "price": decimal_type(9, 3), "at": TIMESTAMP, "zoned": TIMESTAMP}
    columns = (*types.items(), ("items", list_type(item)), ("nothing", TEXT))
    files = {"a.parquet": content("float32"), "half.parquet": content("float16")}
    reading = agreed(quick, tmp_path, files, columns, "parquet", as_uri, source="file")
    assert reading.read_exactly == ["half.parquet"]


def test_parquet_statistics_do_not_hide_nan(quick, tmp_path):
    text = 'read parquet("a.parquet") { x: float } -> map { filter x > 5 } -> print'
    assert printed_on_spark(quick, tmp_path, text, {"a.parquet": parquet_bytes(x=[math.nan, -1.5])}) == ["x", "nan"]


@pytest.mark.parametrize(
    "rest",
    [
        "map { select name } -> print",
        "map { filter false } -> print",
        "map { set one = 1; select one } -> print order by one limit 1",
        "map { filter exists nothing on name } -> print",
    ],
)
def test_rows_and_columns_that_spark_could_skip_are_checked(spark, tmp_path, rest):
    text = 'nothing = read csv("none.csv") { name: text }\n' * ("nothing" in rest)
    text += f'read csv("a.csv") {{ name: text, n: int }} -> {rest}'
    with pytest.raises(JobError, match=f"a.csv, line {SAMPLED_LINES + 2}, column n"):
        printed_on_spark(spark, tmp_path, text, {"a.csv": PLAIN_START + "b,1.5\n", "none.csv": "name\n"})
