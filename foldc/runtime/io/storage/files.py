"""The one interface to files, local or at a URI: list, open and publish."""

from __future__ import annotations

from typing import IO, TYPE_CHECKING

from foldc.model.errors import JobError
from foldc.model.wording import shown_path
from foldc.runtime.io.storage.names import URI_ROOT, partitions_of
from foldc.runtime.io.storage.protocol import ListedFile, Storage

if TYPE_CHECKING:
    from foldc.runtime.io.storage.stores.objects import Bucket


class InputFile(ListedFile):
    """A listed file that finds its own storage."""

    @property
    def is_local(self) -> bool:
        return URI_ROOT.match(self.path) is None

    @property
    def identity(self) -> str:
        """Is the same in another run only if the file's rows are."""
        return f"{self.path}\0{self.version}{self.table_digest}"

    def open(self) -> IO[bytes]:
        """The bytes as they are stored. The stream can `seek` and `readinto`, and fails with OSError."""
        return storage_of(self.path).open(self)


def _local_storage(_: str) -> Storage:
    from foldc.runtime.io.storage.local.files import LocalStorage

    return LocalStorage()


def _object_store(root: str) -> Storage:
    from foldc.runtime.io.storage.stores.files import StoreStorage

    return StoreStorage(root)


# Each takes a URI's scheme and authority.
STORAGE_BY_SCHEME = {"": _local_storage, **dict.fromkeys(("s3", "s3a", "gs", "abfs", "abfss"), _object_store)}


def storage_of(path: str) -> Storage:
    root = URI_ROOT.match(path)
    start, scheme = (root[0], root[1].lower()) if root else ("", "")
    if scheme not in STORAGE_BY_SCHEME:
        # The rest of it may hold a password.
        raise JobError(f"this program cannot reach {scheme}:// URLs; it takes local paths, s3://, gs:// and abfs://")
    return STORAGE_BY_SCHEME[scheme](start)


def bucket_of(path: str) -> Bucket | None:
    """None for a local path."""
    if not (root := URI_ROOT.match(path)):
        return None
    from foldc.runtime.io.storage.stores.objects import Bucket

    storage_of(path)  # Refuses an unknown scheme.
    return Bucket(root[0])


def file_at(path: str) -> InputFile:
    """The one file with this path."""
    storage = storage_of(path)
    entry = storage.entry(path)
    if entry is None or entry.kind != "file":
        raise JobError(f"{shown_path(path)} is not a file")
    return InputFile(path, entry.size, entry.version, partitions_of(path.rpartition("/")[0]))
