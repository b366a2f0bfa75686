"""Imports each query in a folder, and races its pipeline against the SQL on DuckDB, as whole processes."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import foldc
from benchmarks.direct_sql import direct_command, same_rows
from benchmarks.timing import print_heading, print_row, timed
from foldc.tools.importer.importing import import_sql
from foldc.tools.importer.tables.sources import Warehouse


class Race(NamedTuple):
    """The best seconds of each program."""

    job: float
    run: float
    direct: float
    has_same_rows: bool


def race_query(query: Path, data: Path, scratch: Path, runs: int) -> Race:
    pipeline, program = scratch / "query.fold", scratch / "job.py"
    pipeline.write_text(import_sql([query], Warehouse(data, {}), "duckdb", pipeline).text, "utf-8")
    foldc.load(pipeline).compile(output=program)
    commands = (
        [sys.executable, str(program)],
        [sys.executable, "-m", "foldc", "run", str(pipeline)],
        direct_command(query, data, scratch / "direct.csv"),
    )
    rounds = [[timed(command).seconds for command in commands] for _ in range(runs)]
    job, run, direct = map(min, zip(*rounds, strict=True))
    return Race(job, run, direct, same_rows(scratch / "out" / "result.csv", scratch / "direct.csv", may_be_empty=True))


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.imported", description=__doc__)
    parser.add_argument("queries", type=Path, help="a folder of .sql files, each one query in DuckDB's dialect")
    parser.add_argument("data", type=Path, help="a folder with a Parquet file for each table")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    arguments = parser.parse_args()
    queries = [file for file in sorted(arguments.queries.glob("*.sql")) if file.stem in (arguments.only or [file.stem])]
    if not queries:
        parser.error(f"no such queries in {arguments.queries}")
    job_speeds, run_speeds = [], []
    print_heading("query", "job", "foldc run", "direct SQL", "job vs direct", "run vs direct", "rows")
    for query in queries:
        race = race_query(query, arguments.data.resolve(), scratch, arguments.runs)
        job_speeds.append(race.direct / race.job)
        run_speeds.append(race.direct / race.run)
        times = (f"{seconds:.3f} s" for seconds in (race.job, race.run, race.direct))
        # SQL leaves the order of ties open, so a difference is for the reader to judge.
        rows = "same" if race.has_same_rows else "differ"
        print_row(query.stem, *times, f"{job_speeds[-1]:.2f}x", f"{run_speeds[-1]:.2f}x", rows)
    for title, summary in (("geometric mean", geometric_mean), ("worst", min)):
        print_row(title, "", "", "", f"{summary(job_speeds):.2f}x", f"{summary(run_speeds):.2f}x", "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="foldc-benchmark-") as folder:
        main(Path(folder))
