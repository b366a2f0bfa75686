"""Commits to a Delta table.

The library's own writers commit as soon as they have written, and its commit of given files can neither add a column
nor remove a file that has a deletion vector. So it evolves the schema and checks the constraints on a model: a local
table with the same metadata and no rows. The log entry is then written here.
"""

from __future__ import annotations

import json
import re
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Self
from urllib.parse import quote
from uuid import uuid4

import deltalake
import pyarrow
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError
from pyarrow import types

from foldc.model.formats import Columns
from foldc.model.types import record_type
from foldc.runtime.io.storage.bins import LONGEST_FILE_NAME
from foldc.runtime.io.storage.files import storage_of
from foldc.runtime.io.storage.names import NULL_BIN
from foldc.runtime.io.tables.delta.log import Action, entry_path, file_statistics, partition_text, put_entry
from foldc.runtime.io.tables.delta.opening import delta_errors, open_table, table_url
from foldc.runtime.io.tables.delta.snapshot import DeltaSnapshot
from foldc.runtime.io.tables.delta.types import delta_type, table_columns
from foldc.runtime.io.tables.errors import TableError
from foldc.runtime.io.tables.exact import longest
from foldc.runtime.io.tables.lake.data_files import NAME_ENDING
from foldc.runtime.io.tables.lake.snapshot import SnapshotFile
from foldc.runtime.io.tables.lake.transaction import MADE_BY_FOLDC, Layout, NewFile, Partition, Transaction
from foldc.runtime.io.tables.sink import Mode, OldTable

# Those that ask nothing of a writer like this one, or that it honours or refuses where they are in use.
_WRITER_FEATURES = {
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "columnMapping",
    "deletionVectors",
    "domainMetadata",
    "generatedColumns",
    "invariants",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
}
_NOT_NULL = re.compile('"(nullable|containsNull|valueContainsNull)":false')


class DeltaTransaction(Transaction):
    def __init__(self, path: str, table: DeltaTable | None) -> None:
        self._path, self._table = path, table
        self._version = table.version() + 1 if table else 0
        self._configuration = table.metadata().configuration if table else {MADE_BY_FOLDC: "true"}
        self._actions: list[Action] = []

    def errors(self) -> AbstractContextManager[None]:
        return delta_errors(self._path, "write")

    def renewed(self) -> Self | None:
        storage = storage_of(self._path)
        last, following = (storage.entry(entry_path(self._path, self._version + step)) for step in (-1, 0))
        # The log's upkeep may have removed the following entry, but not without the last.
        if last and not following:
            return None
        latest = type(self)(self._path, open_table(self._path))
        return None if latest._version == self._version else latest

    def old_table(self, mode: Mode) -> OldTable | None:
        if (table := self._table) is None:
            if (other := next(_other_files(self._path), None)) and not open_table(self._path):
                raise TableError(f"it is no Delta table, and holds other data, such as {other}; write to a new folder")
            return None
        _refuse_features(table, mode)
        fields = table.schema().fields
        required = [each.name for each in fields if not each.nullable or "delta.generationExpression" in each.metadata]
        partitions = table.metadata().partition_columns
        return OldTable(table_columns(table), MADE_BY_FOLDC in self._configuration, required, partitions)

    def snapshot(self) -> DeltaSnapshot:
        assert self._table
        return DeltaSnapshot(self._path, self._table)

    def begin(self, columns: Columns, bins: Sequence[str], scratch: str) -> None:
        self._scratch = scratch
        new = deltalake.Schema.from_json(json.dumps(delta_type(record_type(*columns))))
        if self._table is None:
            model = DeltaTable.create(
                table_url(scratch),
                new,
                partition_by=list(bins),
                configuration=self._configuration,
                raise_if_key_not_exists=False,
            )
        else:
            put_entry(entry_path(scratch, 0), _metadata_actions(self._table))
            model = DeltaTable(table_url(scratch))
            if columns:
                model.alter.add_columns(new.fields)
        if columns:
            with open(entry_path(scratch, model.version()), encoding="utf-8") as file:
                self._actions = [action for action in map(json.loads, file) if "commitInfo" not in action]
        self._model = model
        is_mapped = self._configuration.get("delta.columnMapping.mode", "none").lower() != "none"
        fields = [_file_field(field, is_mapped) for field in pyarrow.schema(model.schema().to_arrow())]
        self.layout = Layout(table_columns(model), pyarrow.schema(fields))
        self.takes_staged_files = not (is_mapped or _NOT_NULL.search(model.schema().to_json()))
        names = [column.name for column in self.layout.columns]
        self._partition_columns = [names.index(name) for name in model.metadata().partition_columns]

    def check(self, batches: Iterable[Any]) -> None:
        schema = pyarrow.schema(self._model.schema().to_arrow())
        limits = {field.name: limit for field in schema if (limit := _length_limit(field))}
        has_rules = any(name.startswith("delta.constraints.") for name in self._configuration)
        has_rules |= bool(re.search(r'"delta\.(invariants|generationExpression)"', self._model.schema().to_json()))
        if not (has_rules or limits):
            return

        # Without partitions, it takes one file for each batch.
        protocol, metadata = _metadata_actions(self._model)
        metadata["metaData"]["partitionColumns"] = []
        put_entry(entry_path(trial := f"{self._scratch}/trial", 0), [protocol, metadata])

        def logical(batch: Any) -> Any:
            arrays = [array.view(field.type) for array, field in zip(batch.columns, schema, strict=True)]
            return pyarrow.RecordBatch.from_arrays(arrays, schema=schema)

        for batch in map(logical, batches):
            for name, limit in limits.items():
                if longest(batch[name]) > limit:
                    raise TableError(f"its column `{name}` cannot hold a text of over {limit} characters")
            if has_rules:
                _append_checked(table_url(trial), batch)

    def partition_fields(self, batch: Any) -> list[Any]:
        return [batch[index] for index in self._partition_columns]

    def _partition_values(self, partition: Partition) -> dict[str, str | None]:
        return {
            self.layout.schema[index].name: partition_text(self.layout.columns[index].name, value)
            for index, value in zip(self._partition_columns, partition, strict=True)
        }

    def location_of(self, name: str, partition: Partition) -> str:
        """Readers take a partition's values from the log, so its folder's name may be cut short."""
        pairs = self._partition_values(partition).items()
        folders = (f"{quote(column, '')}={quote(text or NULL_BIN, '')}"[:LONGEST_FILE_NAME] for column, text in pairs)
        return "/".join([self._path, *folders, name])

    def prepare(self, mode: Mode, added: Sequence[NewFile], removed: Sequence[SnapshotFile]) -> list[str]:
        now = time.time_ns() // 10**6
        information = {
            "timestamp": now,
            "operation": "MERGE" if mode == "merge" else "WRITE",
            "operationParameters": {} if mode == "merge" else {"mode": "Append" if mode == "append" else "Overwrite"},
            "engineInfo": "foldc",
            "txnId": str(uuid4()),
        }
        self._actions.insert(0, {"commitInfo": information})
        self._actions += ({"remove": self._removal(file, now)} for file in removed)
        self._actions += ({"add": self._addition(file, now)} for file in added)
        return []

    def _removal(self, file: SnapshotFile, now: int) -> dict[str, Any]:
        # A file is known by its path together with its deletion vector.
        vector = {key: value for key, value in (file.deletes or {}).items() if value is not None}
        partition = tuple(file.values[self.layout.columns[index].name] for index in self._partition_columns)
        return {
            "path": file.entry,
            "deletionTimestamp": now,
            "dataChange": True,
            "extendedFileMetadata": True,
            "partitionValues": self._partition_values(partition),
            "size": file.size,
            **({"deletionVector": vector} if vector else {}),
        }

    def _addition(self, file: NewFile, now: int) -> dict[str, Any]:
        values = self._partition_values(file.partition)
        return {
            "path": quote(file.location.removeprefix(f"{self._path}/"), "/="),
            "partitionValues": values,
            "size": file.size,
            "modificationTime": now,
            "dataChange": True,
            "stats": file_statistics(file.footer, (field for field in self.layout.schema if field.name not in values)),
        }

    def commit(self) -> bool:
        return put_entry(entry_path(self._path, self._version), self._actions)

    def settle(self) -> None:
        interval = int(self._configuration.get("delta.checkpointInterval", 100))
        if self._version and not self._version % interval and (table := open_table(self._path, self._version)):
            table.create_checkpoint()


def _other_files(path: str) -> Iterator[str]:
    """What is there, but for what a run has left that was killed before it made the table."""
    storage = storage_of(path)
    entry = storage.entry(path)
    if entry and entry.kind == "folder":
        for inner in storage.listing(path):
            if not inner.name.startswith(".") and not inner.name.endswith(NAME_ENDING):
                yield from _other_files(f"{path}/{inner.name}")
    elif entry:
        yield entry.name


def _refuse_features(table: DeltaTable, mode: Mode) -> None:
    protocol, configuration = table.protocol(), table.metadata().configuration
    unknown = set(protocol.writer_features or ()) - _WRITER_FEATURES - {"identityColumns"}
    if '"delta.identity.' in table.schema().to_json():
        unknown.add("identityColumns")
    if protocol.min_writer_version > 7:
        unknown.add(f"writer version {protocol.min_writer_version}")
    if unknown:
        raise TableError(f"it uses {', '.join(sorted(unknown))}, which foldc cannot write")
    if mode != "append" and configuration.get("delta.appendOnly", "").lower() == "true":
        raise TableError("it has delta.appendOnly, so it takes only append = true")
    if mode == "merge" and configuration.get("delta.enableChangeDataFeed", "").lower() == "true":
        raise TableError("it has delta.enableChangeDataFeed, and foldc cannot write the change data of a merge")


def _append_checked(table: str, batch: Any) -> None:
    try:
        deltalake.write_deltalake(table, batch, mode="append")
    except DeltaError as error:
        if not (found := re.search(r"failed validation check\.\s*(.*)", str(error), re.DOTALL)):
            raise
        raise TableError(f"some rows break its constraints\n{textwrap.indent(found[1].strip(), '  ')}") from None


def _metadata_actions(table: DeltaTable) -> list[Action]:
    protocol, metadata = table.protocol(), table.metadata()
    versions = {
        "minReaderVersion": protocol.min_reader_version,
        "minWriterVersion": protocol.min_writer_version,
        **({"readerFeatures": protocol.reader_features or []} if protocol.min_reader_version == 3 else {}),
        **({"writerFeatures": protocol.writer_features or []} if protocol.min_writer_version == 7 else {}),
    }
    described = {
        "id": metadata.id,
        "name": metadata.name,
        "description": metadata.description,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": table.schema().to_json(),
        "partitionColumns": metadata.partition_columns,
        "createdTime": metadata.created_time,
        "configuration": metadata.configuration,
    }
    return [{"protocol": versions}, {"metaData": described}]


def _length_limit(field: Any) -> int | None:
    """Spark keeps that of a CHAR or VARCHAR column in a note."""
    declared = re.match(rb'"?(?:var)?char\((\d+)\)', (field.metadata or {}).get(b"__CHAR_VARCHAR_TYPE_STRING", b""))
    return int(declared[1]) if declared else None


def _file_field(field: Any, is_mapped: bool) -> Any:
    """With column mapping, a file knows each field by a physical name and an id."""
    type, inner = field.type, partial(_file_field, is_mapped=is_mapped)
    if types.is_struct(type):
        type = pyarrow.struct(map(inner, type))
    elif types.is_map(type):
        type = pyarrow.map_(inner(type.key_field), inner(type.item_field))
    elif types.is_list(type):
        type = pyarrow.list_(inner(type.value_field))
    notes = field.metadata or {}
    if not (is_mapped and b"delta.columnMapping.id" in notes):
        return pyarrow.field(field.name, type, field.nullable)
    name, id = notes[b"delta.columnMapping.physicalName"], notes[b"delta.columnMapping.id"]
    return pyarrow.field(name, type, field.nullable, {"PARQUET:field_id": id})
