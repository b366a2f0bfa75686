"""Builds Java source with the compiler that Spark itself uses for generated code, and makes SQL functions of it.

That compiler, Janino, knows neither generics nor lambdas.
"""

from __future__ import annotations

import hashlib
import os
import re
import zipfile
from functools import cache
from typing import TYPE_CHECKING, Any

from foldc.runtime.engines.spark.sql_text import spark_string
from foldc.runtime.package_text import package_text

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_IMPORT = re.compile(r"^import .*;\n", re.MULTILINE)
# What generated SQL calls where Spark's own functions are slow or give other values: each one's result and number of
# arguments. Its file in java/ is the body of a class with `call`. Text comes as BINARY, which Spark does not decode.
JAVA_BUILTINS = {
    "foldc_json_text": ("STRUCT<valid: BOOLEAN, value: STRING>", 2),
    "foldc_json_list": ("STRUCT<valid: BOOLEAN, value: ARRAY<STRING>>", 2),
    "foldc_json_keys": ("STRUCT<valid: BOOLEAN, value: ARRAY<STRING>>", 2),
    "foldc_split": ("ARRAY<STRING>", 2),
    "foldc_change_case": ("STRING", 2),
    "foldc_trim": ("STRING", 1),
    "foldc_float_text": ("STRING", 1),
    "foldc_divide": ("STRING", 3),
}


@cache
def _add_jar(spark: SparkSession, package: str, source: str) -> None:
    context: Any = spark.sparkContext
    # Executors fetch it when they need it, and Spark removes this folder when it ends.
    jar = os.path.join(context._temp_dir, f"{package}.jar")
    if not os.path.exists(jar):
        compiler = context._jvm.org.codehaus.janino.SimpleCompiler()
        imports = "".join(dict.fromkeys(_IMPORT.findall(source)))
        compiler.cook(f"package {package};\n{imports}{_IMPORT.sub('', source)}")
        with zipfile.ZipFile(jar, "w") as archive:
            for name, code in compiler.getBytecodes().items():
                # Without a date: Spark takes a jar twice only if its bytes are the same.
                archive.writestr(zipfile.ZipInfo(f"{name.replace('.', '/')}.class"), bytes(code))
    spark.sql(f"ADD JAR {spark_string(jar)}")


def java_object(spark: SparkSession, name: str, *sources: str) -> Any:
    """A new instance of a class in the sources, which go to the executors too. They stay, so their hash names them."""
    source = "\n".join(sources)
    package = "foldc_" + hashlib.sha256(source.encode()).hexdigest()[:16]
    _add_jar(spark, package, source)
    session: Any = spark._jsparkSession
    jvm: Any = spark._jvm
    loader = session.sharedState().jarClassLoader()
    jvm.java.lang.Thread.currentThread().setContextClassLoader(loader)
    return loader.loadClass(f"{package}.{name}").newInstance()


def register_java_function(spark: SparkSession, name: str, function: Any, result_type: str) -> None:
    jvm: Any = spark._jvm
    # PySpark's registerJavaFunction looks for type arguments, which Janino does not record.
    spark._jsparkSession.udf().register(name, function, jvm.org.apache.spark.sql.types.DataType.fromDDL(result_type))


@cache
def define_java_builtin(spark: SparkSession, name: str) -> None:
    result_type, arguments = JAVA_BUILTINS[name]
    head = f"public final class Function implements org.apache.spark.sql.api.java.UDF{arguments} {{"
    body = package_text(__file__, f"java/{name.removeprefix('foldc_')}.java")
    if name.startswith("foldc_json_"):
        body += package_text(__file__, "java/json.java")
    function = java_object(spark, "Function", "import org.apache.spark.unsafe.types.UTF8String;", head, body, "}")
    register_java_function(spark, name, function, result_type)
