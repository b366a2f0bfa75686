"""What only Iceberg has: partition transforms, evolving specs and schemas, and a catalog."""

from datetime import datetime

import pyarrow
import pytest

from foldc.model.errors import JobError
from foldc.runtime.io.tables.lake import data_files

OLD = [(1, 1, "a"), (2, 1, "b"), (3, 2, "c")]
ROWS = pyarrow.table(list(zip(*OLD, strict=True)), names=["id", "day", "name"])


def test_rows_go_to_the_partitions_of_the_tables_transforms(iceberg):
    iceberg.create(pyarrow.schema({"id": "int64", "at": pyarrow.timestamp("us"), "name": "string"}).empty_table())
    with iceberg.tables.load("t").update_spec() as spec:
        spec.add_field("at", "day").add_field("id", "bucket[4]").add_field("name", "truncate[1]")
    rows = [(id, f"2026-01-0{id % 2 + 1} 12:00:00", "ab"[id % 2] + "x") for id in range(9)]
    columns = "id: int, at: timestamp, name: text"
    iceberg.write(rows, "append = true", columns=columns)
    iceberg.write([(3, "2026-01-05 00:00:00", "c")], clause="merge on id", columns=columns)
    scan = iceberg.tables.load("t").scan("id = 3 and at >= '2026-01-02T00:00:00' and name > 'b'")
    assert scan.to_arrow().to_pylist() == [{"id": 3, "at": datetime(2026, 1, 5), "name": "c"}]
    assert len(iceberg.rows()) == 9
    with pytest.raises(JobError, match=r"partitioned by day\(at\), bucket\[4\]\(id\)"):
        iceberg.write(rows, 'replace = "bins"', clause="bin by at", columns=columns)


def test_files_of_an_earlier_spec_and_schema(iceberg):
    iceberg.create(ROWS)
    with iceberg.tables.load("t").update_spec() as spec:
        spec.add_identity("day")
    with pytest.raises(JobError, match="from before it was partitioned"):
        iceberg.write(OLD, 'replace = "bins"', clause="bin by day")
    with iceberg.tables.load("t").update_schema() as schema:
        schema.rename_column("name", "old name")
    with iceberg.tables.load("t").update_schema() as schema:
        schema.union_by_name(ROWS.schema)
    iceberg.write([(1, 1, "new")], clause="merge on id")
    assert iceberg.rows() == [(1, 1, "a", "new"), (2, 1, "b", None), (3, 2, "c", None)]


def test_format_version_1(iceberg):
    iceberg.create(ROWS, ["day"], {"format-version": "1"})
    iceberg.write([(1, 2, "A")], clause="merge on id")
    assert iceberg.rows() == [(1, 2, "A"), *OLD[1:]]
    assert "commit.retry.num-retries" not in iceberg.tables.load("t").properties


def test_a_long_text_is_within_its_files_bounds(iceberg, monkeypatch):
    monkeypatch.setattr(data_files, "_GROUP_ROWS", 1)
    iceberg.write([(1, 1, "a"), (2, 1, "z" * 5000)])
    assert len(iceberg.tables.load("t").scan("name > 'y'").to_arrow()) == 1


def test_a_write_needs_a_name_in_a_namespace(iceberg):
    def write(name):
        iceberg.run(f'{iceberg.source(OLD)} -> write iceberg("{name}", catalog = "lake")')

    with pytest.raises(JobError, match="namespace"):
        write("orders")
    with pytest.raises(JobError, match="only through its catalog"):
        write("lake/v1.metadata.json")
    write("fresh.orders")
    assert len(iceberg.tables.catalog.load_table("fresh.orders").scan().to_arrow()) == 3


def test_a_double_is_refused_as_a_partition_column(iceberg):
    with pytest.raises(JobError, match="partitioned by a double"):
        iceberg.write([(1, 0.1)], clause="bin by x", columns="id: int, x: float")


def test_a_commit_that_is_refused_for_having_been_sent_twice_counts_once(iceberg, monkeypatch):
    from pyiceberg.catalog.sql import SqlCatalog

    commit = SqlCatalog.commit_table
    monkeypatch.setattr(SqlCatalog, "commit_table", lambda *arguments: commit(*arguments) and commit(*arguments))
    iceberg.write(OLD[:1], "append = true")
    iceberg.write(OLD[1:], "append = true")
    assert iceberg.rows() == OLD


def test_the_default_catalog_is_the_same_by_its_name(iceberg, monkeypatch):
    monkeypatch.setenv("PYICEBERG_DEFAULT_CATALOG", "lake")
    with pytest.raises(JobError, match="both write"):
        iceberg.run(f'r = rows [{{ id: 1 }}]\nr -> write iceberg("shop.t")\nr -> write {iceberg.tables.call("t")}')
