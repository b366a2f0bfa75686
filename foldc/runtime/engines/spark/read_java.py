"""The work on each line that Java does in half the time of Spark's own functions, or less."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

from foldc.model.specs import Input
from foldc.runtime.engines.spark.java_functions import define_java_function
from foldc.runtime.engines.spark.read_queries import LineFields
from foldc.runtime.formats.csv_layout import CsvLayout
from foldc.runtime.formats.rows import declared_columns
from foldc.runtime.package_text import package_text

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

CSV_LINE_JAVA = package_text(__file__, "java/csv_line.java")
UTF8_JAVA = package_text(__file__, "java/utf8.java")
# For each type whose commonest form the Java code reads: its letter there, and SQL for the value of its number.
PLAIN_KINDS = {
    "int": ("i", "{}"),
    "date": ("d", "date_from_unix_date(CAST({} AS INT))"),
    "timestamp": ("t", "CAST(timestamp_micros({}) AS TIMESTAMP_NTZ)"),
}


def utf8_test(spark: SparkSession) -> str:
    """SQL for whether `line` is UTF-8."""
    call = "public Object call(Object line) { return Boolean.valueOf(isUtf8((byte[]) line)); }\n"
    define_java_function(spark, "foldc_is_utf8", call + UTF8_JAVA, "BOOLEAN", 1)
    return "foldc_is_utf8(CAST(line AS BINARY))"


def csv_line_fields(spark: SparkSession, spec: Input, layout: CsvLayout) -> LineFields:
    types = [type for _, type in declared_columns(spec)]
    members, kinds, plain_values = ["is_whole BOOLEAN"], ["-"] * layout.width, {}
    for place, position in sorted(enumerate(layout.positions), key=lambda pair: pair[1]):
        members.append(f"text_{place} STRING")
        kinds[position] = "s"
        if types[place].kind in PLAIN_KINDS and spec.time_format(types[place]) is None:
            members.append(f"number_{place} BIGINT")
            kinds[position], value = PLAIN_KINDS[types[place].kind]
            plain_values[place] = value.format(f"pieces.number_{place}")
    nulls = tuple(word.encode() for word in spec.null if word)
    settings = (layout.separator.encode(), spec.quote.encode(), nulls, "".join(kinds))
    name = "foldc_csv_" + hashlib.sha256(repr((members, settings)).encode()).hexdigest()[:16]
    define_java_function(spark, name, CSV_LINE_JAVA + UTF8_JAVA, ", ".join(members), 1, *settings)
    texts = [f"pieces.text_{place}" for place in range(len(types))]
    return LineFields("pieces IS NULL", f"{name}(CAST(line AS BINARY))", "pieces.is_whole", texts, plain_values)
