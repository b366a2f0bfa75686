"""`write lines`, line numbers and `read files` give the same on every target."""

import gzip

import pytest

from foldc.model.errors import JobError
from tests.conformance.test_examples import run  # noqa: F401

AWKWARD = ['a,"b"', "", " \ttabs\t ", "\\N", "#é😀", "nul\0", '""', "\\", ""]


@pytest.fixture
def written(run, tmp_path, tmp_path_factory):  # noqa: F811
    """A function from a pipeline and its inputs to the bytes of its outputs' files."""

    def outputs(text, files):
        example = tmp_path_factory.mktemp("example")
        for name, content in {"pipeline.fold": f"param out: path\n{text}".encode(), **files}.items():
            (example / name).parent.mkdir(parents=True, exist_ok=True)
            (example / name).write_bytes(content)
        run(example)
        parts = sorted(path for path in tmp_path.rglob("*.*") if path.is_file())
        return {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in parts}

    return outputs


def joined(lines, ending="\n"):
    return "".join(line + ending for line in lines).encode()


def test_lines_are_written_as_they_were_read(written):
    lines = [f"{text}{number if number % 2 else ''}" for number in range(40) for text in AWKWARD]
    outputs = written(
        """
        logs = read lines("in", line_number = "n", source = "file")
        logs -> write lines("{out}/all.txt") order by file, n
        logs -> write lines("{out}/last.log.gz") order by file desc, n desc limit 3
        logs -> write lines("{out}/bins") bin by file order by n
        logs -> map { select line } -> write lines("{out}/sorted.txt") order by line
        logs -> map { select line } -> write lines("{out}/parts")
        logs -> map { filter n < 0; select line } -> write lines("{out}/none.txt")
        """,
        {"in/a.log": joined(lines, "\r\n"), "in/b.log.gz": gzip.compress(joined(AWKWARD))},
    )

    def under(folder):
        return b"".join(content for name, content in outputs.items() if name.startswith(folder))

    assert outputs["all.txt"] == joined(lines + AWKWARD)
    assert gzip.decompress(outputs["last.log.gz"]) == joined(AWKWARD[:-4:-1])
    assert (under("bins/file=a.log/"), under("bins/file=b.log.gz/")) == (joined(lines), joined(AWKWARD))
    assert outputs["sorted.txt"] == joined(sorted(lines + AWKWARD))
    assert sorted(under("parts/part-").splitlines()) == outputs["sorted.txt"].splitlines()
    assert outputs["none.txt"] == b""


def test_a_column_may_order_lines_from_inside_an_expression(written):
    outputs = written(
        """
        logs = read lines("in.log", line_number = "n")
        logs -> write lines("{out}/reversed.txt") order by -n
        logs -> write lines("{out}/short.txt") order by length(line), -n limit 2
        logs -> write lines("{out}/page1.txt") order by n // 10 limit 2
        logs -> write lines("{out}/page2.txt") order by n // 10 limit 2 offset 2
        """,
        {"in.log": joined(["d", "cc", "b", "a"])},
    )
    assert outputs["reversed.txt"] == joined(["a", "b", "cc", "d"])
    assert outputs["short.txt"] == outputs["page1.txt"] == joined(["a", "b"])
    assert outputs["page2.txt"] == joined(["cc", "d"])


@pytest.mark.parametrize(
    ("value", "problem"), [("null", "a null"), ('"a\\nb"', "a text with"), ('"\\r"', "a text with")]
)
def test_what_is_not_one_line_fails_the_run(written, tmp_path, value, problem):
    with pytest.raises(JobError, match=rf"^phase lines of r \(pipeline.fold:2\): {problem} "):
        written(
            'read jsonl("in.jsonl") { t: text } -> write lines("{out}/r.txt")',
            {"in.jsonl": joined(['{"t": "fine"}', f'{{"t": {value}}}'])},
        )
    assert list(tmp_path.iterdir()) == []


def test_each_file_is_a_row(written):
    outputs = written(
        """
        read files("in") { k: int from folder }
          -> map { filter not ends_with(path, ".bin") }
          -> write jsonl("{out}/r.jsonl") order by path
        """,
        {
            "in/k=1/a.md": "\ufeffone\r\ntwo é\n\n".encode(),
            "in/k=1/empty": b"",
            "in/k=1/unread.bin": b"\xff",
            "in/k=2/b.txt.gz": gzip.compress(b"x" * 1000),
        },
    )
    assert outputs["r.jsonl"].decode().splitlines() == [
        r'{"path":"k=1/a.md","text":"one\r\ntwo é\n\n","k":1}',
        '{"path":"k=1/empty","text":"","k":1}',
        f'{{"path":"k=2/b.txt.gz","text":"{"x" * 1000}","k":2}}',
    ]


def test_a_file_that_is_not_text_is_named_with_the_line(written):
    with pytest.raises(JobError, match=r"a\.txt.*3.*byte 0xe9 is not valid utf-8"):
        written('read files("a.txt") -> write csv("{out}/r.csv")', {"a.txt": b"a\r\nb\ncaf\xe9\n"})
