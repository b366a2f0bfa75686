"""Refuses a run that would write over its inputs, its code, or another of its own outputs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from foldc.model.errors import JobError, MisplacedReport
from foldc.model.specs import Output
from foldc.model.wording import shown_path
from foldc.runtime.io.storage.names import URI_ROOT, PathName, is_within, would_read

_SAME_SCHEME = {"s3a": "s3", "s3n": "s3", "abfss": "abfs", "wasb": "abfs", "wasbs": "abfs"}


class Written(NamedTuple):
    # How to call it.
    kind: str
    path: str
    # A file that it will hold or be.
    file: str

    @classmethod
    def output(cls, path: str, folder_of: Output | None) -> Written:
        """`folder_of` is the output's spec if the path is a folder of parts."""
        if folder_of is None:
            return cls("output", path, path)
        bins = (f"{column}=" for column in folder_of.bins)
        return cls("output", path, os.path.join(path, *bins, f"part-0{folder_of.format.extension}"))


def one_spelling(path: str) -> str:
    """The same text for all the URIs of one object."""
    if not (root := URI_ROOT.match(path)):
        return path
    scheme, _, authority = root[0].lower().partition("://")
    scheme = _SAME_SCHEME.get(scheme, scheme)
    if scheme == "abfs":
        container, _, host = authority.partition("@")
        authority = f"{container}@{host.partition('.')[0] or os.environ.get('AZURE_STORAGE_ACCOUNT_NAME', '')}"
    elif scheme == "hdfs":
        authority = authority.removesuffix(":8020")
    return f"{scheme}://{authority}{path[root.end() :]}"


def _overlap(written: Written, other_kind: str, other: str) -> JobError:
    error = MisplacedReport if "report" in (written.kind, other_kind) else JobError
    return error(f"{written.kind} {shown_path(written.path)} overlaps {other_kind} {shown_path(other)}")


class Overlaps:
    """All that a run writes, by resolved paths. Making it refuses two of them that overlap each other."""

    def __init__(self, written: Iterable[Written]) -> None:
        self._written = sorted(
            ((one_spelling(each.path), each) for each in written), key=lambda pair: pair[0].split("/")
        )
        for (outer, other), (inner, each) in pairwise(self._written):
            if is_within(inner, outer):
                raise _overlap(each, other.kind, other.path)

    def refuse_holding(self, kind: str, real_paths: Mapping[str, str]) -> None:
        """`real_paths` has where each file that must stay is, with links followed."""
        starts = tuple(path.lower() for path, _ in self._written)
        for file, real in zip(real_paths, map(one_spelling, real_paths.values()), strict=True):
            for path, each in self._written if real.lower().startswith(starts) else ():
                if is_within(real, path):
                    raise _overlap(each, kind, file)

    def refuse_touching(self, kind: str, path: str) -> None:
        """For a file or folder that must stay, with all that is in it."""
        other = one_spelling(path)
        for written, each in self._written:
            if is_within(other, written) or is_within(written, other):
                raise _overlap(each, kind, path)

    def refuse_source_code(self) -> None:
        """By its name, which also covers a program and whatever a pipeline's functions import."""
        for _, each in self._written:
            if re.search(r"\.(fold|py)\Z", each.path) and os.path.isfile(each.path):
                raise _overlap(each, "the source file", each.path)

    def may_reach(self, folder: str) -> bool:
        """Whether anything is written on the folder's store. One that is not needed may lack credentials."""
        root = URI_ROOT.match(one_spelling(folder))
        # Hadoop fills in the authority of `hdfs:///`, and makes a local path of `file://`.
        return not root or root[1] == "file" or any(path.startswith(root[0]) for path, _ in self._written)

    def refuse_finding(self, input: str, start: str, names: Sequence[PathName]) -> None:
        """The names lead on from `start`. An output that an input would find makes each run feed on the last."""
        start = one_spelling(start)
        for path, each in self._written:
            file = one_spelling(each.file)
            is_found = is_within(file, start) and would_read(names, file[len(start) :].lstrip("/").split("/"))
            if is_found or is_within(start, path):
                raise _overlap(each, "input", input)
