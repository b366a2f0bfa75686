import json
from pathlib import Path

import pytest

from tests.lake.conftest import s3_port, store  # noqa: F401
from tests.needs import need
from tests.support import run_pipeline
from tests.tables.kinds import DeltaTables, IcebergTables

KINDS = {"delta": DeltaTables, "iceberg": IcebergTables}
SHOP = "id: int, day: int, name: text"


class Lake:
    """Writes rows to tables of one kind through a pipeline. The usual table is `t`."""

    def __init__(self, kind, root, folder, monkeypatch):
        need(modules=[KINDS[kind].modules[0].partition(".")[0]])
        self.kind, self.root, self.folder = kind, root, folder
        self.tables = KINDS[kind](root, folder)
        for name, value in self.tables.environment.items():
            monkeypatch.setenv(name, value)
        self.tables.reload_settings()

    def run(self, text, **options):
        (self.folder / "p.fold").write_text(text)
        return run_pipeline(self.folder / "p.fold", **options)

    def source(self, rows, columns=SHOP):
        """A read of the rows, which are tuples in the order of the columns, or else dicts."""
        names = [column.partition(":")[0].strip() for column in columns.split(",")]
        objects = (row if isinstance(row, dict) else dict(zip(names, row, strict=True)) for row in rows)
        (self.folder / "in.jsonl").write_text("".join(json.dumps(each) + "\n" for each in objects))
        return f'read jsonl("in.jsonl") {{ {columns} }}'

    def write(self, rows, *options, clause="", columns=SHOP, name="t", **how):
        return self.run(f"{self.source(rows, columns)} -> write {self.tables.call(name, *options)} {clause}", **how)

    def rows(self, name="t"):
        return sorted((tuple(row.values()) for row in self.tables.rows(name)), key=repr)

    def files(self):
        return {path for path in Path(self.root).rglob("*") if path.is_file()}

    def version(self, name="t"):
        table = self.tables.load(name)
        return table.version() if self.kind == "delta" else len(table.metadata.metadata_log)

    def create(self, rows, partitions=(), properties=None):
        """Makes `t` from an Arrow table, with the format's own library."""
        if self.kind == "delta":
            from deltalake import write_deltalake

            write_deltalake(f"{self.root}/t", rows, partition_by=list(partitions), configuration=properties)
            return
        table = self.tables.catalog.create_table("shop.t", rows.schema, properties=properties or {})
        with table.update_spec() as spec:
            for name in partitions:
                spec.add_identity(name)
        table.append(rows)


@pytest.fixture
def lake_of(tmp_path, monkeypatch):
    return lambda kind, root=None: Lake(kind, root or f"{tmp_path}/lake", tmp_path, monkeypatch)


@pytest.fixture(params=KINDS)
def lake(request, lake_of):
    return lake_of(request.param)


@pytest.fixture
def delta(lake_of):
    return lake_of("delta")


@pytest.fixture
def iceberg(lake_of):
    return lake_of("iceberg")
