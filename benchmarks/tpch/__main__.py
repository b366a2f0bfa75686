"""Races each pipeline in queries/ against its SQL on DuckDB, as whole processes. Both must give the same rows."""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean

from benchmarks.direct_sql import direct_command, same_rows
from benchmarks.passes import against_each_pass_off
from benchmarks.timing import compiled, print_heading, print_row, timed

QUERIES = Path(__file__).parent / "queries"
# Its fixed fraction leaves it no rows at scale 10.
MAY_BE_EMPTY = ("q11",)


def race_query(query: str, data: Path, scratch: Path, runs: int) -> tuple[float, float]:
    """The best seconds of the pipeline and of the SQL."""
    settings = [f"--set=data={data}", f"--set=out={scratch}"]
    job = compiled(QUERIES / f"{query}.fold", scratch / "job.py", *settings)
    direct = direct_command(QUERIES / f"{query}.sql", data, scratch / "direct.csv")
    ours, theirs = zip(*((timed(job).seconds, timed(direct).seconds) for _ in range(runs)), strict=True)
    if not same_rows(scratch / "result.csv", scratch / "direct.csv", query in MAY_BE_EMPTY):
        raise SystemExit(f"{query}: the pipeline and the SQL gave different rows")
    return min(ours), min(theirs)


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tpch", description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=scratch / "data", help="generated if it is not there")
    parser.add_argument("--scale", default="1", help="of the data to generate")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", metavar="qNN")
    parser.add_argument("--passes", action="store_true", help="time each pass turned off, instead of the SQL")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    if not (data / "lineitem.parquet").exists():
        timed(["tpchgen-cli", "parquet", f"--scale-factor={arguments.scale}", f"--output-dir={data}"])
    queries = arguments.only or sorted(file.stem for file in QUERIES.glob("*.fold"))
    if arguments.passes:
        pipelines = {query: QUERIES / f"{query}.fold" for query in queries}
        against_each_pass_off(pipelines, data, scratch, arguments.runs, MAY_BE_EMPTY)
        return
    speeds = []
    print_heading("query", "foldc", "direct SQL", "vs direct")
    for query in queries:
        ours, theirs = race_query(query, data, scratch, arguments.runs)
        speeds.append(theirs / ours)
        print_row(query, f"{ours:.2f} s", f"{theirs:.2f} s", f"{speeds[-1]:.2f}x")
    print_row("geometric mean", "", "", f"{geometric_mean(speeds):.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="foldc-benchmark-") as folder:
        main(Path(folder))
