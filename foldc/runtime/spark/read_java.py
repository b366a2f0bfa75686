"""The work on each line that Java does in half the time of Spark's own functions, or less."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from foldc.runtime.package_text import package_text
from foldc.runtime.reading import declared_columns
from foldc.runtime.reading_layout import CsvLayout
from foldc.runtime.spark.java_functions import java_bytes, java_function
from foldc.runtime.spark.read_queries import LineFields
from foldc.runtime.specs import Input
from foldc.runtime.types import Type

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

CSV_LINE_JAVA = package_text("spark/java/csv_line.java")
UTF8_JAVA = package_text("spark/java/utf8.java")
# For each type whose commonest form the Java code reads: its letter there, and SQL for the value of its number.
PLAIN_KINDS = {
    "int": ("i", "{}"),
    "date": ("d", "date_from_unix_date(CAST({} AS INT))"),
    "timestamp": ("t", "CAST(timestamp_micros({}) AS TIMESTAMP_NTZ)"),
}


def utf8_test(spark: SparkSession) -> str:
    """SQL for whether `line` is UTF-8."""
    call = "public Object call(Object line) { return Boolean.valueOf(isUtf8((byte[]) line)); }\n"
    return f"{java_function(spark, call + UTF8_JAVA, 'BOOLEAN')}(CAST(line AS BINARY))"


def _has_plain_form(spec: Input, type: Type) -> bool:
    formats = {"date": spec.date_format, "timestamp": spec.timestamp_format}
    return type.kind in PLAIN_KINDS and formats.get(type.kind) is None


def _dialect_constants(spec: Input, layout: CsvLayout) -> Iterator[str]:
    for name, mark in {"SEPARATOR": layout.separator, "QUOTE": spec.quote, "DOUBLED_QUOTE": spec.quote * 2}.items():
        yield f"byte[] {name} = {java_bytes(mark)}"
        yield f"byte FIRST_OF_{name} = (byte) {(mark or layout.separator).encode()[0]}"
    yield f"byte[][] NULLS = {{{', '.join(java_bytes(word) for word in spec.null if word)}}}"
    yield f"int[] PLACES = new int[{layout.width}]"
    yield f"char[] KINDS = new char[{layout.width}]"


def csv_line_fields(spark: SparkSession, spec: Input, layout: CsvLayout) -> LineFields:
    members, entries, texts, plain_values = ["is_whole BOOLEAN"], [], [], {}
    for place, (position, (_, type)) in enumerate(zip(layout.positions, declared_columns(spec), strict=True)):
        entries.append(f"PLACES[{position}] = {len(members)};")
        members.append(f"text_{place} STRING")
        texts.append(f"pieces.text_{place}")
        if _has_plain_form(spec, type):
            letter, value = PLAIN_KINDS[type.kind]
            entries.append(f"KINDS[{position}] = '{letter}';")
            members.append(f"number_{place} BIGINT")
            plain_values[place] = value.format(f"pieces.number_{place}")
    constants = [*_dialect_constants(spec, layout), f"int ROW_SIZE = {len(members)}"]
    declared = "".join(f"static final {constant};\n" for constant in constants)
    body = f"{declared}static {{ {' '.join(entries)} }}\n{CSV_LINE_JAVA}{UTF8_JAVA}"
    function = java_function(spark, body, ", ".join(members))
    return LineFields("pieces IS NULL", f"{function}(CAST(line AS BINARY))", "pieces.is_whole", texts, plain_values)
