"""Reruns of the events workload over 365 days, beside full runs of foldc and of direct DuckDB."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.data import EVENTS, MACROS
from benchmarks.timing import WORKLOADS, compiled, print_heading, print_row, rows_digest, timed

DAYS = 365


def write_days(folder: Path, rows_a_day: int) -> list[Path]:
    """Writes those that the folder lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{day:03}.jsonl.gz" for day in range(DAYS)]
    with duckdb.connect() as db:
        db.execute(MACROS)
        for day, file in enumerate(files):
            if not file.exists():
                query = EVENTS.replace("$day", str(day)).replace("$rows", str(rows_a_day))
                db.execute(f"COPY ({query}) TO ? (FORMAT json, COMPRESSION gzip)", [str(folder / "_partial")])
                (folder / "_partial").rename(file)
    return files


def measure(files: list[Path], scratch: Path, runs: int) -> dict[str, float]:
    """The best time of each kind of run. All that see the whole year must write the same rows."""
    events, out, kept = scratch / "events", scratch / "out", scratch / "kept"
    events.mkdir()
    for file in files:
        (events / file.name).symlink_to(file.resolve())
    last = events / files[-1].name
    full = [
        *compiled(WORKLOADS / "events/pipeline.fold", scratch / "job.py"),
        f"--set=data={scratch}",
        f"--set=out={out}",
    ]
    rerun = [*full, f"--checkpoint={kept}"]
    seconds: dict[str, float] = {}
    digests = set()

    def run(name: str, command: list[str]) -> None:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        seconds[name] = min(timed(command).seconds, seconds.get(name, float("inf")))
        if last.exists():
            digests.add(rows_digest(out))
        if len(digests) > 1:
            raise SystemExit(f"{name} wrote other rows than the runs before it")

    for _ in range(runs):
        shutil.rmtree(kept, ignore_errors=True)
        run("direct DuckDB", [sys.executable, "-m", "benchmarks.reruns.direct", str(scratch), str(out)])
        run("foldc", full)
        run("first run with a checkpoint", rerun)
        for _ in range(3):
            run("rerun, no change", rerun)
            last.unlink()
            run("rerun, one day removed", rerun)
            last.symlink_to(files[-1].resolve())
            run("rerun, one day added", rerun)
    print(f"the checkpoint holds {sum(file.stat().st_size for file in kept.glob('*/*')):,} bytes")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reruns", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="keep the input files here, and use them again")
    parser.add_argument("--rows", type=int, default=50_000, metavar="N", help="events a day (default: 50000)")
    parser.add_argument("--runs", type=int, default=3, metavar="N")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="foldc-bench-") as folder:
        files = write_days((arguments.data or Path(folder)) / f"year-{arguments.rows}", arguments.rows)
        print(f"{DAYS} days of {arguments.rows:,} events: {sum(file.stat().st_size for file in files):,} bytes of gzip")
        seconds = measure(files, Path(folder), arguments.runs)
    print_heading("run", "time", "vs foldc", "vs direct DuckDB")
    for name, time in seconds.items():
        print_row(name, f"{time:.2f} s", *(f"{seconds[other] / time:.2f}x" for other in ("foldc", "direct DuckDB")))


if __name__ == "__main__":
    main()
