"""Offers inputs to DuckDB as views whose rows are exactly those of the exact reader.

A large file goes to the scanner first. Otherwise DuckDB scans a file itself when a survey of its bytes, and
checks inside the scan, prove each row right. When one of them gives up, the exact reader names the bad row, or
sets it aside, or converts the file to Parquet. Each change of reader runs the statement again.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from foldc.model.specs import Input
from foldc.runtime.engines.duckdb.read_files import TextShape
from foldc.runtime.engines.duckdb.read_inputs import SMALL_INPUT_BYTES, InputFile, OpenInput
from foldc.runtime.engines.duckdb.read_profile import completed_scans, mentions_limit
from foldc.runtime.engines.duckdb.read_queries import MAYBE_BLANK, scan_mark, scanner_table
from foldc.runtime.engines.duckdb.read_survey import map_in_threads
from foldc.runtime.engines.duckdb.scanner.scan import Scan, ScannerShape
from foldc.runtime.engines.duckdb.sql_text import sql_name

SURVEY_THREADS = 4
SCAN_ERRORS = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.NotImplementedException)


class Reader:
    def __init__(self, db: duckdb.DuckDBPyConnection, scratch: Path | str) -> None:
        self.db = db
        self.inputs: list[OpenInput] = []
        self._scratch = Path(scratch).absolute()
        self._numbers = count(1)
        self._profiling = False
        # Views that callers make may hide a LIMIT from later statements.
        self._limit_in_view = False
        self._all_threads: int = db.execute("SELECT current_setting('threads')").fetchall()[0][0]
        self._threads = min(SURVEY_THREADS, self._all_threads)

    def open(self, spec: Input, files: Sequence[Path | str], rejects_file: Path | str | None, upfront: bool) -> None:
        """Creates a view called `spec.name`. With `upfront`, checks it now, so that no statement is ever run again."""
        parts = [InputFile(Path(file), self._scratch / f"input-{next(self._numbers)}") for file in files]
        opened = OpenInput(spec, parts, Path(rejects_file) if rejects_file else None)
        self.inputs.append(opened)
        threads = min(self._threads, len(parts)) or 1
        map_in_threads(lambda file: opened.prepare(file, self._threads // threads), parts, threads)
        for file in parts:
            if file.shape is None:
                opened.mend(file, self._threads)
        opened.thorough = upfront or sum(file.scanned.stat().st_size for file in parts) < SMALL_INPUT_BYTES
        self._create_view(opened)
        while upfront and self._check(opened, everything=True):
            pass

    def execute(self, sql: str, before_retry: Callable[[], None] | None = None) -> list[tuple[Any, ...]]:
        """Runs a statement that may scan the views, and that is safe to run again after it failed."""
        self._limit_in_view |= mentions_limit(sql) and re.search(r"\bVIEW\b", sql, re.IGNORECASE) is not None
        while True:
            self._profile_if_needed()
            try:
                rows = self.db.execute(sql).fetchall()
            except duckdb.Error as error:
                if not self._recover(error):
                    raise
                if before_retry:
                    before_retry()
            else:
                self._note_completed_scans()
                return rows

    def finish(self) -> dict[str, int]:
        """Checks whatever no statement has scanned to its end, and gives each input's number of rejected rows."""
        for opened in self.inputs:
            while self._check(opened):
                pass
            opened.write_rejects()
        return {opened.spec.name: sum(file.rejected for file in opened.files) for opened in self.inputs}

    def progress(self) -> float:
        """How much of the statement under way is done, from 0 to 1, or a negative number. Any thread may ask."""
        scans = [scan for opened in self.inputs for scan in opened.scanners.values()]
        if shares := [share for scan in scans if (share := scan.progress())]:
            return min(shares)
        return self.db.query_progress() / 100

    def _create_view(self, opened: OpenInput) -> None:
        by_shape: dict[object, list[InputFile]] = {}
        for file in opened.files:
            by_shape.setdefault(file.shape, []).append(file)
        opened.scans = {next(self._numbers): files for files in by_shape.values()}
        self._register_scanners(opened)
        queries = [opened.query(files, number, opened.thorough) for number, files in opened.scans.items()]
        texts = [file for file in opened.files if isinstance(file.shape, TextShape | ScannerShape)]
        if not queries or sum(file.scanned.stat().st_size for file in texts) >= SMALL_INPUT_BYTES:
            queries.append(opened.no_rows(sum(file.estimated_lines() for file in texts)))
        union = " UNION ALL ".join(queries)
        self.db.execute(f"CREATE OR REPLACE TEMP VIEW {sql_name(opened.spec.name)} AS {union}")

    def _register_scanners(self, opened: OpenInput) -> None:
        """DuckDB keeps each, and so the plan that its streams point to, until it closes."""
        scanners = {}
        for number, files in opened.scans.items():
            if isinstance(shape := files[0].shape, ScannerShape):
                starts = [(file.scanned, file.plain.rows_offset()) for file in files if file.plain]
                scanners[number] = Scan(opened.spec, shape.layout, starts, self._all_threads)
                self.db.register(scanner_table(number), scanners[number])
        opened.scanners = scanners

    def _profile_if_needed(self) -> None:
        files = (file for opened in self.inputs for file in opened.files)
        needed = any(isinstance(file.shape, TextShape) and not file.checked for file in files)
        if needed != self._profiling:
            self._profiling = needed
            self.db.execute("SET enable_profiling = 'no_output'" if needed else "RESET enable_profiling")

    def _note_completed_scans(self) -> None:
        completed = set()
        completed |= {number for opened in self.inputs for number, scan in opened.scanners.items() if scan.ended}
        if self._profiling:
            completed |= completed_scans(self.db.get_profiling_information(format="json"), self._limit_in_view)
        for opened in self.inputs:
            for number in completed & opened.scans.keys():
                for file in opened.scans[number]:
                    file.checked = True

    def _recover(self, error: duckdb.Error) -> bool:
        """Finds any file that explains the error, and reads it another way. False if none does."""
        for opened in self.inputs:
            for number, scan in opened.scanners.items():
                if scan.gave_up:
                    return self._mend(opened, opened.scans[number])
        message = str(error).partition(": ")[2]
        if not isinstance(error, SCAN_ERRORS) or message.startswith("foldc: "):
            return False
        for opened in self.inputs:
            for number, files in opened.scans.items():
                if message.startswith(scan_mark(number) + MAYBE_BLANK) and not opened.thorough:
                    opened.thorough = True
                    self._create_view(opened)
                    return True
                if message.startswith(scan_mark(number)):
                    return self._mend(opened, files)
        # DuckDB's readers have errors of their own, in many wordings; only a scan alone shows whose this one is.
        if not re.match(".*(CSV|JSON|line size)", message):
            return False
        hasty = [opened for opened in self.inputs if opened.spec.format == "csv" and not opened.thorough]
        for opened in hasty:
            opened.thorough = True
            self._create_view(opened)
        return bool(hasty) or any(self._check(opened, everything=True) for opened in self.inputs)

    def _scans_cleanly(self, opened: OpenInput, files: list[InputFile], number: int = 0) -> bool:
        scan = opened.query(files, number, thorough=True)
        try:
            self.db.execute(f"SELECT count(*) FROM ({scan})").fetchall()
        except SCAN_ERRORS:
            return False
        for file in files:
            file.checked = True
        return True

    def _check(self, opened: OpenInput, everything: bool = False) -> bool:
        """Scans the text files that are not yet checked, or all of them. True if that changed the view."""
        failing = [
            files
            for number, files in opened.scans.items()
            if not all(file.checked for file in files) or (everything and isinstance(files[0].shape, TextShape))
            if not self._scans_cleanly(opened, files, number)
        ]
        for files in failing:
            self._mend(opened, files)
        return bool(failing)

    def _mend(self, opened: OpenInput, files: list[InputFile]) -> bool:
        """Mends those files of a failed scan that DuckDB's reader fails on alone, or else all of them."""
        one_by_one = len(files) > 1 and isinstance(files[0].shape, TextShape)
        failing = [file for file in files if one_by_one and not self._scans_cleanly(opened, [file])]
        for file in failing or files:
            opened.mend(file, self._threads)
        self._create_view(opened)
        return True
