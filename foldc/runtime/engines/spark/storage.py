"""Files at URIs, through Hadoop's FileSystem API, with whatever file systems and credentials the cluster has."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

from foldc.model.errors import JobError
from foldc.runtime.engines.ranges import ranged_stream
from foldc.runtime.engines.spark.failures import spark_failure
from foldc.runtime.engines.spark.session import Cluster
from foldc.runtime.storage.files import Destination, Entry, InputFile, Storage, storage_of
from foldc.runtime.storage.names import is_uri

if TYPE_CHECKING:
    from foldc.runtime.storage.staged import Staged

STORAGE_BUFFER_BYTES = 2**16


def spark_path(path: str) -> str:
    """Spark would look for a bare path on the cluster's default file system."""
    return path if is_uri(path) else f"file://{path}"


@contextmanager
def _storage_errors(uri: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if failure := spark_failure(error, ""):
            raise JobError(f"{uri}: {failure}") from None
        raise


class HadoopStorage:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def storage_of(self, path: str) -> Storage:
        """A plain path is always a local one."""
        return self if is_uri(path) else storage_of(path)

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

    def resolved(self, path: str) -> str:
        """A `file:` URI gives the local path that it stands for."""
        with self._at(path) as (system, place):
            parts = system.makeQualified(place).toUri()
            scheme, rest = parts.getScheme().lower(), parts.getPath()
            return os.path.realpath(rest) if scheme == "file" else f"{scheme}://{parts.getAuthority() or ''}{rest}"

    def entry(self, path: str) -> Entry | None:
        with self._at(path) as (system, place):
            return _entry(system.getFileStatus(place)) if system.exists(place) else None

    def listing(self, folder: str) -> list[Entry]:
        with self._at(folder) as (system, path):
            return sorted(map(_entry, system.listStatus(path)))

    def walk(self, uri: str, prefix: str = "") -> Iterator[Entry]:
        """Everything under a folder, named by its relative path, each folder before its contents."""
        for entry in self.listing(uri):
            yield entry._replace(name=prefix + entry.name)
            if entry.kind == "folder":
                yield from self.walk(f"{uri}/{entry.name}", f"{prefix}{entry.name}/")

    def open(self, file: InputFile) -> IO[bytes]:
        with self._at(file.path) as (system, path):
            stream = system.open(path)

        def fetch(offset: int, size: int) -> bytes:
            with _storage_errors(file.path):
                stream.seek(offset)
                chunk: bytes = stream.readNBytes(size)
            if len(chunk) < size:
                raise OSError("it has become shorter since it was listed")
            return chunk

        return ranged_stream(fetch, file.size, STORAGE_BUFFER_BYTES, stream.close)

    def open_shared(self, path: str) -> IO[bytes]:
        """A file that a worker has written, here or at a URI."""
        storage = self.storage_of(path)
        if not (entry := storage.entry(path)):
            raise unshared(path.rpartition("/")[0])
        return storage.open(InputFile(path, entry.size))

    def stage(self, destination: Destination) -> Staged:
        from foldc.runtime.engines.spark.staging import StagedAtUri

        return StagedAtUri(destination, self)

    @contextmanager
    def through_local_file(self, path: str) -> Iterator[str]:
        """A local path to write, whose file is then at `path`."""
        if not is_uri(path):
            yield path
            return
        with tempfile.NamedTemporaryFile(prefix="foldc-") as local:
            yield local.name
            with self._at(path) as (system, place):
                system.copyFromLocalFile(self._path(spark_path(local.name)), place)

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


def unshared(folder: str) -> JobError:
    return JobError(
        f"the driver cannot see all that the workers wrote in {folder}; "
        "on a cluster, write to a URI or a folder that all its machines share"
    )


def _entry(status: Any) -> Entry:
    name = status.getPath().getName()
    if status.isDirectory():
        return Entry(name, "folder")
    return Entry(name, "file", status.getLen())
