"""The requests that foldc makes of an object store."""

from __future__ import annotations

import errno
import io
import os
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import IO, Any, TypeVar

from foldc.runtime.io.storage.names import FOLDER_MARKER
from foldc.runtime.io.storage.protocol import IMMUTABLE, Entry, ListedFile
from foldc.runtime.io.storage.stores.clients import connection_to
from foldc.runtime.io.storage.stores.failures import OTHER_REGION, store_errors
from foldc.runtime.io.storage.stores.folders import VersionedContent
from foldc.runtime.io.storage.stores.stream import BUFFER_BYTES, ObjectStream
from foldc.runtime.io.storage.stores.waiting import Waiter, concurrently

T = TypeVar("T")

# S3 takes at most 10,000 upload parts for an object, each but the last of at least 5 MiB.
UPLOAD_PART_BYTES = 16 * 2**20
MOST_UPLOAD_PARTS = 10_000
UPLOADS_AT_ONCE = 8
CONDITIONAL_TRIES = 3


def _entry(name: str, meta: Any) -> Entry:
    return Entry(name, "file", meta["size"], meta["e_tag"] or "")


class Bucket:
    """Paths are whole URIs that start with `root`, the scheme and the authority."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._waiter = Waiter()
        self._connection = connection_to(root.partition(":")[0].lower() + root[root.index(":") :])

    @property
    def _client(self) -> Any:
        return self._connection.client()

    def _key(self, path: str) -> str:
        return path[len(self._root) :].strip("/")

    def _request(self, path: str, call: Callable[[str], T]) -> T:
        """`call` takes the path's key."""

        def send() -> T:
            with store_errors(path):
                return self._waiter.result_of(lambda: call(self._key(path)))

        try:
            return send()
        except OSError as error:
            if error.errno != OTHER_REGION:
                raise
        self._waiter.result_of(self._connection.move_to_its_region)
        return send()

    def _files(self, folder: str, metas: Any) -> list[Entry]:
        start = len(key) + 1 if (key := self._key(folder)) else 0
        entries = [_entry(meta["path"][start:], meta) for meta in metas if meta["path"][start:]]
        # Consoles mark a folder by an empty object whose name ends in a slash, which the library leaves off.
        parents = {entry.name.rpartition("/")[0] for entry in entries}
        return [
            entry
            for entry in entries
            if entry.size or (entry.name not in parents and self._is_empty_file(folder, entry.name))
        ]

    def _is_empty_file(self, folder: str, name: str) -> bool:
        is_marker = name.rpartition("/")[2].startswith("_") or name.endswith(FOLDER_MARKER)
        return is_marker or self.head(f"{folder}/{name}") is not None

    def objects(self, folder: str) -> list[Entry]:
        return self._files(folder, self._request(folder, lambda key: self._client.list(key).collect()))

    def children(self, folder: str) -> list[Entry]:
        found = self._request(folder, lambda key: self._client.list_with_delimiter(key))
        folders = [Entry(prefix.rpartition("/")[2], "folder") for prefix in found["common_prefixes"]]
        return folders + self._files(folder, found["objects"])

    def has_objects(self, folder: str) -> bool:
        return self._request(folder, lambda key: any(self._client.list(key, chunk_size=1)))

    def _status(self, path: str) -> Entry:
        return _entry(path.rpartition("/")[2], self._request(path, lambda key: self._client.head(key)))

    def head(self, path: str) -> Entry | None:
        try:
            return self._status(path)
        except FileNotFoundError:
            return None

    def read(self, path: str) -> VersionedContent | None:
        def get(key: str) -> VersionedContent:
            answer = self._client.get(key)
            # Google's store takes its own number as a condition, and the others take the ETag.
            version = f"{answer.meta['e_tag']} {answer.meta['version'] or ''}"
            return VersionedContent(bytes(answer.bytes()), version)

        try:
            return self._request(path, get)
        except FileNotFoundError:
            return None

    def write_if(self, path: str, content: bytes, version: str | None) -> bool:
        tag, _, number = (version or "").rpartition(" ")
        mode = "create" if version is None else {"e_tag": tag, **({"version": number} if number else {})}
        # The library does not send it again after a dropped connection, since the first copy may have arrived.
        # Then the next is refused, and the caller can tell by reading.
        for tries_left in reversed(range(CONDITIONAL_TRIES)):
            try:
                self._request(path, lambda key: self._client.put(key, content, mode=mode, use_multipart=False))
                return True
            except (FileExistsError, FileNotFoundError):
                break
            except OSError as error:
                if error.errno != errno.EIO or not tries_left:
                    raise
        return False

    def commit_if(self, path: str, content: bytes, version: str | None) -> bool:
        """As `write_if`, but also true if the refusal is for an earlier copy of this very request."""
        if self.write_if(path, content, version):
            return True
        found = self.read(path)
        return found is not None and found.content == content

    def fetch(self, file: ListedFile, start: int, end: int) -> memoryview:
        """Fails rather than mix two versions of the object."""
        options = {"range": (start, end)} | ({} if file.version == IMMUTABLE else {"if_match": file.version})
        return self._request(file.path, lambda key: memoryview(self._client.get(key, options=options).bytes()))

    def open(self, file: ListedFile) -> IO[bytes]:
        if not file.version:
            found = self._status(file.path)
            file = file._replace(size=found.size, version=found.version)
        return io.BufferedReader(ObjectStream(file.size, partial(self.fetch, file)), BUFFER_BYTES)

    def upload(self, source: str, path: str) -> Any:
        """Sends a local file. The object appears, whole, when `finish` is given the result."""
        import obstore

        part_size = max(UPLOAD_PART_BYTES, -(-os.path.getsize(source) // MOST_UPLOAD_PARTS))

        def send(key: str) -> Any:
            client = self._connection.client(for_uploads=True)
            writer = obstore.open_writer(client, key, buffer_size=part_size, max_concurrency=3)
            with open(source, "rb") as file:
                while block := file.read(part_size):
                    writer.write(block)
            return writer

        return self._request(path, send)

    def finish(self, upload: Any, path: str) -> None:
        self._request(path, lambda _: upload.close())

    def put(self, sources: Mapping[str, str]) -> None:
        def send(path: str) -> None:
            self.finish(self.upload(sources[path], path), path)

        self._waiter.result_of(lambda: concurrently(send, sources, UPLOADS_AT_ONCE))

    def remove(self, paths: Collection[str]) -> None:
        """Those that have already gone are no failure."""
        try:
            if paths:
                self._request(self._root, lambda _: self._client.delete(list(map(self._key, paths))))
        except FileNotFoundError:  # Unlike S3, Google's and Azure's stores stop at the first.
            for path in paths if len(paths) > 1 else ():
                self.remove([path])
