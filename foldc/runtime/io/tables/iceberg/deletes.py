"""Reads position deletes, from Parquet files and from deletion vectors. One file of them may serve many of data."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.table.puffin import PuffinFile
from pyiceberg.utils.concurrent import ExecutorFactory
from pyroaring import BitMap64

from foldc.runtime.io.storage.names import without_file_scheme
from foldc.runtime.io.tables.iceberg.file_io import StorageIO
from foldc.runtime.io.tables.snapshots.protocol import SnapshotFile


def deleted_positions(files: Sequence[SnapshotFile]) -> list[Sequence[int]]:
    delete_files = list({delete_file for file in files for delete_file in file.deletes})
    found = dict(zip(delete_files, ExecutorFactory.get_or_create().map(_by_data_file, delete_files), strict=True))

    def positions(file: SnapshotFile) -> Sequence[int]:
        # A vector that a later one has replaced may still be in its file. The later one has all its rows.
        return BitMap64().union(*(found[each].get(file.path, BitMap64()) for each in file.deletes)).to_array()

    return list(map(positions, files))


def _by_data_file(delete_file: DataFile) -> dict[str, BitMap64]:
    content = StorageIO().new_input(delete_file.file_path).open()
    read = _vectors if delete_file.file_format == FileFormat.PUFFIN else _listed_positions
    return {without_file_scheme(path): positions for path, positions in read(content)}


def _vectors(content: io.BytesIO) -> Iterator[tuple[str, BitMap64]]:
    puffin = PuffinFile(content.read())
    for blob in puffin.footer.blobs:
        if blob.type == "deletion-vector-v1":
            # It stands between its size and a magic number, and its checksum.
            yield blob.properties["referenced-data-file"], BitMap64.deserialize(puffin.get_blob_payload(blob)[8:-4])


def _listed_positions(content: io.BytesIO) -> Iterator[tuple[str, BitMap64]]:
    import pyarrow.parquet

    by_path: dict[str, BitMap64] = defaultdict(BitMap64)
    for batch in pyarrow.parquet.ParquetFile(content, read_dictionary=["file_path"]).iter_batches():
        paths, positions = batch["file_path"].dictionary.to_pylist(), batch["pos"].to_pylist()
        for index, rows in groupby(zip(batch["file_path"].indices.to_pylist(), positions, strict=True), itemgetter(0)):
            by_path[paths[index]].update(map(itemgetter(1), rows))
    yield from by_path.items()
