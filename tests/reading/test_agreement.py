"""Whatever DuckDB or the scanner is allowed to read, it reads as the exact reader does."""

import os
import random
import re
from collections import Counter

import pyarrow
import pytest

from foldc.model.specs import Input
from foldc.model.types import BOOL, DATE, FLOAT, INT, TIMESTAMP, decimal_type
from foldc.runtime.engines.duckdb import read_inputs, read_sifting, read_survey, reader
from foldc.runtime.engines.duckdb.read_files import TextShape
from foldc.runtime.engines.duckdb.read_values import checked_cast, checked_value, usual_time_format
from foldc.runtime.engines.duckdb.scanner import scan
from foldc.runtime.engines.duckdb.scanner.scan import Scan, ScannerShape
from foldc.runtime.formats.csv_layout import CsvLayout
from foldc.runtime.formats.json_rows import field_parser
from tests.reading.awkward import GOOD_FIELDS, ODD_FIELDS, duckdb_verdict, exact_verdict, mutated, random_input

SCALE = int(os.environ.get("FOLDC_READING_SCALE", "1"))


@pytest.mark.parametrize("first_seed", range(0, 300 * SCALE, 100))
@pytest.mark.parametrize(("shape", "fewest"), [(TextShape, 60), (ScannerShape, 25)], ids=["duckdb", "scanner"])
def test_awkward_files(db, tmp_path, monkeypatch, first_seed, shape, fewest):
    outcomes = Counter()
    monkeypatch.setattr(scan, "SCANNER_INPUT_BYTES", 0 if shape is ScannerShape else 2**30)
    monkeypatch.setattr(read_sifting, "SIFTED_BLOCK_LINES", 4)
    for seed in range(first_seed, first_seed + 100):
        rng, folder = random.Random(seed), tmp_path / str(seed)
        folder.mkdir()
        spec, paths = random_input(rng, folder)
        # Tiny sizes put buffer ends, and every way of reading a large file, into small files.
        monkeypatch.setattr(read_survey, "CSV_BUFFER_BYTES", 16 * rng.randint(45, 60))
        monkeypatch.setattr(read_survey, "SURVEY_BLOCK", rng.choice([16, 2**18]))
        monkeypatch.setattr(read_survey, "LARGEST_FOR_RE", rng.choice([0, 2**22]))
        monkeypatch.setattr(scan, "SCANNER_BLOCK", rng.choice([1, 7, 64, 500, 2**20]))
        small = rng.choice([0, 0, 2**20])
        monkeypatch.setattr(read_inputs, "SMALL_INPUT_BYTES", small)
        monkeypatch.setattr(reader, "SMALL_INPUT_BYTES", small)
        rejects = rng.choice([None, folder / "rejects"])
        expected = exact_verdict(spec, paths, rejects)
        verdict, shapes = duckdb_verdict(db, spec, paths, rejects, folder / "scratch", upfront=rng.random() < 0.2)
        assert verdict == expected, f"seed {seed}"
        outcomes["native" if shapes == {shape} else "refused" if verdict is None else "converted"] += 1
    assert outcomes["native"] > fewest
    assert outcomes["refused"] > 0


COLUMNS = [(type, {}, texts) for type, texts in GOOD_FIELDS.items() if type.kind != "text"] + [
    (INT, {"null": ("-999", "NA")}, ["-999", "NA", "5"]),
    (INT, {}, ["1200", "12e2", "1.5e4", "1234e5", "0xFFFFF", "99.9", "1_0", "10000000000000000e2", "15e-1"]),
    (FLOAT, {"decimal_mark": ","}, ["1,5", "-2,25e3", "7"]),
    (FLOAT, {"null": ("nan",)}, ["nan", "1.5", "infinity", "1e308", "4.9e-324"]),
    (decimal_type(38, 10), {"decimal_mark": ","}, ["1,5", "9" * 28 + ",0000000001"]),
    (decimal_type(2, 2), {}, ["0.50", ".99", "0.995"]),
    (decimal_type(3, 0), {}, ["999", "12.0", "-5"]),
    (INT, {}, ["12345678", "123456789", "-9223372036854775808", "9223372036854775807", "18446744073709551617"]),
    (FLOAT, {}, ["0.30000000000000004", "9007199254740993", "1.2345678901234567e-11", "0." + "0" * 30 + "1", "1e27"]),
    (TIMESTAMP, {}, ["2024-02-29 23:59:59", "1900-02-28T19:09:00", "0001-01-01 00:10:00+00:01", "2026/3/1 9:5 -02"]),
    (TIMESTAMP, {}, ["9999-12-31 23:50:59-00:01", "2000-02-29 00:00:00", "2026-11-30T20:00:00.123456789Z"]),
    (DATE, {"date_format": "%d/%m/%Y"}, ["01/03/2026", "31/1/0001"]),
    (DATE, {"date_format": "%m%d%Y"}, ["03012026", "1112026"]),
    (DATE, {"date_format": "%B %d, %y"}, ["March 1, 26", "MAY 31, 69"]),
    (DATE, {"date_format": "%Y%b%d %H:%M"}, ["2026Mar01 09:30"]),
    (TIMESTAMP, {"timestamp_format": "%d/%b/%Y:%H:%M:%S %z"}, ["10/Oct/2000:13:55:36 -0700", "1/jan/2000:1:5:3 +05"]),
    (TIMESTAMP, {"timestamp_format": "%Y-%m-%dT%H:%M:%S.%f%z"}, ["2026-03-01T09:30:00.25+01:30"]),
    (TIMESTAMP, {"timestamp_format": "%m/%d/%Y %I:%M %p"}, ["3/1/2026 12:05 AM", "03/01/2026 01:05 pm"]),
]


@pytest.mark.parametrize(("type", "options", "examples"), COLUMNS, ids=lambda part: str(part)[:40])
def test_each_value_that_sql_accepts(db, type, options, examples):
    rng = random.Random(str(type))
    spec = Input("data", "csv", "", (), **options)
    parse = field_parser(spec, type)
    texts = sorted({mutated(rng, rng.choice(examples)) for _ in range(2500 * SCALE)} | set(ODD_FIELDS))
    db.register("texts", pyarrow.table({"field": texts}))
    for usual in sorted({usual_time_format(type, text) for text in examples}):
        cast = checked_cast(spec, type, "field", "attempt", usual)
        value = checked_value(spec, cast, "field", "error('no')")
        nulls = cast._replace(branches=[(condition, "NULL") for condition, _ in cast.branches])
        accepted = db.execute(
            f"SELECT field, {value} FROM (SELECT field, {cast.attempt} AS attempt FROM texts) "
            f"WHERE {checked_value(spec, nulls, 'field', '1')} IS NULL"
        ).fetchall()
        assert len(accepted) > 5
        for text, scanned in accepted:
            try:
                exact = parse(text)
            except ValueError as error:
                exact = error
            assert repr(scanned) == repr(exact), repr(text)


@pytest.mark.parametrize(("type", "options", "examples"), COLUMNS, ids=lambda part: str(part)[:40])
def test_each_value_that_the_scanner_accepts(tmp_path, type, options, examples):
    rng = random.Random(str(type))
    spec = Input("data", "csv", "", (("value", type),), **options)
    parse, file, accepted = field_parser(spec, type), tmp_path / "value.csv", 0
    for text in sorted({mutated(rng, rng.choice(examples)) for _ in range(1500 * SCALE)} | set(ODD_FIELDS)):
        file.write_text(f"{text};1")
        try:
            scanned = pyarrow.table(Scan(spec, CsvLayout(";", 2, (0,)), [(file, 0)], 1))[0].to_pylist()[-1]
        except pyarrow.ArrowInvalid:
            continue
        accepted += 1
        exact = parse(text.split("\n")[-1])
        assert repr(bool(scanned) if type == BOOL and scanned is not None else scanned) == repr(exact), repr(text)
    assert accepted > 20 or re.search("%[yBI]", str(options))
