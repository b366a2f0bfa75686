"""What a table format defines for `LakeSink`: one attempt to commit the next version of a table."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Self

import pyarrow

from foldc.model.formats import Columns
from foldc.runtime.io.formats.parquet_schema import Stored
from foldc.runtime.io.tables.lake.snapshot import Snapshot, SnapshotFile
from foldc.runtime.io.tables.sink import Mode, OldTable

# The property that marks a table which foldc made.
MADE_BY_FOLDC = "foldc.created"

# The value of each of a table's partition fields.
Partition = tuple[Any, ...]


class Layout(NamedTuple):
    """The columns of a table, and how its data files hold them."""

    columns: Sequence[Stored]
    # An Arrow schema with a field for each, which has its name, its field id and its nullability in a file.
    schema: Any
    compression: str = "snappy"

    def of(self, names: Collection[str]) -> Layout:
        """With only these columns, in the table's order."""
        positions = [index for index, column in enumerate(self.columns) if column.name in names]
        return Layout([self.columns[index] for index in positions], pyarrow.schema(map(self.schema.field, positions)))


class NewFile(NamedTuple):
    location: str
    size: int
    partition: Partition
    # PyArrow's `FileMetaData`.
    footer: Any


class Transaction:
    """It starts from one version, or from no table, and changes nothing until `commit`."""

    # These are known once it has begun.
    layout: Layout
    # Whether a file that an engine wrote can be a data file as it is, if its columns have the layout's types.
    takes_staged_files = False

    def errors(self) -> AbstractContextManager[None]:
        """Turns the library's failures into JobError."""
        raise NotImplementedError

    def renewed(self) -> Self | None:
        """Another that starts from the latest version. None if this one does."""
        raise NotImplementedError

    def old_table(self, mode: Mode) -> OldTable | None:
        """Refuses a table, or a place for one, that cannot be written in this mode."""
        raise NotImplementedError

    def snapshot(self) -> Snapshot:
        """The version that it starts from, if there is an old table."""
        raise NotImplementedError

    def begin(self, columns: Columns, bins: Sequence[str], scratch: str) -> None:
        """Plans to add these columns, or to create the table with them and with `bins` as its partition columns."""
        raise NotImplementedError

    def check(self, batches: Iterable[Any]) -> None:
        """Refuses new rows that break the table's constraints. All batches, here and below, are in the layout."""

    def partition_fields(self, batch: Any) -> list[Any]:
        """An array for each partition field."""
        raise NotImplementedError

    def location_of(self, name: str, partition: Partition) -> str:
        """Where a new data file goes."""
        raise NotImplementedError

    def prepare(self, mode: Mode, added: Sequence[NewFile], removed: Sequence[SnapshotFile]) -> list[str]:
        """Gives the locations of the metadata files that it wrote."""
        raise NotImplementedError

    def commit(self) -> bool:
        """False if another writer has committed since its start. After an error, nobody knows if it took effect."""
        raise NotImplementedError

    def settle(self) -> None:
        """The upkeep that the format asks for after a commit."""
