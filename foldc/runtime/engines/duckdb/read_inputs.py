"""An open input: what DuckDB scans in place of each of its files, and the query over them."""

from __future__ import annotations

import shutil
from pathlib import Path

from foldc.model.specs import Input
from foldc.model.types import TEXT
from foldc.runtime.engines.duckdb.read_files import (
    PlainText,
    TextShape,
    csv_start,
    plain_text,
    suits_duckdb,
    surveyed_csv,
    surveyed_text,
)
from foldc.runtime.engines.duckdb.read_parquet import ParquetShape, convert_to_parquet, parquet_query, parquet_shape
from foldc.runtime.engines.duckdb.read_queries import csv_query, jsonl_query, lines_query, scan_mark, scanner_query
from foldc.runtime.engines.duckdb.read_sifting import can_sift, sift_csv
from foldc.runtime.engines.duckdb.scanner.scan import Scan, ScannerShape, suits_scanner
from foldc.runtime.engines.duckdb.sql_text import sql_name, sql_string, sql_type
from foldc.runtime.formats.rejects import Reject, RejectsFile, refuse_row
from foldc.runtime.formats.rows import declared_columns, file_rows, source_name
from foldc.runtime.formats.text import is_decoded

# Below this size, the slowest way of reading costs less than the risk of running a statement again.
SMALL_INPUT_BYTES = 2**20


class InputFile:
    def __init__(self, path: Path, spare: Path) -> None:
        self.path = path
        # A name in the scratch folder for a copy, link or conversion.
        self.spare = spare
        self.rejects = spare.with_suffix(".rejects")
        self.scanned = path
        self.plain: PlainText | None = None
        self.shape: TextShape | ScannerShape | ParquetShape | None = None
        self.sifted = False
        self.checked = False
        self.rejected = 0

    def scan_as(self, shape: TextShape | ParquetShape | None, scanned: Path) -> None:
        self.shape, self.scanned = shape, scanned.absolute()
        # DuckDB's patterns cannot spell a backslash, nor its strings a name that is not UTF-8.
        if shape and scanned == self.path and ("\\" in self.scanned.as_posix() or not is_decoded(str(self.scanned))):
            self.spare.symlink_to(self.scanned)
            self.scanned = self.spare

    def estimated_lines(self) -> int:
        with open(self.scanned, "rb") as stream:
            sample = stream.read(2**16)
        return self.scanned.stat().st_size * (sample.count(b"\n") + 1) // (len(sample) + 1)


class OpenInput:
    def __init__(self, spec: Input, files: list[InputFile], rejects_file: Path | None) -> None:
        self.spec = spec
        self.files = files
        self.rejects_file = rejects_file
        # Whether CSV scans look at every field.
        self.thorough = False
        # The files of each scan in the view, by its number.
        self.scans: dict[int, list[InputFile]] = {}
        # Those of the scans that the scanner makes.
        self.scanners: dict[int, Scan] = {}
        self._uses_scanner = suits_scanner(spec, [file.path for file in files])

    def query(self, files: list[InputFile], number: int, thorough: bool) -> str:
        """The rows of files of one shape."""
        spec, shape, paths = self.spec, files[0].shape, [file.scanned for file in files]
        assert shape is not None
        if isinstance(shape, ParquetShape):
            scan = parquet_query(shape, paths)
        elif isinstance(shape, ScannerShape):
            scan = scanner_query(spec, number)
        elif spec.format == "csv":
            scan = csv_query(spec, shape, paths, scan_mark(number), thorough)
        elif spec.format == "lines":
            scan = lines_query(shape, paths)
        elif spec.format == "jsonl":
            scan = jsonl_query(spec, paths, scan_mark(number))
        columns = [f"c{place} AS {sql_name(name)}" for place, (name, _) in enumerate(declared_columns(spec))]
        if spec.source is not None:
            names = ", ".join(sql_string(source_name(file.path)) for file in files)
            columns.append(f"[{names}][CAST(file_index AS BIGINT) + 1] AS {sql_name(spec.source)}")
        return f"SELECT {', '.join(columns)} FROM ({scan})"

    def no_rows(self, estimate: int) -> str:
        """A query that gives nothing, though DuckDB's optimizer expects `estimate` rows of it.

        DuckDB cannot tell the size of a text file's scan, and would as soon build a join on the larger side.
        """
        columns = declared_columns(self.spec) + ([(self.spec.source, TEXT)] if self.spec.source else [])
        # With nulls or other constants here, a filter would let it see that no row can pass.
        values = ", ".join(f"CAST(error('no row') AS {sql_type(type)}) AS {sql_name(name)}" for name, type in columns)
        return f"SELECT {values} FROM range({estimate}) SEMI JOIN (SELECT 1 WHERE current_query_id() IS NULL) ON true"

    def prepare(self, file: InputFile, threads: int) -> None:
        """Leaves the file without a shape if DuckDB cannot be trusted with it."""
        if self.spec.format == "parquet":
            file.scan_as(parquet_shape(self.spec, file.path), file.path)
            file.checked = True
        elif suits_duckdb(self.spec, file.path):
            file.plain = plain_text(self.spec, file.path, file.spare)
            if self._uses_scanner:
                file.shape, file.scanned = ScannerShape(file.plain.shape.layout), file.plain.file.absolute()
            else:
                self._survey(file, threads)

    def _survey(self, file: InputFile, threads: int) -> None:
        assert file.plain is not None
        file.scan_as(*surveyed_text(self.spec, file.plain, file.spare, threads))
        file.checked = self.spec.format == "lines"

    def mend(self, file: InputFile, threads: int) -> None:
        """Takes the next, slower way of reading a file: by DuckDB, then without its bad rows, then converted."""
        if isinstance(file.shape, ScannerShape):
            if file.plain and file.plain.file == file.path:  # It may have been replaced, header and all.
                file.plain = plain_text(self.spec, file.path, file.spare)
            self._survey(file, threads)
            if file.shape is not None:
                return
        file.spare.unlink(missing_ok=True)
        if self.spec.format == "csv" and not file.sifted and self._sift(file, threads):
            return
        file.spare.unlink(missing_ok=True)
        converted = file.spare.with_suffix(".parquet")
        with RejectsFile(file.rejects, header=False) as rejects:
            rows = file_rows(self.spec, file.path, self._reject(rejects))
            file.scan_as(convert_to_parquet(self.spec, rows, converted), converted)
        file.checked, file.rejected = True, rejects.count

    def _sift(self, file: InputFile, threads: int) -> bool:
        spec, file.sifted = self.spec, True
        if not (suits_duckdb(spec, file.path) and can_sift(spec)) or file.path.stat().st_size < SMALL_INPUT_BYTES:
            return False
        with RejectsFile(file.rejects, header=False) as rejects:
            if not sift_csv(spec, file.path, self._reject(rejects), file.spare):
                return False
        file.scan_as(surveyed_csv(spec, PlainText(file.spare, csv_start(spec, file.path)[0]), threads), file.spare)
        file.checked, file.rejected = False, rejects.count
        return file.shape is not None

    def _reject(self, rejects: RejectsFile) -> Reject:
        return rejects.add if self.rejects_file else refuse_row

    def write_rejects(self) -> None:
        """In the order of the files, whichever was found to be bad first."""
        if self.rejects_file:
            with RejectsFile(self.rejects_file):
                pass
            with open(self.rejects_file, "ab") as whole:
                for file in self.files:
                    if file.rejected:
                        with open(file.rejects, "rb") as part:
                            shutil.copyfileobj(part, whole)
