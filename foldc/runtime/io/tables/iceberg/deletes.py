"""Reads position deletes, from Parquet files and from deletion vectors. One file of them may serve many of data."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from pyiceberg.manifest import DataFile, FileFormat, ManifestEntry
from pyiceberg.table.puffin import PuffinFile
from pyiceberg.utils.concurrent import ExecutorFactory
from pyroaring import BitMap64

from foldc.runtime.io.storage.names import without_file_scheme
from foldc.runtime.io.tables.iceberg.file_io import StorageIO


class PartitionDeletes:
    """The files of deletes in one partition. They are read together, when the first file of data needs them."""

    def __init__(self) -> None:
        self.entries: list[ManifestEntry] = []

    @cached_property
    def _by_path(self) -> dict[str, list[tuple[int, BitMap64]]]:
        """For each file of data, its deletes and their sequence numbers."""
        # A file of vectors has an entry for each. One that has been replaced stays there, and is part of its successor.
        sequences = {entry.data_file: entry.sequence_number or 0 for entry in self.entries}
        read = ExecutorFactory.get_or_create().map(_by_data_file, sequences)
        by_path = defaultdict(list)
        for sequence, found in zip(sequences.values(), read, strict=True):
            for path, positions in found.items():
                by_path[path].append((sequence, positions))
        return by_path

    def positions(self, data: ManifestEntry) -> Sequence[int]:
        found = self._by_path.get(without_file_scheme(data.data_file.file_path), ())
        later = (positions for sequence, positions in found if sequence >= (data.sequence_number or 0))
        return BitMap64().union(*later).to_array()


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
