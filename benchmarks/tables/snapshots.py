"""Reads of a Delta or Iceberg table, beside the same pipeline on its Parquet files."""

import os
import shutil
import sys
from pathlib import Path

import pyarrow.parquet

from benchmarks.tables.cases import COLUMNS, Result, compare, job, write_orders
from benchmarks.timing import rows_digest

CHAIN = """-> map { filter amount > 10 }
  -> reduce by customer, status { total = sum(amount), last = max(changed), orders = count() }
  -> write parquet("out/totals.parquet")"""
FILE_COUNTS = (10, 2000)
# The other job pays for the same imports, whose time is the library's own.
WITH_IMPORTS = "import runpy, sys, {}; runpy.run_path(sys.argv.pop(), run_name='__main__')"


def _parts(folder: Path, rows: int, count: int) -> list[str]:
    orders = pyarrow.parquet.ParquetFile(write_orders(folder / "orders.parquet", rows), pre_buffer=False)
    (folder / "table").mkdir()
    paths = []
    for index, batch in enumerate(orders.iter_batches(-(-rows // count))):
        paths.append(f"{folder}/table/{index}.parquet")
        pyarrow.parquet.write_table(pyarrow.table(batch), paths[-1], row_group_size=2**17)
    # foldc refuses to read the folder of a table as Parquet.
    shutil.copytree(folder / "table", folder / "files", copy_function=os.link)
    return paths


def _delta(folder: Path, _: list[str]) -> tuple[str, str]:
    from deltalake import convert_to_deltalake

    convert_to_deltalake(folder / "table")
    return 'delta("table")', "deltalake"


def _iceberg(folder: Path, parts: list[str]) -> tuple[str, str]:
    from pyiceberg.catalog.sql import SqlCatalog

    os.environ["PYICEBERG_CATALOG__DEFAULT__URI"] = uri = f"sqlite:///{folder}/catalog.db"
    catalog = SqlCatalog("default", uri=uri, warehouse=f"file://{folder}")
    catalog.create_namespace("shop")
    catalog.create_table("shop.orders", pyarrow.parquet.read_schema(parts[0])).add_files(parts)
    return 'iceberg("shop.orders")', "pyiceberg.catalog.sql, sqlalchemy.dialects.sqlite"


def _read(kind: str, folder: Path, rows: int, files: int, runs: int) -> Result:
    (out := folder / "out").mkdir(parents=True)
    call, modules = {"delta": _delta, "iceberg": _iceberg}[kind](folder, _parts(folder, rows, files))
    of_table = job(folder, "table", f"read {call} {COLUMNS} {CHAIN}")
    *_, program = job(folder, "files", f'read parquet("files") {COLUMNS} {CHAIN}')
    of_files = [sys.executable, "-c", WITH_IMPORTS.format(modules), program]
    return compare(f"read {kind}, {files:,} files", of_table, of_files, runs, lambda: None, lambda: rows_digest(out))


def snapshot_reads(kind: str, folder: Path, rows: int, runs: int) -> list[Result]:
    return [_read(kind, folder / str(files), rows, files, runs) for files in FILE_COUNTS]
