"""Files at URIs, through Hadoop's FileSystem API, with whatever file systems and credentials the cluster has."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from foldc.model.errors import JobError
from foldc.runtime.engines.spark.failures import spark_failure
from foldc.runtime.engines.spark.session import Cluster

URI_ROOT = re.compile("[A-Za-z][A-Za-z0-9+.-]*://[^/]*")
STORAGE_BUFFER_BYTES = 2**16


def is_uri(path: str) -> bool:
    return URI_ROOT.match(path) is not None


def spark_path(path: str) -> str:
    """Spark would look for a bare path on the cluster's default file system."""
    return path if is_uri(path) else f"file://{path}"


class StoredEntry(NamedTuple):
    name: str
    is_folder: bool
    size: int


@contextmanager
def _storage_errors(uri: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if failure := spark_failure(error, ""):
            raise JobError(f"{uri}: {failure}") from None
        raise


class _StoredStream(io.RawIOBase):
    def __init__(self, uri: str, stream: Any, size: int) -> None:
        self._uri = uri
        self._stream = stream
        self._size = size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _storage_errors(self._uri):
            chunk = self._stream.readNBytes(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with _storage_errors(self._uri):
            position: int = offset + (0, self._stream.getPos(), self._size)[whence]
            self._stream.seek(position)
        return position

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._stream.close()


class Storage:
    """A URI is its scheme and authority, then plain text: as in Spark, `%20` is three characters of a name."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    @contextmanager
    def _at(self, uri: str) -> Iterator[tuple[Any, Any]]:
        context: Any = self._cluster.spark.sparkContext
        with _storage_errors(uri):
            path = self._path(uri)
            system = path.getFileSystem(context._jsc.hadoopConfiguration())
            # The local one would hide checksum files from a listing, and leave new ones in outputs.
            yield system.getRawFileSystem() if uri.lower().startswith("file:") else system, path

    def _path(self, uri: str) -> Any:
        return getattr(self._cluster.spark._jvm, "org.apache.hadoop.fs.Path")(uri)

    def qualified(self, uri: str) -> str:
        """One spelling for each place: with its authority, and without `.`, `..` or a final slash."""
        with self._at(uri) as (system, path):
            parts = system.makeQualified(path).toUri()
            return f"{parts.getScheme().lower()}://{parts.getAuthority() or ''}{parts.getPath()}"

    def entry(self, uri: str) -> StoredEntry | None:
        with self._at(uri) as (system, path):
            return _stored_entry(system.getFileStatus(path)) if system.exists(path) else None

    def listing(self, uri: str) -> list[StoredEntry]:
        with self._at(uri) as (system, path):
            return sorted(map(_stored_entry, system.listStatus(path)))

    def walk(self, uri: str, prefix: str = "") -> Iterator[StoredEntry]:
        """Everything under a folder, named by its relative path, each folder before its contents."""
        for entry in self.listing(uri):
            yield entry._replace(name=prefix + entry.name)
            if entry.is_folder:
                yield from self.walk(f"{uri}/{entry.name}", f"{prefix}{entry.name}/")

    def open(self, uri: str) -> IO[bytes]:
        with self._at(uri) as (system, path):
            stream = _StoredStream(uri, system.open(path), system.getFileStatus(path).getLen())
        return io.BufferedReader(stream, STORAGE_BUFFER_BYTES)

    def write(self, uri: str, content: bytes) -> None:
        with self._at(uri) as (system, path):
            stream = system.create(path)
            try:
                stream.write(content)
            finally:
                stream.close()

    def make_folder(self, uri: str) -> None:
        with self._at(uri) as (system, path):
            if not system.mkdirs(path):
                raise JobError(f"cannot make the folder {uri}")

    def rename(self, uri: str, new: str) -> None:
        """Hadoop would move a path into a folder that has the new name, so nothing may have it."""
        with self._at(uri) as (system, path):
            if system.exists(self._path(new)) or not system.rename(path, self._path(new)):
                raise JobError(f"cannot rename {uri} to {new}")

    def copy_permissions(self, uri: str, to: str) -> None:
        with self._at(uri) as (system, path):
            system.setPermission(self._path(to), system.getFileStatus(path).getPermission())

    def remove(self, uri: str) -> None:
        with self._at(uri) as (system, path):
            system.delete(path, True)


def _stored_entry(status: Any) -> StoredEntry:
    return StoredEntry(status.getPath().getName(), status.isDirectory(), status.getLen())
