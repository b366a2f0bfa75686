"""Offers an input to Spark as rows that are exactly those of the exact reader.

Tasks check each record as they scan. After a statement the driver looks at what they say of each split, and has any
that the statement left unread checked too. Only then are the rows known to be right.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial, reduce
from typing import IO, TYPE_CHECKING, NamedTuple

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.engines.spark.exact_process import scanned_columns
from foldc.runtime.engines.spark.read_parquet import ParquetFile, parquet_file, parquet_rows, unsound_files
from foldc.runtime.engines.spark.scan import Outcome, Scanner, Split, Way, way_to_read
from foldc.runtime.engines.spark.sql_text import spark_name, spark_type
from foldc.runtime.engines.spark.storage import SparkFiles
from foldc.runtime.formats.csv_rows import CsvReader
from foldc.runtime.formats.endings import check_closing_row
from foldc.runtime.formats.records import RecordReader
from foldc.runtime.formats.rejects import BadRow, check_reject_count, refuse_row
from foldc.runtime.formats.rows import read_head
from foldc.runtime.formats.text import input_lines
from foldc.runtime.storage.files import InputFile

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# Opening a file in an object store is mostly waiting.
OPENING_THREADS = 8


class _OnDriver(NamedTuple):
    """A file for the exact reader."""

    file: InputFile
    storage: SparkFiles

    @property
    def path(self) -> str:
        return self.file.path

    def open(self) -> IO[bytes]:
        return self.file.open() if self.file.is_local else self.storage.open(self.file)


class SparkInput:
    def __init__(
        self, spark: SparkSession, storage: SparkFiles, spec: Input, files: Sequence[InputFile], rejects: str | None
    ) -> None:
        """`rejects` is a folder that workers can write bad rows in, if they are to be set aside."""
        self.spec = spec
        self.is_checked = False
        self._spark = spark
        self._storage = storage
        self._rejects = rejects
        self._scanner = Scanner(spark, spec, files, rejects)
        with ThreadPoolExecutor(1 if all(file.is_local for file in files) else OPENING_THREADS) as pool:
            heads = dict(zip(files, pool.map(self._head, files), strict=True))
        # The Parquet files that Spark's own reader takes. The scanner takes all others.
        self._parquet = {file: head for file, head in heads.items() if isinstance(head, ParquetFile)}
        self._readers = {file: head for file, head in heads.items() if isinstance(head, RecordReader)}
        self.splits: dict[InputFile, list[Split]] = {file: [] for file in files}
        self._outcomes: dict[int, Outcome] = {}
        for file in files:
            if file not in self._parquet:
                self._read_as(file, way_to_read(spec, file) if file in self._readers else "exact")

    def _lines(self, file: InputFile) -> Iterator[str]:
        return input_lines(_OnDriver(file, self._storage), self.spec.encoding, self.spec.compression)

    def _head(self, file: InputFile) -> RecordReader | ParquetFile | None:
        """Raises JobError for a header or schema that does not fit the declared columns."""
        if self.spec.format == "parquet":
            return parquet_file(self.spec, _OnDriver(file, self._storage))
        if self.spec.format == "json":
            return None
        with closing(self._lines(file)) as lines:  # type: ignore[type-var]
            return read_head(self.spec, file.path, lines)[0]

    def _read_as(self, file: InputFile, way: Way) -> None:
        self.splits[file] = self._scanner.splits(file, self._readers.get(file), way)
        self.is_checked = False

    def _all_splits(self) -> list[Split]:
        return [split for splits in self.splits.values() for split in splits]

    def rows(self) -> DataFrame:
        """The declared columns, for one statement."""
        parts = list(parquet_rows(self._spark, self.spec, self._parquet.values()))
        if splits := self._all_splits():
            parts.append(self._scanner.rows(splits))
        if parts:
            return reduce(lambda first, second: first.union(second), parts)
        nulls = (f"CAST(NULL AS {spark_type(type)}) AS {spark_name(name)}" for name, type in scanned_columns(self.spec))
        return self._spark.sql(f"SELECT {', '.join(nulls)} WHERE false")

    def check_parquet(self, in_full: bool) -> bool:
        """Hands the files that Spark's own reader should not take to the exact one. True if there were any."""
        unsound = {file.path for file in unsound_files(self._spark, self.spec, self._parquet.values(), in_full)}
        for file in [file for file in self._parquet if file.path in unsound]:
            del self._parquet[file]
            self._read_as(file, "exact")
        return bool(unsound)

    def check(self) -> bool:
        """Raises JobError for the input's first fault. True if rows that were read before may have been wrong."""
        was_misread = not self.is_checked and self.check_parquet(in_full=False)
        while not self.is_checked:
            self._outcomes = self._scanner.outcomes(self._all_splits())
            self.is_checked = True
            for file in self.splits:
                if way := self._way_needed(file):
                    self._read_as(file, way)
                    was_misread = True
            if self.is_checked:
                self._refuse_faults()
        return was_misread

    def outcomes_of(self, file: InputFile) -> Iterator[tuple[int, Outcome]]:
        """Each after the number of lines before its split."""
        before = 0
        for split in self.splits[file]:
            yield before, self._outcomes[split.number]
            before += self._outcomes[split.number].lines

    def _way_needed(self, file: InputFile) -> Way | None:
        """What a split says counts only if each before it ended where the next began."""
        troubled = [each for _, each in self.outcomes_of(file) if each.needs or each.bad_row or each.failure]
        # If the footer began in an earlier split, what looked like a bad row there may be part of it.
        return "exact" if any(each.needs == "exact" for each in troubled) else troubled[0].needs if troubled else None

    def _refuse_faults(self) -> None:
        good = bad = 0
        for file in self.splits:
            last = ""
            for before, outcome in self.outcomes_of(file):
                if outcome.failure:
                    raise JobError(outcome.failure)
                if outcome.bad_row:
                    refuse_row(_bad_row(file, before, outcome.bad_row))
                good, bad, last = good + outcome.rows, bad + outcome.rejected, outcome.last or last
            if isinstance(reader := self._readers.get(file), CsvReader):
                check_closing_row(reader, [last], partial(self._lines, file))
        if bad:
            check_reject_count(self.spec, good, bad, next(self.bad_rows()))

    def bad_rows(self) -> Iterator[BadRow]:
        """Those that were set aside, in order."""
        for file in self.splits:
            for before, outcome in self.outcomes_of(file):
                if outcome.rejects:
                    with self._storage.open_shared(f"{self._rejects}/{outcome.rejects}") as lines:
                        yield from (_bad_row(file, before, line) for line in lines)


def _bad_row(file: InputFile, lines_before: int, message: str | bytes) -> BadRow:
    line, *rest = json.loads(message)
    return BadRow(file.path, lines_before + line, *rest)
