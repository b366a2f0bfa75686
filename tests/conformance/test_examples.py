"""Every sample and case gives the same rows, or fails with the same message, on every target."""

import pyarrow.parquet
import pytest

from foldc.model.errors import JobError
from foldc.targets import TARGETS
from tests.spark.running import lighten
from tests.support import ALL_PASSES, EXAMPLES, FAILING_EXAMPLES, ROOT, run_pipeline, written_tables

# Spark takes a second or so for each job, so tests/spark runs a single plan as written.
RUNS = [(target, True) for target in TARGETS] + [("duckdb", False), ("hadoop", False)]


@pytest.fixture(params=RUNS, ids=lambda run: run[0] + ("" if run[1] else " as written"))
def run(request, tmp_path, monkeypatch):
    """Runs an example from its own folder. It writes under `tmp_path`."""
    target, folded = request.param
    if target == "spark":
        lighten(request.getfixturevalue("spark"))

    def run_example(example):
        monkeypatch.chdir(example)
        disabled = () if folded else ALL_PASSES
        run_pipeline(example / "pipeline.fold", {"out": tmp_path}, disabled=disabled, target=target)

    return run_example


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_rows(run, example, tmp_path):
    run(example)
    assert written_tables(tmp_path) == written_tables(example / "expected")


@pytest.mark.parametrize("example", FAILING_EXAMPLES, ids=lambda path: path.name)
def test_failure(run, example, tmp_path):
    with pytest.raises(JobError) as failure:
        run(example)
    assert f"{failure.value}\n".replace(f"{example}/", "") == (example / "error.txt").read_text("utf-8")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("phase", "type"),
    [
        ("map grow { set x = n + 1 }", "an int"),
        ("map grow { set x = n * 2 }", "an int"),
        ("map grow { set x = -2 - n }", "an int"),
        ("map grow { set x = abs(-n - 1) }", "an int"),
        ("map grow { set x = decimal(n, 38, 19) * decimal(n, 38, 0) }", "decimal"),
        ("window grow order by n { set x = running_sum(n) }", "an int"),
        ("reduce grow { x = sum(decimal(n, 38, 19)) }", "decimal"),
    ],
)
def test_an_overflow_that_the_engine_detects(run, phase, type, tmp_path, tmp_path_factory):
    example = tmp_path_factory.mktemp("example")
    (example / "in.csv").write_text("n\n" + f"{2**63 - 1}\n" * 2)
    chain = f'read csv("in.csv") {{ n: int }} -> {phase} -> write csv("{{out}}/r.csv")'
    (example / "pipeline.fold").write_text(f"param out: path\n{chain}")
    with pytest.raises(JobError, match=rf"^phase grow \(pipeline.fold:2\): overflow: .* does not fit .*{type}"):
        run(example)
    assert list(tmp_path.iterdir()) == []


LONG = "'{é}" * 200
CUT = f'"{LONG[:400]}..."'


@pytest.mark.parametrize(
    ("phase", "message"),
    [
        (
            'reduce odd by k, n, day = date("2026-01-05") { x = count() // (count() - 1) }',
            f"division by zero: 1 // 0, in the group with k = {CUT}, n = null, day = 2026-01-05",
        ),
        ("map odd { set x = round(coalesce(n, 9223372036854775807), -1) }", "overflow: 9223372036854775810 does not"),
        ("map odd { set x = int(k) }", f"{CUT} is not an int"),
        ("map odd { set x = int(upper(k)) }", f"{CUT.upper()} is not an int"),
        ("map odd { parse k with r'(?P<x>z)' }", f"the regex does not match {CUT}; write `else drop` or"),
    ],
    ids=["group", "rounding", "conversion in the scan", "conversion", "regex"],
)
def test_a_failure_shows_its_values_cut_short(run, phase, message, tmp_path_factory):
    example = tmp_path_factory.mktemp("example")
    (example / "in.csv").write_text(f"k,n\n{LONG},\n", encoding="utf-8")
    chain = f'read csv("in.csv") {{ k: text, n: int }} -> {phase} -> write csv("{{out}}/r.csv")'
    (example / "pipeline.fold").write_text(f"param out: path\n{chain}")
    with pytest.raises(JobError) as failure:
        run(example)
    assert str(failure.value).startswith(f"phase odd (pipeline.fold:2): {message}")


@pytest.mark.parametrize("run", [("spark", True), ("hadoop", True)], indirect=True, ids=lambda run: run[0])
def test_a_page_that_fails_its_checksum(run, tmp_path_factory):
    file = (example := tmp_path_factory.mktemp("example")) / "in.parquet"
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    pyarrow.parquet.write_table(pyarrow.table({"t": ["right"]}), file, write_page_checksum=True, **plain)
    file.write_bytes(file.read_bytes().replace(b"right", b"wrong"))
    chain = 'read parquet("in.parquet") { t: text } -> write csv("{out}/r.csv")'
    (example / "pipeline.fold").write_text(f"param out: path\n{chain}")
    with pytest.raises(JobError, match=r"in\.parquet, column t.*checksum"):
        run(example)


def test_no_example_is_left_out():
    pipelines = [*ROOT.glob("samples/*/pipeline.fold"), *ROOT.glob("tests/cases/*/pipeline.fold")]
    assert sorted(path.parent for path in pipelines) == sorted([*EXAMPLES, *FAILING_EXAMPLES])
