"""The requests that foldc makes of an object store."""

from __future__ import annotations

import io
import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO, Any

from foldc.runtime.storage.files import Entry, InputFile
from foldc.runtime.storage.stores.clients import client_for, store_errors
from foldc.runtime.storage.stores.folders import Stored
from foldc.runtime.storage.stores.stream import BUFFER_BYTES, ObjectStream

# S3 takes at most 10,000 pieces for an object, each but the last of at least 5 MiB.
PIECE_BYTES = 16 * 2**20
MOST_PIECES = 10_000
UPLOADS_AT_ONCE = 8


def _entry(name: str, meta: Any) -> Entry:
    return Entry(name, "file", meta["size"], meta["e_tag"] or "")


class Bucket:
    """Paths are whole URIs that start with `root`, the scheme and the authority."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._client = client_for(root.partition(":")[0].lower() + root[root.index(":") :])

    def _key(self, path: str) -> str:
        return path[len(self._root) :].strip("/")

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
        return name.rpartition("/")[2].startswith("_") or self.head(f"{folder}/{name}") is not None

    def objects(self, folder: str) -> list[Entry]:
        with store_errors(folder):
            metas = self._client.list(self._key(folder)).collect()
        return self._files(folder, metas)

    def children(self, folder: str) -> list[Entry]:
        with store_errors(folder):
            found = self._client.list_with_delimiter(self._key(folder))
        folders = [Entry(prefix.rpartition("/")[2], "folder") for prefix in found["common_prefixes"]]
        return folders + self._files(folder, found["objects"])

    def has_objects(self, folder: str) -> bool:
        with store_errors(folder):
            return any(self._client.list(self._key(folder), chunk_size=1))

    def head(self, path: str) -> Entry | None:
        try:
            with store_errors(path):
                return _entry(path.rpartition("/")[2], self._client.head(self._key(path)))
        except FileNotFoundError:
            return None

    def read(self, path: str) -> Stored | None:
        try:
            with store_errors(path):
                answer = self._client.get(self._key(path))
                # Google's store takes its own number as a condition, and the others take the ETag.
                version = f"{answer.meta['e_tag']} {answer.meta['version'] or ''}"
                return Stored(bytes(answer.bytes()), version)
        except FileNotFoundError:
            return None

    def write_if(self, path: str, content: bytes, version: str | None) -> bool:
        tag, _, number = (version or "").rpartition(" ")
        mode = "create" if version is None else {"e_tag": tag, **({"version": number} if number else {})}
        try:
            with store_errors(path):
                self._client.put(self._key(path), content, mode=mode, use_multipart=False)
        except (FileExistsError, FileNotFoundError):
            return False
        return True

    def fetch(self, file: InputFile, start: int, end: int) -> memoryview:
        """Fails rather than mix two versions of the object."""
        options = {"range": (start, end), "if_match": file.version}
        with store_errors(file.path):
            return memoryview(self._client.get(self._key(file.path), options=options).bytes())

    def open(self, file: InputFile) -> IO[bytes]:
        if not file.version:
            with store_errors(file.path):
                file = InputFile(file.path, *_entry("", self._client.head(self._key(file.path)))[2:4])
        return io.BufferedReader(ObjectStream(file.size, partial(self.fetch, file)), BUFFER_BYTES)

    def upload(self, source: str, path: str) -> Any:
        """Sends a local file. The object appears, whole, when `finish` is given the result."""
        import obstore

        piece = max(PIECE_BYTES, -(-os.path.getsize(source) // MOST_PIECES))
        with open(source, "rb") as file, store_errors(path):
            writer = obstore.open_writer(self._client, self._key(path), buffer_size=piece, max_concurrency=3)
            while block := file.read(piece):
                writer.write(block)
        return writer

    def finish(self, upload: Any, path: str) -> None:
        with store_errors(path):
            upload.close()

    def put(self, sources: Mapping[str, str]) -> None:
        threads = ThreadPoolExecutor(UPLOADS_AT_ONCE, "foldc store")
        try:
            list(threads.map(lambda path: self.finish(self.upload(sources[path], path), path), sources))
        finally:
            threads.shutdown(cancel_futures=True)

    def remove(self, paths: Collection[str]) -> None:
        if paths:
            with store_errors(self._root):
                self._client.delete(list(map(self._key, paths)))
