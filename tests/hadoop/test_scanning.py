"""Blocks and splits give the rows, faults and line numbers of the exact reader."""

import random

import pytest

from foldc.model.specs import Input
from foldc.model.types import BOOL, DATE, FLOAT, INT, TEXT, TIMESTAMP, decimal_type
from foldc.runtime.engines.hadoop.inputs import file_batches
from foldc.runtime.engines.hadoop.splitting import LineCounter, as_line_file
from foldc.runtime.formats.rows import read_rows

# The first spelling of each is the usual one.
SPELLINGS = {
    TEXT: ["a", " ", "é", "\udce9", '"q"', '"a,b"', '"two\nlines"', 'x"y', '"open', "\x85", "\x0c"],
    INT: ["12", "-0", "007", "+1", " 1", "1_0", "1.5", "٣", "-", "9223372036854775807", "9223372036854775808"],
    FLOAT: ["1.5", "-0.0", "1e3", "1e999", "nan", "1_0", ".5", "1.", "9" * 400],
    decimal_type(4, 2): ["1.50", "-0.00", "-0.01", "01.50", "1.5", "1.505", "100.00", "1", "1e1"],
    BOOL: ["true", "N", "2"],
    DATE: ["2026-03-01", "2026-02-30", "0000-01-01", "20260301", "2026-W01-1", "1 Mar 2026"],
    TIMESTAMP: [
        *("2026-03-01 09:30:00", "2026-03-01T09:30:00.5", "2026-03-01 24:00:00", "2026-03-01 09:30:60"),
        *("2026-03-01 09:30:00+01:00", "2026-03-01"),
    ],
}


def random_file(pick):
    types = pick.choices(list(SPELLINGS), k=pick.randint(1, 3))
    separator, header, end = pick.choice(",,\t|"), pick.random() < 0.5, pick.choice(["\n", "\n", "\r\n", "\r"])
    lines = [separator.join(f"c{n}" for n in range(len(types)))] * header
    for _ in range(pick.randint(0, 6)):
        fields = [pick.choice([*SPELLINGS[t], "", "NA"]) if pick.random() < 0.15 else SPELLINGS[t][0] for t in types]
        odd = [fields[1:], [*fields, "1"], [""] * len(types), [" "] * len(types), []]
        lines.append(separator.join(pick.choice(odd) if pick.random() < 0.1 else fields))
    spec = Input(
        "in",
        pick.choice(["csv"] * 9 + ["lines"]),
        "",
        tuple((f"c{n}", type) for n, type in enumerate(types)),
        header,
        separator,
        pick.choice(['"', '"', ""]),
        pick.choice(["utf-8", "utf-8", "cp1252"]),
        pick.choice([(), (), ("NA", "12")]),
    )
    text = "\ufeff" * (spec.encoding == "utf-8" and pick.random() < 0.1) + end.join(lines) + pick.choice(["", end])
    return spec._replace(columns=(("line", TEXT),)) if spec.format == "lines" else spec, text


def test_blocks_are_read_as_the_exact_reader_reads_them(tmp_path):
    pick, file, rows, faults = random.Random(1), tmp_path / "in.csv", 0, 0
    for _ in range(3000):
        spec, text = random_file(pick)
        file.write_bytes(text.encode(errors="surrogateescape"))
        exact_faults, found_faults = [], []
        exact = list(read_rows(spec, [file], exact_faults.append))
        batches = file_batches(spec, str(file), range(len(spec.columns)), found_faults.append)
        assert repr([row for _, batch in batches for row in batch]) == repr(exact), (spec, text)
        assert found_faults == exact_faults, (spec, text)
        rows, faults = rows + len(exact), faults + len(exact_faults)
    assert rows > 5000 and faults > 500


@pytest.mark.parametrize(
    ("content", "encoding", "may_split"),
    [
        ('a,b\n"x,""y""",2\r\n3,""', "utf-8", True),
        ("a,b\né,2\n", "latin-1", True),
        ('a,b\n"x\ny",2\n', "utf-8", False),
        ('a,b\n"x\ry",2\n', "utf-8", False),
        ('a,b\n1"x,"y\nz"\n', "utf-8", False),
        ("a,b\n1,2\n", "utf-16", False),
    ],
)
def test_a_file_is_split_only_if_each_row_is_a_line(tmp_path, content, encoding, may_split):
    (tmp_path / "in.csv").write_bytes(content.encode(encoding))
    spec = Input("in", "csv", "", (("a", TEXT), ("b", TEXT)), encoding=encoding)
    assert (as_line_file(spec, str(tmp_path / "in.csv")) is not None) == may_split


def test_a_split_starts_after_the_line_that_holds_its_first_byte(tmp_path):
    lines = [b"ab\r\n", b"\r\n", b"c\r", b"\r", b"d\n", b"\n", b"e\n"]
    (tmp_path / "in").write_bytes(b"".join(lines))
    expected = [0, *[number for number, line in enumerate(lines, 1) for _ in line][1:]]
    in_turn = LineCounter(tmp_path / "in")
    assert [in_turn.lines_before(start) for start in range(len(expected))] == expected
    assert [LineCounter(tmp_path / "in").lines_before(start) for start in range(len(expected))] == expected
