"""The Java functions that generated SQL may call, where Spark's own are slow or would need a slow guard."""

from __future__ import annotations

from typing import TYPE_CHECKING

from foldc.runtime.package_text import package_text
from foldc.runtime.spark.java_functions import java_function

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

SPLIT_JAVA = package_text("spark/java/split.java")
ASCII_CASE_JAVA = package_text("spark/java/ascii_case.java")
# Each takes two arguments. Text is passed as BINARY, which Spark hands over without decoding it.
JAVA_BUILTINS = {"foldc_split": (SPLIT_JAVA, "ARRAY<STRING>"), "foldc_ascii_case": (ASCII_CASE_JAVA, "STRING")}


def define_java_builtins(spark: SparkSession, sql: str) -> None:
    """Defines those that the SQL calls."""
    for name, (body, result_type) in JAVA_BUILTINS.items():
        if f"{name}(" in sql:
            java_function(spark, body, result_type, arguments=2, sql_name=name)
