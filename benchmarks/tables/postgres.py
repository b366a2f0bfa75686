"""A load, a read and a merge in a PostgreSQL server that is started for them, beside ADBC used by hand."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.tables.cases import COLUMNS, Result, compare, job, script, write_orders
from benchmarks.timing import rows_digest, timed
from tests.databases.server import Database, postgres_server

# No checkpoint or vacuum is to fall into one side's time.
SETTINGS = ("autovacuum=off", "max_wal_size=8GB")
CREATE = """DROP TABLE IF EXISTS orders;
    CREATE TABLE orders (id bigint, customer text, status text, amount numeric(12, 2), changed timestamp)"""
DIGEST = "SELECT count(*), sum(hash_record(orders)) FROM orders"
by_hand = partial(script, "postgres_by_hand")


@contextmanager
def _server() -> Iterator[Database]:
    with postgres_server(*SETTINGS) as database:
        os.environ.update(database.environment)
        yield database


@contextmanager
def _server_with_orders(folder: Path, rows: int) -> Iterator[Database]:
    with _server() as database:
        database.sql(CREATE)
        timed(by_hand("load", write_orders(folder / "orders.parquet", rows)))
        database.sql("VACUUM ANALYZE orders")
        yield database


def load(folder: Path, rows: int, runs: int) -> list[Result]:
    file = write_orders(folder / "orders.parquet", rows)
    foldc = job(folder, "load", f'read parquet("{file}") {COLUMNS} -> write postgres("orders", append = true)')
    with _server() as database:
        reset, digest = partial(database.sql, f"{CREATE}; CHECKPOINT"), lambda: database.sql(DIGEST)[0]
        return [compare(f"PostgreSQL: load {rows:,} rows", foldc, by_hand("load", file), runs, reset, digest)]


def read(folder: Path, rows: int, runs: int) -> list[Result]:
    (out := folder / "out").mkdir()
    file = out / "totals.parquet"
    totals = f'reduce by customer {{ total = sum(amount) }} -> write parquet("{file}")'
    foldc = job(folder, "read", f'read postgres("orders") {COLUMNS} -> {totals}')
    with _server_with_orders(folder, rows):
        reset, digest = partial(file.unlink, missing_ok=True), partial(rows_digest, out)
        return [compare(f"PostgreSQL: read and sum {rows:,} rows", foldc, by_hand("read", file), runs, reset, digest)]


def merge(folder: Path, rows: int, runs: int) -> list[Result]:
    """Five sixths of the changes are to old rows, which are spread over the whole table."""
    file = write_orders(folder / "changes.parquet", rows // 50, step=60)
    foldc = job(folder, "merge", f'read parquet("{file}") {COLUMNS} -> write postgres("orders") merge on id')
    with _server_with_orders(folder, rows) as original:
        original.sql("ALTER TABLE orders ADD PRIMARY KEY (id)")
        copy, outside = original._replace(name="copy"), original._replace(name="template1")
        os.environ.update(copy.environment)

        def reset() -> None:
            outside.sql("DROP DATABASE IF EXISTS copy")
            outside.sql(f"CREATE DATABASE copy TEMPLATE {original.name} STRATEGY file_copy")

        title = f"PostgreSQL: merge {rows // 50:,} rows into {rows:,}"
        return [compare(title, foldc, by_hand("merge", file), runs, reset, lambda: copy.sql(DIGEST)[0])]
