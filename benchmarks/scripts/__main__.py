"""Imports nightly.sql, and races its pipeline against the script in DuckDB."""

import argparse
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.timing import compiled, print_heading, print_row, race, timed

SCRIPT = Path(__file__).with_name("nightly.sql")
# The import reads every row to find the types, so it is given this many.
SAMPLE_ROWS = 10_000
TABLES = {
    "visits": """
        SELECT i AS id, TIMESTAMP '2026-03-01' + to_seconds((hash(i) % 2592000)::BIGINT) AS seen,
            hash(i, 1) % 400 AS shop, CASE WHEN hash(i, 2) % 50 > 0 THEN 'v' || hash(i, 3) % 900000 END AS visitor,
            ['web', 'Web ', 'app', 'APP', 'mail', 'test'][1 + (hash(i, 4) % 6)::INT] AS channel,
            '/items/' || hash(i, 5) % 20000 AS page, 'Browser/' || hash(i, 6) % 90 || ' (Linux)' AS agent,
            CASE WHEN hash(i, 7) % 10 = 0 THEN 404 ELSE 200 END AS status,
            CASE WHEN hash(i, 8) % 3 = 0 THEN hash(i, 9) % 20000 ELSE 0 END AS cents
        FROM range($rows) AS rows(i)""",
    "shops": "SELECT i AS shop, 'region ' || i % 12 AS region FROM range(400) AS rows(i)",
}


def generate(folder: Path, rows: int) -> None:
    for name, sql in TABLES.items():
        duckdb.sql(sql.replace("$rows", str(rows))).write_csv(str(folder / f"{name}.csv"))


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scripts", description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000, metavar="N", help="of visits (default: 5000000)")
    parser.add_argument("--runs", type=int, default=3, metavar="N")
    arguments = parser.parse_args()
    pipeline, out = scratch / "nightly.fold", scratch / "out"
    generate(scratch, SAMPLE_ROWS)
    timed([sys.executable, "-m", "foldc", "import", str(SCRIPT), "--data", str(scratch), "-o", str(pipeline)])
    generate(scratch, arguments.rows)
    commands = {
        "foldc": compiled(pipeline, scratch / "job.py"),
        "direct": [sys.executable, str(SCRIPT.with_name("direct.py")), str(SCRIPT), str(scratch), str(out)],
    }
    ours, theirs = race(commands, out, arguments.runs).values()
    print_heading("script", "foldc", "memory", "in DuckDB", "memory", "speed")
    cells = (cell for each in (ours, theirs) for cell in (f"{each.seconds:.2f} s", f"{each.megabytes} MB"))
    print_row(SCRIPT.name, *cells, f"{theirs.seconds / ours.seconds:.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="foldc-benchmark-") as folder:
        main(Path(folder))
