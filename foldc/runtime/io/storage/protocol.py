"""The protocol that local files and each object store implement."""

from __future__ import annotations

from collections.abc import Sequence
from typing import IO, Literal, NamedTuple, Protocol

from foldc.runtime.io.storage.manifest import Manifest
from foldc.runtime.io.storage.names import Partitions
from foldc.runtime.io.storage.sink import DataSink, Destination

# The version of an object that is never replaced.
IMMUTABLE = "*"


class ListedFile(NamedTuple):
    """A file as it was when it was listed."""

    # Absolute, or a URI.
    path: str
    size: int = 0
    # Differs once the file has been written to or replaced. Empty where that cannot be known.
    version: str = ""
    # As a dict, it has the innermost folder's value for each column.
    partitions: Partitions = ()
    # For a file of a table, a digest of all else that decides its rows: its deletes, values and columns' mapping.
    table_digest: str = ""


class Entry(NamedTuple):
    """What has a name in a folder. For a link, what it leads to."""

    name: str
    kind: Literal["file", "folder", "device", "nothing"]
    size: int = 0
    # A folder has one only where it can be swapped for another.
    version: str = ""
    is_link: bool = False


class Storage(Protocol):
    """A URI is its scheme and authority, then plain text: `%20` is three characters of a name."""

    def resolved(self, path: str) -> str:
        """One spelling for each path: absolute, with links followed, and without `.`, `..` or a final slash."""

    def entry(self, path: str) -> Entry | None: ...

    def listing(self, folder: str, deep: bool = False) -> list[Entry]:
        """In name order. `deep` says that all folders inside will be listed next, so a store fetches them at once."""

    def open(self, file: ListedFile) -> IO[bytes]: ...

    def manifest(self, folder: str) -> Manifest | None:
        """That of an output of foldc's, from which files have been listed."""

    def changed_file(self, files: Sequence[ListedFile]) -> ListedFile | None:
        """One that is no longer as it was listed, unless reading it would have failed for that."""

    def sink(self, destination: Destination) -> DataSink: ...
