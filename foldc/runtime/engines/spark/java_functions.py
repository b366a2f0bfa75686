"""Makes SQL functions of Java source, with the compiler that Spark itself uses for generated code."""

from __future__ import annotations

import hashlib
import os
import tempfile
import zipfile
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

JAVA_IMPORTS = ("org.apache.spark.sql.catalyst.expressions.GenericRow", "org.apache.spark.unsafe.types.UTF8String")


@cache
def _java_class(spark: SparkSession, body: str, arguments: int) -> Any:
    """Builds the class and sends it to the executors. A session cannot take a jar back, so its source names it."""
    name = "foldc_" + hashlib.sha256(body.encode()).hexdigest()[:16]
    jvm: Any = spark._jvm
    compiler = jvm.org.codehaus.janino.SimpleCompiler()
    imports = "".join(f"import {imported};\n" for imported in JAVA_IMPORTS)
    interface = f"org.apache.spark.sql.api.java.UDF{arguments}"
    compiler.cook(f"{imports}public final class {name} implements {interface} {{\n{body}}}\n")
    with tempfile.TemporaryDirectory(prefix="foldc-") as folder:
        jar = os.path.join(folder, f"{name}.jar")
        with zipfile.ZipFile(jar, "w") as archive:
            # Without a date: Spark takes a jar twice only if its bytes are the same.
            archive.writestr(zipfile.ZipInfo(f"{name}.class"), bytes(compiler.getBytecodes()[name]))
        spark._jsparkSession.addArtifact(jar)
    return compiler.getClassLoader().loadClass(name)


@cache
def define_java_function(
    spark: SparkSession, name: str, body: str, result_type: str, arguments: int, *settings: object
) -> None:
    """`body` is that of a class with `Object call(Object, ...)`. Any settings go to its method `configure`."""
    function = _java_class(spark, body, arguments).newInstance()
    if settings:
        function.configure(*settings)
    jvm: Any = spark._jvm
    # PySpark's registerJavaFunction looks for type arguments, which Janino does not record.
    spark._jsparkSession.udf().register(name, function, jvm.org.apache.spark.sql.types.DataType.fromDDL(result_type))
