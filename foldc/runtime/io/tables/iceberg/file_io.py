"""Gives PyIceberg foldc's own storage, so that metadata is reached with the same credentials and errors as data."""

from __future__ import annotations

import errno
import io
import os

from pyiceberg.io import FileIO, InputFile, OutputFile

from foldc.runtime.io.storage.files import bucket_of, file_at, storage_of
from foldc.runtime.io.storage.local.disk import flush_to_disk
from foldc.runtime.io.storage.names import without_file_scheme
from foldc.runtime.io.storage.protocol import ListedFile


class _NewFile(io.BytesIO):
    """Is stored when it is closed. Each file of a table has a name that no other has had."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path

    def close(self) -> None:
        if self.closed:
            return
        content = self.getvalue()
        super().close()
        if bucket := bucket_of(self._path):
            if not bucket.commit_if(self._path, content, None):
                raise FileExistsError(errno.EEXIST, "another writer has made it", self._path)
            return
        os.makedirs(folder := os.path.dirname(self._path), exist_ok=True)
        with open(self._path, "xb") as file:
            file.write(content)
        flush_to_disk([self._path, folder])


class _File(InputFile, OutputFile):
    @property
    def _path(self) -> str:
        return without_file_scheme(self.location)

    def __len__(self) -> int:
        return file_at(self._path).size

    def exists(self) -> bool:
        return storage_of(self._path).entry(self._path) is not None

    def open(self, seekable: bool = True) -> io.BytesIO:
        with storage_of(self._path).open(ListedFile(self._path)) as stream:
            return io.BytesIO(stream.read())

    def create(self, overwrite: bool = False) -> _NewFile:
        return _NewFile(self._path)

    def to_input_file(self) -> _File:
        return self


class StorageIO(FileIO):
    """For metadata only: it holds each file whole in memory."""

    def new_input(self, location: str) -> _File:
        return _File(location)

    def new_output(self, location: str) -> _File:
        return _File(location)

    def delete(self, location: str | InputFile | OutputFile) -> None:
        path = without_file_scheme(location if isinstance(location, str) else location.location)
        if bucket := bucket_of(path):
            bucket.remove([path])
        else:
            os.remove(path)
