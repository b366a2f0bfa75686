"""What depends on the runtime being copied into one file, tried through the command."""

import json
import os
import resource
import subprocess
import sys

import pytest

from tests.running.programs import files_in
from tests.running.test_udf import needs_two_cores
from tests.support import foldc


@pytest.mark.parametrize("options", [["--no-fold"], ["--no-fold", "--checkpoint", "saved"]])
def test_awkward_characters_in_every_folder_stay_text(tmp_path, options):
    folder = tmp_path / 'it\'s "a" [b]*? {i} {uuid} \\ \n %s n=9 é'
    scratch = tmp_path / "it's [a] *"
    folder.mkdir()
    scratch.mkdir()
    (folder / "in.csv").write_text("n,k\n1,a\n2,a\n")
    (folder / "p.fold").write_text(
        'param out: path\nread csv("in.csv") { n: int, k: text } -> reduce by k { n = sum(n) } -> map { set n = n + 1 }'
        ' -> write csv("{out}/sums") bin by k'
    )
    environment = {**os.environ, "TMPDIR": str(scratch)}
    for _ in range(2):
        run = foldc("run", "p.fold", "--set", "out={x}", *options, cwd=folder, env=environment)
        assert run.returncode == 0, run.stderr
        assert files_in(folder / "{x}")["sums/k=a/part-0.csv"] == b"k,n\na,4\n"
    assert ("skipped" in run.stderr) == ("--checkpoint" in options)
    assert not list(scratch.iterdir())


@needs_two_cores
def test_workers_start_from_the_emitted_program_and_logs_are_flushed(tmp_path):
    (tmp_path / "costly.py").write_text(f"""\
import os, time
log = open(f"{{__file__}}.{{os.getpid()}}.log", "w")
def in_worker(n: int) -> bool:
    print(n, file=log)
    if os.getppid() != {os.getpid()}:
        open(__file__ + ".spread", "w").close()
        return True
    started = time.thread_time()
    while time.thread_time() < started + 0.002 and not os.path.exists(__file__ + ".spread"):
        pass
    return False
""")
    (tmp_path / "n.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(20000)))
    (tmp_path / "p.fold").write_text(
        'import pure in_worker from "costly.py"\n'
        'read csv("n.csv") { n: int } -> reduce by spread = in_worker(n) {} -> print order by spread'
    )
    run = foldc("run", tmp_path / "p.fold")
    assert run.stdout == "spread\nfalse\ntrue\n", run.stderr
    assert sorted(int(n) for log in tmp_path.glob("*.log") for n in log.read_text().split()) == list(range(20000))


@pytest.mark.parametrize(("format", "memory"), [("csv", "75MB"), ("parquet", "75MB"), ("jsonl", "150MB")])
def test_many_columns_in_little_memory(tmp_path, format, memory):
    names = [f"c{number}" for number in range(500)]
    (tmp_path / "in.csv").write_text(",".join(names) + "\n" + (",".join(["{}"] * 500) + "\n") * 5000)
    columns = ", ".join(f"{name}: text" for name in names)
    (tmp_path / "p.fold").write_text(f'read csv("in.csv") {{ {columns} }} -> write {format}("out.{format}")')
    command = [sys.executable, "-m", "foldc", "run", "p.fold", "--memory", memory, "--threads", "8"]
    assert "wrote 5,000 rows" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    if format == "jsonl":
        assert json.loads((tmp_path / "out.jsonl").read_text().partition("\n")[0]) == dict.fromkeys(names, "{}")


def test_a_program_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "p.fold").write_text('read lines("p.fold") -> print')
    run = subprocess.run(
        [sys.executable, "-B", "-m", "foldc", "run", "p.fold"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1
    assert run.stderr.startswith(f"error: cannot write {tmp_path}/foldc-scratch-")
    assert run.stderr.endswith("(set TMPDIR to move it): File too large\n")


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_bins_of_ints_dates_and_bools(tmp_path, format):
    (tmp_path / "in.csv").write_text("n,day,ok,note\n-5,0001-01-02,true,a\n,,,b\n")
    source = 'read csv("in.csv") { n: int, day: date, ok: bool, note: text }'
    (tmp_path / "p.fold").write_text(f'{source} -> write {format}("out") bin by n, day, ok')
    subprocess.run([sys.executable, "-m", "foldc", "run", "p.fold"], cwd=tmp_path, check=True)
    null = "__HIVE_DEFAULT_PARTITION__"
    assert {str(part.parent.relative_to(tmp_path / "out")) for part in tmp_path.rglob("part-*")} == {
        "n=-5/day=0001-01-02/ok=true",
        f"n={null}/day={null}/ok={null}",
    }
