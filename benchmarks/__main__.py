"""foldc's DuckDB programs beside hand-written peers, and beside themselves with passes turned off."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from benchmarks.data import generate
from benchmarks.passes import against_each_pass_off
from benchmarks.peers.polars_peer import TUNED
from benchmarks.timing import WORKLOADS, compiled, print_heading, print_row, race

PEERS = Path(__file__).parent / "peers"
NAMES = sorted(path.parent.name for path in WORKLOADS.glob("*/pipeline.fold"))


def foldc_job(workload: str, data: Path, scratch: Path, label: str, *options: str) -> list[str]:
    program = compiled(WORKLOADS / workload / "pipeline.fold", scratch / f"{label}_job.py", *options)
    return [*program, f"--set=data={data}", f"--set=out={scratch / 'out'}"]


def peers(workload: str, data: Path, out: Path) -> dict[str, list[str]]:
    styles = [("duckdb", file.stem) for file in sorted((WORKLOADS / workload).glob("*.sql"))]
    styles += [("polars", "direct"), *[("polars", "tuned")] * (workload in TUNED)]
    return {
        f"{engine} {style}": [sys.executable, str(PEERS / f"{engine}_peer.py"), workload, style, str(data), str(out)]
        for engine, style in styles
    }


def against_peers(workloads: list[str], data: Path, scratch: Path, runs: int) -> None:
    columns = ["foldc", "duckdb direct", "duckdb tuned", "polars direct", "polars tuned"]
    print_heading("workload", *columns, "vs direct", "vs best DuckDB", "vs best")
    ratios, unfolded = [], []
    for workload in workloads:
        report = scratch / "report.json"
        others = peers(workload, data, scratch / "out")
        folded = foldc_job(workload, data, scratch, "folded")
        commands = {
            "foldc": [*folded, f"--report={report}.folded"],
            "no-fold": [*foldc_job(workload, data, scratch, "unfolded", "--no-fold"), f"--report={report}.no-fold"],
        }
        seconds = {name: best.seconds for name, best in race(commands | others, scratch / "out", runs).items()}
        best = [min(seconds[name] for name in others if word in name) for word in ("direct", "duckdb", "")]
        ratios.append([each / seconds["foldc"] for each in best])
        times = (f"{seconds[name]:.2f} s" if name in seconds else "" for name in columns)
        print_row(workload, *times, *(f"{ratio:.2f}x" for ratio in ratios[-1]))
        jobs = [json.loads(Path(f"{report}.{kind}").read_text())["jobs"] for kind in ("no-fold", "folded")]
        megabytes = [sum(job["bytes_handed_over"] for job in each) / 1e6 for each in jobs]
        gain = f"{seconds['no-fold'] / seconds['foldc']:.1f}x"
        counts = f"{len(jobs[0])} → {len(jobs[1])}", f"{megabytes[0]:.1f} → {megabytes[1]:.1f} MB"
        unfolded.append((workload, *counts, f"{seconds['no-fold']:.2f} → {seconds['foldc']:.2f} s", gain))
    print_row(
        "geometric mean", *[""] * len(columns), *(f"{geometric_mean(each):.2f}x" for each in zip(*ratios, strict=True))
    )
    print_heading("workload", "jobs", "written between jobs", "--no-fold → folded", "gain")
    for row in unfolded:
        print_row(*row)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"default: {' '.join(NAMES)}")
    parser.add_argument("--data", type=Path, help="keep the inputs here, and use those that are there")
    parser.add_argument("--scale", type=float, default=1, help="1 is about 2.5 GB")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--passes", action="store_true", help="time each pass turned off, instead of the peers")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="foldc-benchmark-") as folder:
        data = (arguments.data or Path(folder, "data")).resolve()
        generate(data, arguments.scale)
        names = arguments.workloads or NAMES
        if arguments.passes:
            pipelines = {name: WORKLOADS / name / "pipeline.fold" for name in names}
            against_each_pass_off(pipelines, data, Path(folder), arguments.runs)
        else:
            against_peers(names, data, Path(folder), arguments.runs)


if __name__ == "__main__":
    main()
