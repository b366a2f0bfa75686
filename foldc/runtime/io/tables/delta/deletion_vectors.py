"""Reads a deletion vector, as Delta's protocol lays it out.

The library would read those of all files at once, as a bool for each row, and refuses to for a widened table.
"""

from __future__ import annotations

import base64
import string
import zlib
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from foldc.runtime.io.storage.files import InputFile
from foldc.runtime.io.tables.delta.opening import file_path

_MAGIC = (1681511377).to_bytes(4, "little")
_Z85 = f"{string.digits}{string.ascii_letters}.-:+=^!/*?&<>()[]{{}}@%$#"
_BASE85 = f"{string.digits}{string.ascii_uppercase}{string.ascii_lowercase}!#$%&()*+-;<=>?@^_`{{|}}~"
_UUID_CHARACTERS = 20


def deleted_positions(table: str, descriptor: Mapping[str, Any]) -> Sequence[int]:
    """Raises ValueError or OSError if the vector is damaged or gone."""
    from pyroaring import BitMap64

    content = _content(table, descriptor)
    if not content.startswith(_MAGIC):
        raise ValueError("a deletion vector is in a format that foldc does not know")
    positions = BitMap64.deserialize(content[len(_MAGIC) :])
    if len(positions) != descriptor["cardinality"]:
        raise ValueError("a deletion vector does not have as many rows as the log says")
    return positions.to_array()


def _z85_decoded(text: str) -> bytes:
    return base64.b85decode(text.translate(str.maketrans(_Z85, _BASE85)))


def _content(table: str, descriptor: Mapping[str, Any]) -> bytes:
    kind, text, size = descriptor["storageType"], descriptor["pathOrInlineDv"], descriptor["sizeInBytes"]
    if kind == "i":
        return _z85_decoded(text)[:size]
    if kind == "u":
        folder, id = text[:-_UUID_CHARACTERS], UUID(bytes=_z85_decoded(text[-_UUID_CHARACTERS:]))
        path = "/".join(filter(None, [table, folder, f"deletion_vector_{id}.bin"]))
    else:
        path = file_path(table, text)
    with InputFile(path).open() as file:
        # A byte for the file's version comes first, and each vector stands between its size and its checksum.
        file.seek((descriptor["offset"] or 1) + 4)
        content, checksum = file.read(size), file.read(4)
    if zlib.crc32(content).to_bytes(4, "big") != checksum:
        raise ValueError(f"the deletion vector in {path} is damaged")
    return content
