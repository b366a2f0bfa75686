"""The description of a snapshot, to which each format reduces its own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from foldc.runtime.io.formats.parquet_schema import Stored


class Bounds(NamedTuple):
    """What statistics say of a column in one file. No value need equal an end, and either is None if it is unknown."""

    least: Any = None
    greatest: Any = None
    may_be_null: bool = True
    is_all_null: bool = False


class SnapshotFile(NamedTuple):
    """Its columns go by the table's names, and its values are Python's."""

    # Absolute, or a URI.
    path: str
    size: int
    # Those of its partition, which count in place of any in the file.
    values: Mapping[str, Any]
    bounds: Mapping[str, Bounds]
    # Whatever its format needs to find the deleted rows, or something false if there are none.
    deletes: Any
    # What its format knows it by, for a commit that removes it.
    entry: Any


class Snapshot(Protocol):
    @property
    def columns(self) -> Sequence[Stored]: ...

    def defaults(self, columns: Sequence[Stored]) -> Mapping[str, Any]:
        """For those that are not null in the rows which were written before the column was added."""

    def files(self, columns: Sequence[Stored], bounded: Sequence[Stored]) -> Iterable[SnapshotFile]:
        """With at least the values of `columns`, and the bounds of `bounded`."""

    def deleted(self, files: Sequence[SnapshotFile]) -> Iterable[Sequence[int]]:
        """For each of some files with deletes, the positions of its deleted rows, in order."""
