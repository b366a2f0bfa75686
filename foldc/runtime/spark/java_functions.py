"""Makes a SQL function of Java source, with the compiler that Spark itself uses for generated code."""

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


def java_bytes(text: str) -> str:
    """A Java literal of the text's UTF-8, so that nothing in the text can be taken for code."""
    return "{" + ", ".join(str(byte - 256 * (byte > 127)) for byte in text.encode()) + "}"


@cache
def java_function(spark: SparkSession, body: str, result_type: str, arguments: int = 1, sql_name: str = "") -> str:
    """Sends the workers a class whose body has `Object call(Object, ...)`, and gives its name in SQL.

    A session cannot take a jar back, so each has a name of its own.
    """
    name = "foldc_" + hashlib.sha256(f"{result_type}\n{body}".encode()).hexdigest()[:16]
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
    # PySpark's registerJavaFunction looks for type arguments, which Janino does not record.
    function = compiler.getClassLoader().loadClass(name).newInstance()
    result = jvm.org.apache.spark.sql.types.DataType.fromDDL(result_type)
    spark._jsparkSession.udf().register(sql_name or name, function, result)
    return sql_name or name
