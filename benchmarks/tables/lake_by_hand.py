"""Writes or merges a Parquet file into a Delta or Iceberg table, with the format's own library.

python -m benchmarks.tables.lake_by_hand delta|iceberg write|merge FILE TABLE
"""

import sys

import pyarrow
import pyarrow.parquet


def batches(path: str) -> pyarrow.RecordBatchReader:
    file = pyarrow.parquet.ParquetFile(path)
    return pyarrow.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches())


def delta(action: str, path: str, table: str) -> None:
    from deltalake import DeltaTable, write_deltalake

    if action == "write":
        write_deltalake(table, batches(path))
        return
    merger = DeltaTable(table).merge(batches(path), "new.id = old.id", source_alias="new", target_alias="old")
    merger.when_matched_update_all().when_not_matched_insert_all().execute()


def iceberg(action: str, path: str, name: str) -> None:
    from pyiceberg.catalog import load_catalog
    from pyiceberg.expressions import In

    catalog, rows = load_catalog(), batches(path)
    if action == "write":
        catalog.create_namespace(name.partition(".")[0])
        catalog.create_table(name, rows.schema).append(rows)
        return
    # Quicker than `upsert`, which compares the rows one by one.
    changes = rows.read_all()
    catalog.load_table(name).overwrite(changes, In("id", changes["id"].to_pylist()))


if __name__ == "__main__":
    {"delta": delta, "iceberg": iceberg}[sys.argv[1]](*sys.argv[2:])
