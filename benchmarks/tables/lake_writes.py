"""A plain write of a Delta or Iceberg table, and a merge into it of a fiftieth as many rows, from all over it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.tables.cases import COLUMNS, Result, compare, job, script, write_orders

# Gives the count and a hash of a table's rows.
DIGEST = """
import sys, duckdb, deltalake, pyiceberg.catalog
kind, table = sys.argv[1:]
if kind == "delta":
    rows = deltalake.DeltaTable(table).scan()
else:
    rows = pyiceberg.catalog.load_catalog().load_table(table).scan().to_arrow_batch_reader()
print(duckdb.sql("SELECT count(), sum(hash(id, customer, status, amount, changed)) FROM rows").fetchall())
"""


def lake_writes(kind: str, folder: Path, rows: int, runs: int) -> list[Result]:
    lake, written = folder / "lake", folder / "written"
    table = f"{lake}/orders" if kind == "delta" else "shop.orders"
    os.environ["PYICEBERG_CATALOG__DEFAULT__URI"] = f"sqlite:///{lake}/catalog.db"
    os.environ["PYICEBERG_CATALOG__DEFAULT__WAREHOUSE"] = f"file://{lake}"
    # A tenth of the changes are new rows.
    files = {
        "write": write_orders(folder / "all.parquet", rows),
        "merge": write_orders(folder / "changes.parquet", rows // 50, step=55),
    }

    def reset() -> None:
        shutil.rmtree(lake, ignore_errors=True)
        shutil.copytree(written, lake)

    def digest() -> bytes:
        return subprocess.check_output([sys.executable, "-c", DIGEST, kind, table])

    def measure(action: str, clause: str) -> Result:
        pipeline = f'read parquet("{files[action]}") {COLUMNS} -> write {kind}("{table}") {clause}'
        by_hand = script("lake_by_hand", kind, action, files[action], table)
        return compare(f"{kind} {action}", job(folder, action, pipeline), by_hand, runs, reset, digest)

    written.mkdir()
    writing = measure("write", "")
    # Both merge into the table that the library wrote.
    written.rmdir()
    lake.rename(written)
    return [writing, measure("merge", "merge on id")]
