"""Line numbers across blocks and threads, and files that are larger than a block."""

import random

from foldc.model.pushdown import Pushdown, ScanColumn, ScanConversion, ScanFailure
from foldc.model.types import FLOAT, INT, TEXT
from foldc.runtime.io.scan.text_input import Resources, TextInput
from tests.scan.fuzz import scanned

NUMBERED = {"line": TEXT, "n": INT}


def test_each_line_has_its_number_and_bad_ones_count(scans):
    rng = random.Random(0)
    lines = (b"\xff" * (n % 1000 == 0) + b"%d" % n + rng.choice([b"\n", b"\r\n", b"\r"]) for n in range(1, 30_001))
    file = scans.save(b"".join(lines))
    rows = scans.rows([file, file], scans.spec(NUMBERED, "lines", line_number="n", max_rejects=60), sets_aside=True)
    assert sorted(rows, key=lambda row: row[1]) == [(str(n), n) for n in range(1, 30_001) if n % 1000 for _ in "12"]
    rejects = (scans.folder / "bad.csv").read_text().splitlines()[1:]
    assert [int(row.split(",")[1]) for row in rejects] == [*range(1000, 30_001, 1000)] * 2


def test_a_line_that_is_left_to_the_exact_reader_has_its_number(scans):
    file = scans.save("".join(f"{n}.{'0' * 900 * (n % 500 == 0)}\n" for n in range(1, 5001)))
    conversion = ScanConversion(("line",), "x", FLOAT, None, ScanFailure("", " is bad"))
    pushdown = Pushdown((ScanColumn("n", ("n",)), ScanColumn("x", ("x",))), derived=(conversion,))
    spec = scans.spec(NUMBERED, "lines", line_number="n")
    rows = scanned(TextInput(spec, [file], None, Resources(2, str(scans.folder))), pushdown)
    assert scans.doubted
    assert sorted((row["n"], row["x"]) for row in rows) == [(n, n) for n in range(1, 5001)]


def test_the_scanner_reads_a_file_of_any_size_as_one_row(scans):
    texts = {f"{size}.txt": ("ab\r\n" * size)[:size] for size in (0, 1, 3, 4095, 4096, 4097, 8192, 50_000)}
    spec = scans.spec({"path": TEXT, "text": TEXT}, "files", source_path="path", from_folder=("path",))
    rows = scans.rows([scans.save(text, name) for name, text in texts.items()], spec)
    assert sorted(rows) == sorted(texts.items())
    assert not scans.doubted
