"""What the names in a path mean: globs, hidden names, URIs and `column=value` folders."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

MANIFEST_NAME = "_SUCCESS"
# EMR puts an empty file beside each folder, under the folder's name with this ending.
FOLDER_MARKER = "_$folder$"
NULL_BIN = "__HIVE_DEFAULT_PARTITION__"
URI_ROOT = re.compile("([A-Za-z][A-Za-z0-9+.-]*)://[^/]*")
# How the earliest foldc named the bin of a long value: its first 12 characters and its digest.
EARLY_DIGEST = re.compile("(?:[^%@]|%[0-9A-F]{2}){12,48}@[0-9a-f]{32}")

# The column and the value of each `column=value` folder, outermost first. None is a null.
Partitions = tuple[tuple[str, str | None], ...]


class PathName(NamedTuple):
    """One name between the slashes of a path."""

    text: str
    # The same name as a glob, in which what came from a text param matches only itself.
    pattern: str

    @property
    def is_glob(self) -> bool:
        return self.pattern != glob.escape(self.text)


def is_uri(path: str) -> bool:
    return URI_ROOT.match(path) is not None


def without_file_scheme(location: str) -> str:
    """Tables spell a local path as `file:/lake` or `file:///lake`, too."""
    return re.sub("^file:(//)?(?=/)", "", location)


def percent_decoded(text: str) -> str:
    """Bytes that are not UTF-8 become lone surrogates."""
    if "%" not in text:
        return text
    from urllib.parse import unquote

    return unquote(text, errors="surrogateescape")


def partitions_of(folder: str) -> Partitions:
    pairs = (name.split("=", 1) for name in folder.split("/") if "=" in name)
    return tuple(
        (percent_decoded(column), None if value == NULL_BIN else percent_decoded(value))
        for column, value in pairs
        if "@" not in value or not EARLY_DIGEST.fullmatch(value)
    )


def below(path: str, folder: str) -> str:
    """A path less the leading names that it shares with a folder's."""
    folder = folder.rstrip("/")
    while folder and not path.startswith(f"{folder}/"):
        folder = folder.rpartition("/")[0]
    return path.removeprefix(f"{folder}/")


def folders_above(path: str) -> list[str]:
    """Outermost first. The root of an absolute path is the empty text."""
    start = root.end() if (root := URI_ROOT.match(path)) else 0
    return [path[:index] for index in range(start, len(path)) if path[index] == "/"]


def is_data_name(name: str) -> bool:
    return not name.startswith(("_", "."))


def name_matches(name: str, pattern: str) -> bool:
    hidden = name == MANIFEST_NAME or (name.startswith(".") and not pattern.startswith("."))
    return not hidden and fnmatch.fnmatchcase(name, pattern)


def would_read(names: Sequence[PathName], parts: Sequence[str]) -> bool:
    """Whether the names would find a file with these parts, were it there."""
    if not names:
        return all(map(is_data_name, parts))
    if names[0].pattern == "**":
        deeper = bool(parts) and name_matches(parts[0], "*") and would_read(names, parts[1:])
        return deeper or would_read(names[1:], parts)
    if not parts:
        return False
    return (parts[0] == names[0].text or name_matches(parts[0], names[0].pattern)) and would_read(names[1:], parts[1:])


def is_within(path: str, folder: str) -> bool:
    if (path + "/").startswith(folder.rstrip("/") + "/"):
        return True
    # Some file systems ignore case.
    head = path[: len(folder)]
    alike = (path.lower() + "/").startswith(folder.lower() + "/")
    return alike and os.path.exists(head) and os.path.exists(folder) and os.path.samefile(head, folder)
