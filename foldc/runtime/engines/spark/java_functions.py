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

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_IMPORT = re.compile(r"^import .*;\n", re.MULTILINE)


def _class_loader(spark: SparkSession) -> Any:
    session: Any = spark._jsparkSession
    return session.sharedState().jarClassLoader()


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


def java_package(spark: SparkSession, *sources: str) -> str:
    """Gives the classes to the executors, and to this thread. They stay, so their source names their package."""
    source = "\n".join(sources)
    package = "foldc_" + hashlib.sha256(source.encode()).hexdigest()[:16]
    _add_jar(spark, package, source)
    jvm: Any = spark._jvm
    jvm.java.lang.Thread.currentThread().setContextClassLoader(_class_loader(spark))
    return package


def java_object(spark: SparkSession, name: str, *sources: str) -> Any:
    """A new instance of the class of that name."""
    return _class_loader(spark).loadClass(f"{java_package(spark, *sources)}.{name}").newInstance()


@cache
def define_java_function(spark: SparkSession, name: str, body: str, result_type: str, arguments: int) -> None:
    """`body` is that of a class with `Object call(Object, ...)`."""
    head = f"public final class Function implements org.apache.spark.sql.api.java.UDF{arguments} {{"
    function = java_object(spark, "Function", "import org.apache.spark.unsafe.types.UTF8String;", head, body, "}")
    jvm: Any = spark._jvm
    # PySpark's registerJavaFunction looks for type arguments, which Janino does not record.
    spark._jsparkSession.udf().register(name, function, jvm.org.apache.spark.sql.types.DataType.fromDDL(result_type))
