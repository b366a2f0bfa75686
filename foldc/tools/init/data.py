"""Finds the data files that a path on the command line names."""

import os
from pathlib import Path
from typing import NamedTuple

from foldc.model.errors import JobError
from foldc.runtime.io.formats.text import is_decoded
from foldc.runtime.io.storage.files import InputFile, storage_of
from foldc.runtime.io.storage.listing import Listing, literal_start
from foldc.runtime.io.storage.names import URI_ROOT, PathName, is_uri
from foldc.runtime.io.storage.table_folders import refuse_table_folders


class Data(NamedTuple):
    # The file or folder that the path names before any glob.
    start: str
    glob: list[str]
    files: list[InputFile]

    @property
    def is_one_file(self) -> bool:
        return self.files[0].path == self.start


def find_data(path: str) -> Data:
    storage, root = storage_of(path), URI_ROOT.match(path)
    folder = f"{root[0]}/" if root else "/" if path.startswith("/") else os.getcwd()
    names = [PathName(name, name) for name in path[root.end() if root else 0 :].split("/") if name not in ("", ".")]
    listing = Listing(storage, folder, names)
    refuse_table_folders(listing)
    if not (files := listing.files):
        raise JobError(f"{path} is not a file, and names none")
    start, glob = literal_start(storage, folder, names)
    return Data(start, [name.text for name in glob], files)


def path_from(folder: Path, data: Data) -> str:
    start = data.start
    if not is_uri(start):
        above, name = os.path.split(start)
        start = os.path.relpath(os.path.join(os.path.realpath(above), name), folder.resolve())
    path = "/".join([start.rstrip("/"), *data.glob]).removeprefix("./")
    if not is_decoded(path):
        raise JobError("a pipeline cannot name a file whose path is not UTF-8")
    return path
