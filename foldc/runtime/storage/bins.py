"""The names of bin folders: Hive-style, inside the output, and distinct for distinct values."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from foldc.model.specs import Output
from foldc.runtime.storage.names import NULL_BIN, extension_of, percent_encoded

# In bytes. Twice this, as hex, still fits in a folder's name.
LONGEST_BIN_VALUE = 120
LONG_BIN_HEAD = 12
LONGEST_FILE_NAME = 255


class LongValue(NamedTuple):
    """All that a folder's name keeps of a value that is too long for it."""

    # The first LONG_BIN_HEAD characters.
    head: str
    sha256: str


def _long_value(value: str) -> LongValue:
    return LongValue(value[:LONG_BIN_HEAD], hashlib.sha256(value.encode()).hexdigest())


def _bin_name(column: str, value: str | LongValue | None, escape_capitals: bool) -> str:
    # Readers pass over names that start with `_` or `.`.
    prefix = re.sub("^[_.]", lambda match: f"%{ord(match[0]):02X}", percent_encoded(column)) + "="
    if value is None:
        return prefix + NULL_BIN
    if isinstance(value, str):
        encoded = percent_encoded(value)
        if value.upper() == NULL_BIN:
            encoded = "%5F" + encoded[1:]
        if escape_capitals:
            encoded = re.sub("(%..)|[A-Z]", lambda match: match[1] or f"%{ord(match[0]):02X}", encoded)
        if len(value.encode()) <= LONGEST_BIN_VALUE and len(prefix + encoded) <= LONGEST_FILE_NAME:
            return prefix + encoded
        value = _long_value(value)
    # Percent-encoding leaves no `@`, so this is never the name of a short value.
    return f"{prefix}{percent_encoded(value.head)}@{value.sha256[:32]}"


def bin_folders(
    columns: Sequence[str], keys: Collection[tuple[str | LongValue | None, ...]], ignores_case: bool
) -> list[str]:
    """The relative folder for each key, which holds the text of each bin column.

    Where the file system ignores case, values that differ only by case have their capitals escaped.
    """
    names = []
    for index, column in enumerate(columns):
        plain = {value: _bin_name(column, value, False) for value in {key[index] for key in keys}}
        alike = Counter(name.lower() for name in plain.values() if ignores_case)
        names.append(
            {
                value: _bin_name(column, value, True) if alike[name.lower()] > 1 else name
                for value, name in plain.items()
            }
        )
    return ["/".join(name[value] for name, value in zip(names, key, strict=True)) for key in keys]


def bin_value_of_token(token: str) -> str | LongValue | None:
    """Reads the name that an engine stages a bin under: `none`, the value in hex, or its head in hex and a digest."""
    if token == "none":
        return None
    head, _, digest = token.partition("-")
    text = bytes.fromhex(head).decode()
    return LongValue(text, digest) if digest else text


def placed_parts(
    output: Output, parts: Mapping[tuple[str | LongValue | None, ...], Sequence[str]], ignores_case: bool
) -> Iterator[tuple[str, str]]:
    """Each part's file, and its path inside the output. A key is the text of each bin column, or `()`."""
    folders = bin_folders(output.bins, parts, ignores_case)
    for folder, files in zip(folders, parts.values(), strict=True):
        for number, file in enumerate(files):
            # Padded, so that name order is the order given.
            name = f"part-{number:0{len(str(len(files) - 1))}}{extension_of(output)}"
            yield file, f"{folder}/{name}" if folder else name
