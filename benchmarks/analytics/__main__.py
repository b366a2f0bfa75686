"""Races each pipeline in workloads/ against its SQL on DuckDB, and the telecom workload with and without checks."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.analytics.data import generate
from benchmarks.analytics.direct import WORKLOADS
from benchmarks.timing import WORKLOADS as PLAIN_WORKLOADS
from benchmarks.timing import compiled, print_heading, print_row, race

CHECKS = '  -> assert sound { bytes >= 0; device is not null; type != "" }\n'


def race_checks(data: Path, scratch: Path, runs: int) -> None:
    plain, checked = scratch / "plain.fold", scratch / "checked.fold"
    shutil.copy(PLAIN_WORKLOADS / "telecom" / "pipeline.fold", plain)
    checked.write_text(plain.read_text("utf-8").replace("  -> map", CHECKS + "  -> map", 1), "utf-8")
    settings = [f"--set=data={data}", f"--set=out={scratch / 'out'}"]
    jobs = {file.stem: compiled(file, file.with_suffix(".py"), *settings) for file in (plain, checked)}
    without, with_checks = (timing.seconds for timing in race(jobs, scratch / "out", runs).values())
    print_heading("workload", "with three checks", "without", "added")
    print_row("telecom", f"{with_checks:.2f} s", f"{without:.2f} s", f"{with_checks / without - 1:.0%}")


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.analytics", description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=scratch / "data", help="generated if it is not there")
    parser.add_argument("--rows", type=int, default=5_000_000, help="of the trades and the quotes to generate")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="*", metavar="WORKLOAD")
    parser.add_argument(
        "--telecom", type=Path, metavar="DIR", help="the data of `python -m benchmarks`, for the checks"
    )
    arguments = parser.parse_args()
    data, out = arguments.data.resolve(), scratch / "out"
    if not (data / "trades.parquet").exists():
        generate(data, arguments.rows)
    print_heading("workload", "foldc", "direct DuckDB", "vs direct")
    for name in sorted(file.stem for file in WORKLOADS.glob("*.sql")) if arguments.only is None else arguments.only:
        job = compiled(WORKLOADS / f"{name}.fold", scratch / "job.py", f"--set=data={data}", f"--set=out={out}")
        direct = [sys.executable, str(WORKLOADS.parent / "direct.py"), name, str(data), str(out)]
        ours, theirs = (
            timing.seconds for timing in race({"foldc": job, "direct": direct}, out, arguments.runs).values()
        )
        print_row(name, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.2f}x")
    if arguments.telecom:
        race_checks(arguments.telecom.resolve(), scratch, arguments.runs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="foldc-benchmark-") as folder:
        main(Path(folder))
