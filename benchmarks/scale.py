"""`python -m benchmarks.scale [DATA]`: inputs far beyond the memory limit, and very long pipelines."""

import sys
import tempfile
from pathlib import Path

from benchmarks.data import generate
from benchmarks.timing import WORKLOADS, Timing, compiled, print_heading, print_row, timed

FOLDC = [sys.executable, "-m", "foldc"]
INPUTS = {
    "telecom": ("services.csv", "ems.csv"),
    "sessions": ("clicks.csv",),
    "archive": ("clicks.csv.gz",),
    "events": ("events",),
}
LONG_PIPELINES = {
    "maps that use the last column twice": ["map { set x = (x + x + 1) % 1000003 }"],
    "maps and reduces in turn": ["map { set k = (k + x) % 97; filter x >= 0 }", "reduce by k { x = max(x) }"],
}


def best_of(runs: int, command: list[str]) -> Timing:
    return min(timed(command) for _ in range(runs))


def link_ten_times(small: Path, large: Path) -> None:
    """A folder of the same name stands for the file, or for the folder of files."""
    large.mkdir(parents=True, exist_ok=True)
    for file in small.iterdir() if small.is_dir() else [small]:
        for link in (large / f"{number}-{file.name}" for number in range(10)):
            if not link.exists():
                link.hardlink_to(file)


def large_inputs(data: Path, scratch: Path) -> None:
    print_heading("with --memory 500MB", "once", "ten times", "ratio", "peak resident for ten")
    for workload, files in INPUTS.items():
        program = compiled(WORKLOADS / workload / "pipeline.fold", scratch / "large_job.py")
        generate(data, 1, files)
        for name in files:
            link_ten_times(data / name, data / "_ten" / name)
        timings = [
            best_of(2, [*program, f"--set=data={folder}", f"--set=out={scratch / 'out'}", "--memory=500MB"])
            for folder in (data, data / "_ten")
        ]
        small, large = timings
        ratio = f"{large.seconds / small.seconds:.1f}x"
        print_row(workload, f"{small.seconds:.2f} s", f"{large.seconds:.1f} s", ratio, f"{large.megabytes} MB")


def compiler(scratch: Path) -> None:
    telecom = Path(__file__).parent.parent / "samples/telecom/pipeline.fold"
    print_heading("command", "time")
    print_row("`foldc explain`, telecom sample", f"{best_of(5, [*FOLDC, 'explain', str(telecom)]).seconds:.2f} s")
    (scratch / "many").mkdir()
    for number in range(200):
        (scratch / f"many/{number}.fold").write_bytes(telecom.read_bytes())
    print_row("`foldc lint`, 200 copies of it", f"{best_of(3, [*FOLDC, 'lint', str(scratch / 'many')]).seconds:.2f} s")
    (scratch / "in.csv").write_text("k,x\n3,5\n")
    for title, phases in LONG_PIPELINES.items():
        chain = " -> ".join(['read csv("in.csv") { k: int, x: int }', *phases * (1000 // len(phases)), "print"])
        (scratch / "long.fold").write_text(chain)
        compiling = best_of(2, [*FOLDC, "compile", str(scratch / "long.fold")])
        running = timed([sys.executable, str(scratch / "long_job.py")])
        print_row(f"1,000 {title}: compile, run", f"{compiling.seconds:.1f} s, {running.seconds:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="foldc-benchmark-") as folder:
        compiler(Path(folder))
        large_inputs(Path(sys.argv[1]).resolve() if sys.argv[1:] else Path(folder), Path(folder))
