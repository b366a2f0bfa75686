"""Reads and writes of tables, beside each kind's own library used by hand."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.tables import postgres
from benchmarks.tables.cases import Case
from benchmarks.tables.lake_writes import lake_writes
from benchmarks.tables.snapshots import snapshot_reads
from benchmarks.timing import print_heading, print_row

CASES: dict[str, Case] = {
    "delta-reads": partial(snapshot_reads, "delta"),
    "iceberg-reads": partial(snapshot_reads, "iceberg"),
    "delta-writes": partial(lake_writes, "delta"),
    "iceberg-writes": partial(lake_writes, "iceberg"),
    "postgres-load": postgres.load,
    "postgres-read": postgres.read,
    "postgres-merge": postgres.merge,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tables", description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rows", type=int, default=5_000_000, metavar="N", help="in a table (default: 5000000)")
    parser.add_argument("--runs", type=int, default=3, metavar="N")
    arguments = parser.parse_args()
    print_heading("case", "foldc", "memory", "by hand", "memory", "speed")
    for name in arguments.cases:
        with tempfile.TemporaryDirectory(prefix="foldc-bench-") as folder:
            for title, foldc, other in CASES[name](Path(folder), arguments.rows, arguments.runs):
                cells = (cell for each in (foldc, other) for cell in (f"{each.seconds:.2f} s", f"{each.megabytes} MB"))
                print_row(title, *cells, f"{other.seconds / foldc.seconds:.2f}x")


if __name__ == "__main__":
    main()
