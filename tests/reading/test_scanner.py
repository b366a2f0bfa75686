"""The scanner reads the usual files itself, hands on the others, and is never needed."""

import os
import random
import struct
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import product

import pyarrow
import pytest

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.model.types import BOOL, DATE, FLOAT, INT, TEXT, TIMESTAMP, decimal_type
from foldc.runtime.engines.duckdb.read_files import TextShape
from foldc.runtime.engines.duckdb.scanner import scan
from foldc.runtime.engines.duckdb.scanner.library import scanner_library
from foldc.runtime.engines.duckdb.scanner.scan import Scan, ScannerShape
from foldc.runtime.formats.csv_layout import CsvLayout


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(scan, "SCANNER_INPUT_BYTES", 0)
    monkeypatch.setattr(scan, "SCANNER_BLOCK", 4096)


@pytest.fixture
def compiler(monkeypatch, tmp_path):
    """Gives a function that sets CC. The cache starts empty."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    scanner_library.cache_clear()
    yield lambda command: monkeypatch.setenv("CC", command)
    scanner_library.cache_clear()


def shapes(files):
    return {type(file.shape) for file in files.reader.inputs[0].files}


def scanned(files, data, columns, format="csv", **options):
    rows = files.rows(data, columns, format, **options)
    assert shapes(files) == {ScannerShape}
    return rows


def numbered(count):
    return "n,name\n" + "".join(f"{number},row {number}\n" for number in range(count))


def test_every_scalar_type(files):
    columns = {"t": TEXT, "i": INT, "f": FLOAT, "d": decimal_type(5, 2), "b": BOOL, "day": DATE, "at": TIMESTAMP}
    data = "t,i,f,d,b,day,at\r\né,-7,1.5e3,-12.5,Yes,2024-02-29,2026-03-01T09:30:00.25+02:00\r\n\r\n,,,,,,\nx,,NA, ,,,"
    assert scanned(files, data, columns, null=("NA",)) == [
        ("é", -7, 1500.0, Decimal("-12.50"), True, date(2024, 2, 29), datetime(2026, 3, 1, 7, 30, 0, 250000)),
        ("x", None, None, None, None, None, None),
    ]


def test_quotes(files):
    data = 'a,b\n"",""\n"x,""y""",NA\n"NA","7"\n"""",\n'
    rows = [("", None), ('x,"y"', None), ("NA", 7), ('"', None)]
    assert scanned(files, data, {"a": TEXT, "b": INT}, null=("NA",)) == rows


def test_texts_of_each_length_are_equal_to_their_literals(files):
    texts = ["abcdefghijklmnopqrstuvwxyz"[:length] for length in range(27)]
    assert scanned(files, "\n".join(texts), {"line": TEXT}, "lines") == [(text,) for text in texts]
    for text in texts:
        assert files.reader.execute(f"SELECT count(*) FROM data WHERE line = '{text}'") == [(1,)]


def test_floats_are_rounded_as_python_does(files):
    rng = random.Random(0)
    texts = [repr(struct.unpack("d", rng.randbytes(8))[0]) for _ in range(5000)]
    texts += [f"{rng.randrange(10 ** rng.randint(1, 21))}e{rng.randint(-30, 30)}" for _ in range(30000)]
    # Halfway between two floats, and just beside that.
    halves = [Decimal(2 * rng.randrange(2**52, 2**53) + 1) / 2 ** rng.randint(0, 3) for _ in range(3000)]
    texts += [f"{half + Decimal(nudge)}" for half in halves for nudge in ("0", "0.001", "-0.001")]
    scanned(files, "\n".join(["x", *texts]), {"x": FLOAT})


def test_days_across_the_calendar(files):
    days = [date.min + timedelta(number) for number in range(0, 3652059, 97)] + [date.max]
    data = "".join(f"{day},{day} 23:59:59\n" for day in days)
    assert [row[0] for row in scanned(files, data, {"day": DATE, "at": TIMESTAMP}, header=False)] == days


def test_just_what_python_decodes_is_taken_for_utf8(tmp_path):
    file, spec = tmp_path / "line", Input("data", "lines", "", ())
    firsts = [0x80, 0xBF, 0xC1, 0xC2, 0xDF, 0xE0, 0xE1, 0xED, 0xEF, 0xF0, 0xF1, 0xF4, 0xF5, 0xFF]
    seconds = [b"", b"a", b"\x80", b"\x8f", b"\x90", b"\x9f", b"\xa0", b"\xbf", b"\xc2"]
    laters = [b"", b"\x80", b"\xc2"]
    for number, (first, *later) in enumerate(product(firsts, seconds, laters, laters)):
        data = b"x" * (number % 70) + bytes([first]) + b"".join(later)
        file.write_bytes(data)
        try:
            lines = pyarrow.table(Scan(spec, CsvLayout("", 1, (0,)), [(file, 0)], 1)).num_rows
        except pyarrow.ArrowInvalid:
            lines = 0
        assert lines == (data.decode(errors="ignore").encode() == data), data


@pytest.mark.parametrize("threads", [1, 4, 100])
def test_each_row_comes_once_and_in_order(files, threads):
    spec, file = files.spec({"n": INT}), files.save(numbered(100_000))
    scanner = Scan(spec, CsvLayout(",", 2, (0,)), [(file, 7), (file, file.stat().st_size), (file, 7)], threads)
    assert pyarrow.table(scanner)[0].to_pylist() == [*range(100_000)] * 2
    assert scanner.ended


def test_progress_is_that_of_an_open_stream(files):
    scanner = Scan(files.spec({"n": INT}), CsvLayout(",", 1, (0,)), [(files.save("1\n" * 8192), 0)], 2)
    with pyarrow.RecordBatchReader.from_stream(scanner) as stream:
        stream.read_next_batch()
        assert scanner.progress() == 0.25
    assert scanner.progress() is None


@pytest.mark.parametrize("length", [5000, 500_000, 600_000])
def test_long_lines(files, length):
    assert len(files.rows(f"a\n{'b' * length}\nc\n{'d' * length}", {"line": TEXT}, "lines")) == 4
    assert (shapes(files) == {ScannerShape}) == (length < 2**19)


def test_rows_inside_quotes_are_not_rows(files):
    inside = "1,x\n" * 5000
    assert files.rows(f'n,name\n0,"{inside}"\n', {"n": INT, "name": TEXT}) == [(0, inside)]
    assert shapes(files) == {TextShape}


@pytest.mark.parametrize("query", ["FROM data LIMIT 1", "SELECT name FROM data WHERE n < 5", "SELECT 1"])
def test_a_bad_last_row_fails_whatever_the_query_needs(files, query):
    reader = files.open(numbered(50_000) + "1.5,x\n", {"n": INT, "name": TEXT})
    with pytest.raises(JobError, match=r'line 50002, column n: "1\.5" is not an int'):
        reader.execute(query)
        reader.finish()


def test_an_input_can_be_scanned_twice_at_once(files):
    reader = files.open(numbered(20_000), {"n": INT, "name": TEXT})
    assert reader.execute("SELECT count(*) FROM data AS a JOIN data AS b USING (n, name)") == [(20_000,)]


def test_a_file_that_shrinks_is_not_read_past_its_end(files):
    reader = files.open(numbered(20_000), {"n": INT, "name": TEXT})
    files.save(numbered(10))
    assert reader.execute("SELECT count(*) FROM data") == [(10,)]


def test_a_file_that_is_replaced_is_read_whole_by_its_own_header(files):
    reader = files.open("a,b\n" + "1,2\n" * 5000, {"a": INT, "b": INT})
    files.save("b,a\n" + "4,3\n" * 6000, "new.csv").replace(files.folder / "in.csv")
    assert reader.execute("SELECT a, b, count(*) FROM data GROUP BY ALL") == [(3, 4, 6000)]


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads through /proc")
def test_no_thread_outlives_its_statement(files):
    reader = files.open(numbered(100_000), {"n": INT, "name": TEXT})
    before = len(os.listdir("/proc/self/task"))
    for _ in range(20):
        reader.execute("FROM data LIMIT 1")
    assert len(os.listdir("/proc/self/task")) <= before + 2


def test_it_builds_without_warnings_or_sse(files, compiler, tmp_path):
    compiler("cc -U__SSE2__ -funsigned-char -Wall -Werror")
    assert len(scanned(files, numbered(3000) + '1,"é,""è"', {"n": INT, "name": TEXT})) == 3001
    assert [path.suffix for path in (tmp_path / "cache" / "foldc").iterdir()] == [".so"]


@pytest.mark.parametrize("command", ["false", "no-such-compiler", "cc 'unclosed", "cc -E"])
def test_without_a_compiler_duckdb_reads(files, compiler, command):
    compiler(command)
    assert len(files.rows(numbered(10), {"n": INT})) == 10
    assert shapes(files) == {TextShape}


def test_what_a_failed_build_leaves_is_not_kept(compiler, tmp_path):
    compiler("""sh -c 'cc "$@"; exit 1' cc""")
    assert scanner_library() is None
    assert list((tmp_path / "cache" / "foldc").iterdir()) == []


def test_a_cache_that_others_can_write_is_not_used(compiler, tmp_path):
    (tmp_path / "cache" / "foldc").mkdir(parents=True)
    (tmp_path / "cache" / "foldc").chmod(0o777)
    assert scanner_library() is None


def test_a_standalone_job_builds_it_for_a_large_input(tmp_path):
    (tmp_path / "in.csv").write_text("n,name\n" + f"3,{'x' * 61}\n" * 2**19)
    pipeline = 'rows = read csv("in.csv") { n: int }\nrows -> reduce { total = sum(n) } -> write csv("out.csv")\n'
    (tmp_path / "total.fold").write_text(pipeline)
    subprocess.run([sys.executable, "-m", "foldc", "compile", "total.fold"], cwd=tmp_path, check=True)
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "total_job.py"], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "out.csv").read_text() == f"total\n{3 * 2**19}\n"
    assert len(list(tmp_path.glob("foldc/scanner-*.so"))) == 1
