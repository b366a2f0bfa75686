"""The Java functions that generated SQL may call, where Spark's own are slow or give other values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from foldc.runtime.engines.spark.java_functions import define_java_function
from foldc.runtime.package_text import package_text

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

SPLIT_JAVA = package_text(__file__, "java/split.java")
ASCII_CASE_JAVA = package_text(__file__, "java/ascii_case.java")
FLOAT_TEXT_JAVA = package_text(__file__, "java/float_text.java")
# The source, result and number of arguments of each. Text is passed as BINARY, which Spark does not decode.
JAVA_BUILTINS = {
    "foldc_json_text": (package_text(__file__, "java/json_text.java"), "STRUCT<valid: BOOLEAN, text: STRING>", 2),
    "foldc_split": (SPLIT_JAVA, "ARRAY<STRING>", 2),
    "foldc_ascii_case": (ASCII_CASE_JAVA, "STRING", 2),
    "foldc_float_text": (FLOAT_TEXT_JAVA, "STRING", 1),
}


def define_java_builtins(spark: SparkSession, sql: str) -> None:
    """Defines those that the SQL calls."""
    for name, definition in JAVA_BUILTINS.items():
        if f"{name}(" in sql:
            define_java_function(spark, name, *definition)
