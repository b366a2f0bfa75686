"""Tells the scanner what to read, in the structures that its C files declare."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foldc.model.specs import Input
from foldc.model.text_values import time_format_grammar
from foldc.model.types import Type
from foldc.runtime.engines.duckdb.scanner.library import scanner_library
from foldc.runtime.formats.csv_layout import CsvLayout
from foldc.runtime.formats.rows import declared_columns

# Below this size, an input gains too little to be worth building the scanner for.
SCANNER_INPUT_BYTES = 2**25
SCANNER_BLOCK = 2**20
# For each type: the scanner's letter for it, the bytes of a value, and Arrow's name for it.
SCANNER_TYPES = {
    "text": (b"t", 16, "vu"),
    "int": (b"i", 8, "l"),
    "float": (b"f", 8, "g"),
    "decimal": (b"d", 16, "d:{0.precision},{0.scale}"),
    "bool": (b"b", 1, "c"),
    "date": (b"a", 4, "tdD"),
    "timestamp": (b"m", 8, "tsu:"),
}
SCANNER_DIRECTIVES = {"date": "YmbdHMSf", "timestamp": "YmbdHMSfz"}
SCAN_ENDED, SCAN_GAVE_UP = 1, 2


class ScannerShape(NamedTuple):
    """Files of one shape share a scan."""

    layout: CsvLayout


class _ScanColumn(ctypes.Structure):
    _fields_ = (
        ("kind", ctypes.c_char),
        *((name, ctypes.c_long) for name in ("position", "value_size", "precision", "scale")),
        *((name, ctypes.c_char_p) for name in ("name", "arrow_type", "time_format")),
    )


class _ScanFile(ctypes.Structure):
    _fields_ = (
        ("path", ctypes.c_char_p),
        ("start", ctypes.c_long),
        ("size", ctypes.c_long),
        ("inode", ctypes.c_uint64),
    )


class _ScanPlan(ctypes.Structure):
    _fields_ = (
        ("separator", ctypes.c_char),
        ("quote", ctypes.c_char),
        ("width", ctypes.c_long),
        ("decimal_mark", ctypes.c_char),
        ("nulls", ctypes.c_char_p),
        *((name, ctypes.c_long) for name in ("column_count", "file_count", "block_size", "helpers")),
        ("columns", ctypes.POINTER(_ScanColumn)),
        ("files", ctypes.POINTER(_ScanFile)),
        ("outcome", ctypes.c_long),
        ("blocks_given", ctypes.c_long),
    )


def _scan_file(file: Path, start: int) -> _ScanFile:
    status = file.stat()
    return _ScanFile(os.fsencode(file), start, status.st_size, status.st_ino)


def _scanner_reads(spec: Input, type: Type) -> bool:
    format = spec.time_format(type)
    if format is None:
        return type.kind in SCANNER_TYPES
    directives = set(time_format_grammar(format)[1])
    return bool(directives) and directives <= set(SCANNER_DIRECTIVES[type.kind]) and "\0" not in format


def suits_scanner(spec: Input, files: Sequence[Path]) -> bool:
    return (
        spec.format in ("csv", "lines")
        and all(_scanner_reads(spec, type) for _, type in declared_columns(spec))
        and all(len(word.encode()) < 256 for word in spec.null)
        and sum(file.stat().st_size for file in files if file.is_file()) >= SCANNER_INPUT_BYTES
        and scanner_library() is not None
    )


class Scan:
    """Files that DuckDB can read any number of times, as columns c0, c1, ... and perhaps `file_index`."""

    def __init__(self, spec: Input, layout: CsvLayout, files: Sequence[tuple[Path, int]], threads: int) -> None:
        """Each file comes with the offset of its first row."""
        columns = []
        for number, (position, (_, type)) in enumerate(zip(layout.positions, declared_columns(spec), strict=True)):
            kind, size, arrow_type = SCANNER_TYPES[type.kind]
            texts = (f"c{number}", arrow_type.format(type), spec.time_format(type) or "")
            columns.append(_ScanColumn(kind, position, size, type.precision, type.scale, *map(str.encode, texts)))
        if spec.source is not None:
            columns.append(_ScanColumn(b"n", 0, 8, 0, 0, b"file_index", b"l", b""))
        parts = [_scan_file(file, start) for file, start in files]
        self._blocks: int = sum(len(range(part.start, part.size, SCANNER_BLOCK)) for part in parts)
        self._plan = _ScanPlan(
            separator=(layout.separator or "\n").encode(),
            quote=((layout.separator and spec.quote) or "\n").encode(),
            width=layout.width,
            decimal_mark=spec.decimal_mark.encode(),
            nulls=b"".join(bytes([len(word)]) + word for word in map(str.encode, spec.null) if word),
            column_count=len(columns),
            file_count=len(files),
            block_size=SCANNER_BLOCK,
            # DuckDB's threads parse too, but only one of them at a time.
            helpers=threads // 2,
            columns=(_ScanColumn * len(columns))(*columns),
            files=(_ScanFile * len(files))(*parts),
        )

    @property
    def ended(self) -> bool:
        """Whether a stream has given every row, each of them checked."""
        return bool(self._plan.outcome == SCAN_ENDED)

    @property
    def gave_up(self) -> bool:
        return bool(self._plan.outcome == SCAN_GAVE_UP)

    def progress(self) -> float | None:
        """The share of the input that an open stream has given, which DuckDB cannot tell."""
        given: int = self._plan.blocks_given
        return given / self._blocks if given else None

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        library, python = scanner_library(), ctypes.pythonapi
        assert library is not None
        return library.stream_capsule(
            ctypes.byref(self._plan), python.PyCapsule_New, python.PyCapsule_GetPointer, python.PyErr_NoMemory
        )
