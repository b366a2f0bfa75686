"""Whatever the scanner vouches for, it reads as the exact reader does, however it is built."""

import os
import random
import subprocess
import sys

import pytest

from foldc.model.types import DATE, FLOAT, INT, TIMESTAMP, decimal_type
from foldc.runtime.io.formats.json_values import field_parser
from tests.needs import need
from tests.reading.awkward import GOOD_FIELDS, ODD_FIELDS, mutated
from tests.scan.fuzz import check_seeds
from tests.scan.installed import hide_installed_builds
from tests.support import ROOT

SCALE = int(os.environ.get("FOLDC_READING_SCALE", "1"))


def test_random_inputs_and_work():
    counts = check_seeds(0, 200 * SCALE)
    assert counts["failed"] > 10
    assert counts["doubted"] < counts["good"] / 20


def fuzz_with(compiler, first_seed, cache, **environment):
    environment = {**os.environ, "CC": compiler, "XDG_CACHE_HOME": str(cache), **environment}
    command = [sys.executable, "-m", "tests.scan.fuzz", str(first_seed), str(60 * SCALE)]
    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-5000:]


def test_without_the_x86_paths_and_without_warnings(tmp_path):
    need("cc")
    fuzz_with("cc -DPORTABLE -funsigned-char -Wall -Wno-missing-braces -Werror", 10**6, tmp_path)


def test_built_by_zig(tmp_path, monkeypatch):
    hide_installed_builds(monkeypatch, tmp_path)
    fuzz_with("", 2 * 10**6, tmp_path, PATH="")


@pytest.mark.skipif(sys.platform != "linux", reason="preloads GCC's sanitizers")
def test_under_the_address_and_undefined_behaviour_sanitizers(tmp_path):
    need("gcc")
    libraries = [
        subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    compiler = "gcc -g -fsanitize=address,undefined -fno-sanitize-recover=all"
    # Python's own allocator would hide the ends of buffers, and Python leaks by design.
    options = {"LD_PRELOAD": " ".join(libraries), "PYTHONMALLOC": "malloc", "ASAN_OPTIONS": "detect_leaks=0"}
    fuzz_with(compiler, 3 * 10**6, tmp_path, **options)


COLUMNS = [(type, {}, texts) for type, texts in GOOD_FIELDS.items() if type.kind != "text"] + [
    (INT, {"null": ("-999", "NA")}, ["-999", "NA", "5"]),
    (INT, {}, ["1200", "12e2", "1.5e4", "1234e5", "0xFFFFF", "99.9", "1_0", "10000000000000000e2", "15e-1"]),
    (FLOAT, {"decimal_mark": ","}, ["1,5", "-2,25e3", "7"]),
    (FLOAT, {"null": ("nan",)}, ["nan", "1.5", "infinity", "1e308", "4.9e-324"]),
    (decimal_type(38, 10), {"decimal_mark": ","}, ["1,5", "9" * 28 + ",0000000001"]),
    (FLOAT, {}, ["-0.0", "5.", ".5", "-1234.567", "12345678.12345678", "123456789012345678.9", "0.123456789012345678"]),
    (decimal_type(18, 4), {}, ["-0.5", "12.3456", "12345678901234.5678", "-1234567", "7.", "-.25"]),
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
    (TIMESTAMP, {"timestamp_format": "%a %b %d %H:%M:%S %z %Y"}, ["Sun Mar 01 10:00:00 +0100 2026"]),
    (DATE, {"date_format": "%A, %d %B %Y"}, ["Sunday, 1 March 2026", "WEDNESDAY, 4 March 2026"]),
    (TIMESTAMP, {}, ["2026-03-01 10:00:00 UTC", "2026-03-01T10:00:00.123 gmt", "1 Mar 2026 9:30 GMT"]),
    (INT, {"thousands": ","}, ["1,200", "-12,345,678", "1,000.00", "999", "4.000"]),
    (INT, {}, ["4.0", "1.000", "1000.000", "-0.000", "12.0000"]),
    (FLOAT, {"thousands": ".", "decimal_mark": ","}, ["1.200,5", "12.345.678", "1,5e3"]),
    (decimal_type(12, 2), {"thousands": " "}, ["1 200.50", "1\u202f200", "12 345 678.9"]),
    (decimal_type(8, 3), {}, ["1.5E+2", "15e-3", "0.00001e5", "100000e-1", "0e99", "1" + "0" * 25 + "e-22"]),
    (DATE, {}, ["1 March 2026", "31-december-1999", "9 May 2026", "30 Sep 2026"]),
    (TIMESTAMP, {}, ["1 March 2026 9:30", "2026-03-01t09:30:00z", "2026-03-01T09:30:00Z"]),
    (TIMESTAMP, {"timestamp_format": "epoch_seconds"}, ["1772357400", "1772357400.1234567", "253402300799", "0"]),
    (TIMESTAMP, {"timestamp_format": "epoch_millis"}, ["1772357400123", "1772357400123.0", "5.9999"]),
]


@pytest.mark.parametrize(("type", "options", "examples"), COLUMNS, ids=lambda part: str(part)[:40])
def test_each_value(scans, type, options, examples):
    rng = random.Random(str(type))
    texts = sorted({mutated(rng, rng.choice(examples)) for _ in range(1500 * SCALE)} | {*ODD_FIELDS, *examples})
    data = "".join(f'{number};"{text}"\n' for number, text in enumerate(texts))
    spec = scans.spec({"number": INT, "value": type}, header=False, separator=";", footer=0, **options)
    parse, expected = field_parser(spec.format, type), {}
    for number, text in enumerate(texts):
        try:
            expected[number] = repr(parse(text))
        except ValueError:
            continue
    rows = scans.rows(data, spec._replace(max_rejects=1.0), sets_aside=True)
    assert {number: repr(value) for number, value in rows} == expected
    assert len(scans.doubted) < len(expected) / 2
