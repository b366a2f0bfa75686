"""A local Spark session, with the settings that foldc's results depend on."""

import os
import sys
from contextlib import contextmanager

from foldc.runtime.engines.spark.java_functions import JAVA_BUILTINS, define_java_builtin
from foldc.runtime.engines.spark.session import RESULT_SETTINGS


@contextmanager
def spark_session(scratch):
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        # Short queries never repay the optimizing compiler.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
        "spark.local.dir": str(scratch / "local"),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.shuffle.partitions": "2",
        **RESULT_SETTINGS,
    }
    session = SparkSession.builder.master("local[2]").appName("foldc tests").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    for name in JAVA_BUILTINS:
        define_java_builtin(session, name)
    yield session
    session.stop()
