"""Offers an input to Spark as rows that are exactly those of the exact reader.

A statement first scans the files hopefully, and stops at the first line in doubt. Then, or if it did not read
to the end, a survey finds every file with such a line. The exact reader takes those, and the statement runs again.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.engines.spark.failures import java_messages
from foldc.runtime.engines.spark.parts import observed
from foldc.runtime.engines.spark.read_exact import KIND_OUTCOME, KIND_REJECT, KIND_ROW, exact_records, file_reader
from foldc.runtime.engines.spark.read_java import csv_line_fields, utf8_test
from foldc.runtime.engines.spark.read_queries import LineFields, checked_lines, jsonl_line_fields, widened_sql
from foldc.runtime.engines.spark.read_shapes import ScanShape, file_start
from foldc.runtime.engines.spark.sql_text import VOLATILE, spark_name, spark_string
from foldc.runtime.engines.spark.storage import Storage, is_uri, spark_path
from foldc.runtime.formats.rows import declared_columns, source_name

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, Observation, SparkSession

LINE_IN_DOUBT = "a line needs a closer look"
LINES_VIEW = "foldc_lines"
# Opening a file in an object store is mostly waiting.
OPENING_THREADS = 8


def is_doubt(error: BaseException) -> bool:
    return any(message.startswith(f"[USER_RAISED_EXCEPTION] {LINE_IN_DOUBT}") for message in java_messages(error))


def is_unreadable(error: BaseException) -> bool:
    return any(
        re.match(r"\[(FAILED_READ_FILE|PATH_NOT_FOUND|PARQUET_|CANNOT_READ_FILE)", m) for m in java_messages(error)
    )


class SparkInput:
    def __init__(
        self,
        spark: SparkSession,
        storage: Storage,
        spec: Input,
        files: Sequence[str],
        conversions: Mapping[str, str],
        keep: Callable[[DataFrame], DataFrame],
    ) -> None:
        self.spec = spec
        self.rejected = 0
        self.read_exactly: list[str] = []
        # Whether every row has been checked, and whether each file is known to be read in the right way.
        self.is_checked = spec.format == "parquet"
        self.is_surveyed = False
        self._spark = spark
        self._files = files
        self._conversions = conversions
        self._keep = keep
        with ThreadPoolExecutor(OPENING_THREADS if is_uri(files[0]) else 1) as pool:
            starts = list(pool.map(lambda file: file_start(storage, spec, file), files))
        # The numbers of the files that Spark scans itself.
        self._scans: dict[ScanShape, list[int]] = {}
        for number, start in enumerate(starts):
            if start.shape:
                self._scans.setdefault(start.shape, []).append(number)
        self._has_odd_times = any(start.has_odd_times for start in starts)
        self._exact: list[DataFrame] = []
        # What the scans of the statement under way will report, and how many lines they should take for headers.
        self._watched: list[tuple[Observation, int]] = []
        if unsuited := [number for number, start in enumerate(starts) if start.shape is None]:
            # An earlier file may hold an earlier fault.
            self.survey(unsuited)

    def rows(self) -> DataFrame:
        """The declared columns, for one statement."""
        self._watched = []
        columns = [
            f"value_{place} AS {spark_name(name)}" for place, (name, _) in enumerate(declared_columns(self.spec))
        ]
        parts = []
        for shape, numbers in self._scans.items():
            # Spark's name for a file is percent-encoded.
            name = "url_decode(replace(substring_index(file, '/', -1), '+', '%2B'))"
            name = name if len(numbers) > 1 else self._source_names(numbers) + "[0]"
            parts.append(self._scan(shape, numbers).selectExpr(*columns, *self._source_column(name)))
        for records in self._exact:
            source = self._source_column(self._source_names(range(len(self._files))) + "[number]")
            parts.append(records.where(f"kind = {KIND_ROW}").selectExpr(*columns, *source))
        return reduce(lambda first, second: first.union(second), parts)

    def _source_names(self, numbers: Sequence[int]) -> str:
        return f"array({', '.join(spark_string(source_name(Path(self._files[number]))) for number in numbers)})"

    def _source_column(self, value: str) -> list[str]:
        return [f"{value} AS {spark_name(self.spec.source)}"] if self.spec.source else []

    def _scan(self, shape: ScanShape, numbers: Sequence[int]) -> DataFrame:
        if self.spec.format == "parquet":
            return self._parquet(shape, numbers)
        with_file = bool(self.spec.source) and len(numbers) > 1
        lines = self._lines(shape, numbers, with_file, watched=not self.is_checked)
        # The test stays after a check, since it keeps a filter from moving ahead of the conversions for nothing.
        doubt = f"IF(is_sound AND {VOLATILE}, true, raise_error('{LINE_IN_DOUBT}'))"
        return self._checked(lines, shape, "SELECT * FROM ({})" + f" WHERE IF(is_head, false, {doubt})")

    def _parquet(self, shape: ScanShape, numbers: Sequence[int]) -> DataFrame:
        values = [
            f"{widened_sql(spark_name(field.name), field.type, type)} AS value_{place}"
            for place, (field, (_, type)) in enumerate(zip(shape.stored, declared_columns(self.spec), strict=True))
        ]
        stored = file_reader(self._spark).parquet(*(spark_path(self._files[number]) for number in numbers))
        return stored.selectExpr(*values, *(["_metadata.file_path AS file"] if self.spec.source else []))

    def _lines(self, shape: ScanShape, numbers: Sequence[int], with_file: bool, watched: bool = False) -> DataFrame:
        # Spark does not number lines, so a header is known by its text, and a row just like it by the count.
        is_head = f"value IN ({', '.join(map(spark_string, shape.head))})" if shape.head else "false"
        lines = file_reader(self._spark).text([spark_path(self._files[number]) for number in numbers])
        if watched:
            from pyspark.sql import Observation
            from pyspark.sql.functions import expr

            # Right on the scan, since each row would be copied once more on its way to an observation further up.
            observation = Observation()
            lines = lines.observe(observation, expr("count(*)"), expr(f"count_if({is_head})"))
            self._watched.append((observation, len(shape.head) * len(numbers)))
        file = "_metadata.file_path" if with_file else "NULL"
        return lines.selectExpr("value AS line", f"{is_head} AS is_head", f"{file} AS file")

    def _fields(self, shape: ScanShape) -> LineFields:
        if self.spec.format == "csv":
            return csv_line_fields(self._spark, self.spec, shape.layout)
        if self.spec.format == "jsonl":
            return jsonl_line_fields(self.spec, utf8_test(self._spark))
        return LineFields("false", "true", utf8_test(self._spark), ["line"])

    def _checked(self, lines: DataFrame, shape: ScanShape, outer: str) -> DataFrame:
        lines.createOrReplaceTempView(LINES_VIEW)
        query = checked_lines(self.spec, LINES_VIEW, self._fields(shape), self._conversions, self._has_odd_times)
        return self._spark.sql(outer.format(query))

    def note_statement(self, may_stop_early: bool) -> None:
        """After a statement that used `rows` has succeeded: the input is checked if all its scans ran to the end."""
        if self._watched and not may_stop_early:
            counts = [(observed(observation), heads) for observation, heads in self._watched]
            self.is_checked = all(seen and seen[0] > 0 and seen[1] == heads for seen, heads in counts)

    def survey(self, unsuited: Sequence[int] = ()) -> bool:
        """Checks every row, and hands the files in doubt to the exact reader. True if there were any."""
        self._has_odd_times = True
        doubtful = list(unsuited)
        for shape, numbers in list(self._scans.items()):
            found = self._files_in_doubt(shape, numbers)
            doubtful += found
            self._scans[shape] = sorted(set(numbers) - set(found))
            if not self._scans[shape]:
                del self._scans[shape]
        self.is_checked = self.is_surveyed = True
        if doubtful:
            self._read_exactly(sorted(doubtful))
        return bool(doubtful)

    def _files_in_doubt(self, shape: ScanShape, numbers: Sequence[int]) -> list[int]:
        try:
            if self.spec.format == "parquet":
                self._parquet(shape, numbers).write.format("noop").mode("append").save()
                return []
            counts = (
                "SELECT file, count_if(is_head), count_if(NOT is_head AND is_sound IS NOT TRUE) FROM ({}) GROUP BY 1"
            )
            found = self._checked(self._lines(shape, numbers, with_file=True), shape, counts).collect()
        except Exception as error:
            if is_unreadable(error):
                return list(numbers)
            raise
        seen = {_file_key(unquote(file)): (heads, doubts) for file, heads, doubts in found}
        keys = {number: _file_key(spark_path(self._files[number])) for number in numbers}
        if seen.keys() - keys.values():
            return list(numbers)
        return [number for number in numbers if seen.get(keys[number], (0, 0)) != (len(shape.head), 0)]

    def _read_exactly(self, numbers: Sequence[int]) -> None:
        records = self._keep(exact_records(self._spark, self.spec, {n: self._files[n] for n in numbers}))
        outcomes: list[Any] = records.where(f"kind = {KIND_OUTCOME}").select("number", "count", "text").collect()
        for _, count, failure in sorted(outcomes):
            if failure is not None:
                raise JobError(failure)
            self.rejected += count
        self._exact.append(records)
        self.read_exactly += [self._files[number] for number in numbers]

    def reject_lines(self) -> DataFrame:
        """The lines of the rejects file after its header, in one partition and in order."""
        if not self.rejected:
            return self._spark.sql("SELECT '' AS line WHERE false")
        (records,) = self._exact
        lines = records.where(f"kind = {KIND_REJECT}").repartition(1).sortWithinPartitions("number", "count")
        return lines.selectExpr("text AS line")


def _file_key(uri: str) -> str:
    """Hadoop writes `file:/a` for `file:///a`."""
    return re.sub(":/+", ":/", uri, count=1)
