"""Makes Delta and Iceberg tables with features that their Python libraries cannot write, and reads tables."""

import base64
import io
import json
import struct
import uuid
import zlib
from contextlib import redirect_stdout

import pyarrow
import pyarrow.parquet
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyroaring import BitMap64

from tests.support import run_pipeline

_Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def read(folder, text, target="duckdb", **settings):
    """The sorted lines that a pipeline prints, less the header, and its report."""
    (folder / "p.fold").write_text(f"{text} -> print")
    with redirect_stdout(io.StringIO()) as printed:
        report = run_pipeline(folder / "p.fold", settings, target=target)
    return sorted(printed.getvalue().splitlines()[1:]), report


def _z85(content):
    content += bytes(-len(content) % 4)
    return base64.b85encode(content).decode().translate(dict(zip(base64._b85alphabet, _Z85, strict=True)))


def _bitmap(positions):
    return struct.pack("<i", 1681511377) + BitMap64(positions).serialize()


def _framed(content):
    return struct.pack(">i", len(content)) + content + struct.pack(">I", zlib.crc32(content))


def field(name, type, id=None, physical=None):
    mapping = {"delta.columnMapping.id": id, "delta.columnMapping.physicalName": physical or f"col-{id}"}
    return {"name": name, "type": type, "nullable": True, "metadata": mapping if id else {}}


def record(*fields):
    return {"type": "struct", "fields": list(fields)}


class DeltaLog:
    """Writes a table's log by hand. Each method commits one version."""

    def __init__(self, path):
        self.path = path
        self._adds = {}
        (path / "_delta_log").mkdir(parents=True)

    def _commit(self, *actions):
        log = self.path / "_delta_log"
        (log / f"{len(list(log.iterdir())):020}.json").write_text("\n".join(map(json.dumps, actions)))

    def define(self, fields, features=(), partitions=(), mapping=None):
        features = [*features, *["columnMapping"] * bool(mapping)]
        settings = {"delta.columnMapping.mode": mapping, "delta.columnMapping.maxColumnId": "99"} if mapping else {}
        protocol = {
            "minReaderVersion": 3,
            "minWriterVersion": 7,
            "readerFeatures": features,
            "writerFeatures": features,
        }
        metadata = {
            "id": str(uuid.UUID(int=1)),
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(record(*fields)),
            "partitionColumns": list(partitions),
            "configuration": settings,
        }
        self._commit({"protocol": protocol}, {"metaData": metadata})

    def add(self, name, rows, partition=None, statistics=None):
        pyarrow.parquet.write_table(rows := pyarrow.table(rows), self.path / name)
        self._adds[name] = {
            "path": name.replace("%", "%25").replace(" ", "%20"),
            "partitionValues": partition or {},
            "size": (self.path / name).stat().st_size,
            "modificationTime": 0,
            "dataChange": True,
            "stats": json.dumps({"numRecords": len(rows), **(statistics or {})}),
        }
        self._commit({"add": self._adds[name]})

    def delete(self, name, positions, inline=False):
        """Gives a file a new deletion vector."""
        old, content, id = self._adds[name], _bitmap(positions), uuid.uuid4()
        vector = {"storageType": "i", "pathOrInlineDv": _z85(content)}
        if not inline:
            (self.path / "ab").mkdir(exist_ok=True)
            (self.path / f"ab/deletion_vector_{id}.bin").write_bytes(
                b"\1" + (other := _framed(b"x")) + _framed(content)
            )
            vector = {"storageType": "u", "pathOrInlineDv": f"ab{_z85(id.bytes)}", "offset": 1 + len(other)}
        self._adds[name] = old | {
            "deletionVector": vector | {"sizeInBytes": len(content), "cardinality": len(positions)}
        }
        self._commit({"remove": old}, {"add": self._adds[name]})


class _DeleteManifest(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES


def data_files(table):
    """Of an Iceberg table, in the order in which they were added."""
    entries = (
        each
        for manifest in table.current_snapshot().manifests(table.io)
        for each in manifest.fetch_manifest_entry(table.io)
    )
    ordered = sorted(entries, key=lambda entry: entry.sequence_number)
    return [entry.data_file for entry in ordered if entry.data_file.content == DataFileContent.DATA]


def _puffin(positions):
    content, blobs = b"PFA1", []
    for path, of_file in positions.items():
        blob = _framed(_bitmap(of_file))
        place = {"offset": len(content), "length": len(blob), "properties": {"referenced-data-file": path}}
        blobs.append({"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1, **place})
        content += blob
    footer = json.dumps({"blobs": blobs}).encode()
    return content + b"PFA1" + footer + struct.pack("<ii", len(footer), 0) + b"PFA1"


def _listed(positions):
    rows = [{"file_path": path, "pos": position} for path, of_file in positions.items() for position in of_file]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), content := io.BytesIO())
    return content.getvalue()


def add_deletes(table, positions, format=FileFormat.PARQUET, content=DataFileContent.POSITION_DELETES):
    """Commits one file of deletes to an Iceberg table. `positions` go by the index of a file, all in one partition."""
    files, parent, id = data_files(table), table.current_snapshot(), table.metadata.new_snapshot_id()
    stem, sequence = f"{table.location()}/metadata/{id}", table.metadata.next_sequence_number()
    by_path = {files[index].file_path: of_file for index, of_file in positions.items()}
    with table.io.new_output(f"{stem}.deletes").create() as output:
        output.write(written := _puffin(by_path) if format == FileFormat.PUFFIN else _listed(by_path))
    deletes = DataFile.from_args(
        content=content,
        file_path=f"{stem}.deletes",
        file_format=format,
        partition=files[min(positions)].partition,
        record_count=sum(map(len, positions.values())),
        file_size_in_bytes=len(written),
    )
    with _DeleteManifest(table.spec(), table.schema(), table.io.new_output(f"{stem}.avro"), id, "null") as manifest:
        manifest.add(ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, snapshot_id=id, data_file=deletes))
    listing = table.io.new_output(f"{stem}-list.avro")
    with write_manifest_list(2, listing, id, parent.snapshot_id, sequence, "null") as manifests:
        manifests.add_manifests([manifest.to_manifest_file(), *parent.manifests(table.io)])
    snapshot = Snapshot(
        snapshot_id=id,
        parent_snapshot_id=parent.snapshot_id,
        sequence_number=sequence,
        manifest_list=listing.location,
        summary=Summary(Operation.DELETE, **parent.summary.additional_properties),
        schema_id=table.schema().schema_id,
    )
    updates = AddSnapshotUpdate(snapshot=snapshot), SetSnapshotRefUpdate(snapshot_id=id, ref_name="main", type="branch")
    table.catalog.commit_table(table, (), updates)
    table.refresh()
