"""ADBC used by hand: `load FILE`, `merge FILE` or `read FILE`, on the table `orders`."""

import sys

import adbc_driver_postgresql.dbapi
import pyarrow
import pyarrow.parquet

MERGE = """MERGE INTO orders USING changes ON orders.id = changes.id
    WHEN MATCHED THEN UPDATE
        SET customer = changes.customer, status = changes.status, amount = changes.amount, changed = changes.changed
    WHEN NOT MATCHED THEN INSERT VALUES (id, customer, status, amount, changed)"""


def rows_of(file: str) -> pyarrow.RecordBatchReader:
    parquet = pyarrow.parquet.ParquetFile(file)
    return pyarrow.RecordBatchReader.from_batches(parquet.schema_arrow, parquet.iter_batches())


def main(task: str, file: str) -> None:
    with adbc_driver_postgresql.dbapi.connect("postgresql://") as connection, connection.cursor() as cursor:
        if task == "load":
            cursor.adbc_ingest("orders", rows_of(file), mode="append")
        elif task == "merge":
            cursor.execute("CREATE TEMPORARY TABLE changes (LIKE orders)")
            cursor.adbc_ingest("changes", rows_of(file), mode="append", temporary=True)
            cursor.execute("ANALYZE changes")
            cursor.execute(MERGE)
        else:
            import duckdb

            cursor.execute("SELECT customer, amount FROM orders")
            totals = "SELECT customer, sum(amount::DECIMAL(12, 2)) AS total FROM orders GROUP BY customer"
            duckdb.from_arrow(cursor.fetch_record_batch()).query("orders", totals).write_parquet(file)
        connection.commit()


if __name__ == "__main__":
    main(*sys.argv[1:])
