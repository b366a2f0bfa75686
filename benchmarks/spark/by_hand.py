"""Each workload as a competent user would write it in PySpark. None checks its input as strictly as foldc must."""

import runpy
import shutil
from pathlib import Path

import pyarrow
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from benchmarks.timing import WORKLOADS

LOG_LINE = r'^\S+ \S+ \S+ \[[^\]]+\] "\S+ (\S+) [^"]*" (\d+) (\d+) "[^"]*" "([^"]*)"'


def _serviced_ports(spark: SparkSession, data: Path) -> DataFrame:
    columns = "device string, port string, type string, time string, firmware string, bytes long"
    ems = spark.read.csv(f"{data}/ems.csv", schema=columns)
    services = spark.read.csv(f"{data}/services.csv", schema="service string, device string, port string")
    return ems.join(F.broadcast(services), ["device", "port"])


def _clicks(spark: SparkSession, data: Path, name: str = "clicks.csv") -> DataFrame:
    columns = "id long, user string, time timestamp, page string, country string, millis long"
    return spark.read.csv(f"{data}/{name}", schema=columns, header=True)


def _write_file(rows: DataFrame, file: Path) -> None:
    folder = file.with_suffix("")
    rows.repartition(1).write.csv(str(folder), header=True)
    next(folder.glob("part-*")).rename(file)
    shutil.rmtree(folder)


def telecom(spark: SparkSession, data: Path, out: Path) -> None:
    known = _serviced_ports(spark, data).where(F.col("type").isin("PTP", "ETH", "SYS"))
    totals = known.groupBy("service", "device", "port", "type").agg(F.sum("bytes").alias("total"))
    # Spark leaves a partition column out of the files.
    with_copy = totals.select("service", "device", "port", F.col("type").alias("kind"), "total", "type")
    with_copy.write.partitionBy("type").csv(f"{out}/totals", header=True)


def unfoldable(spark: SparkSession, data: Path, out: Path) -> None:
    counts = _serviced_ports(spark, data).groupBy("service", "bytes").count()
    _write_file(counts.where("count > 1"), out / "repeats.csv")


def weblog(spark: SparkSession, data: Path, out: Path) -> None:
    browser = runpy.run_path(str(WORKLOADS / "weblog" / "agents.py"))["browser"]
    # Marked so that Spark does not call it twice, once for the filter and once for the key.
    family = F.arrow_udf(lambda agents: pyarrow.array(map(browser, agents.to_pylist()), pyarrow.string()), "string")
    fields = [
        F.regexp_extract("value", LOG_LINE, group).alias(name)
        for group, name in enumerate(["url", "status", "size", "agent"], 1)
    ]
    requests = spark.read.text(f"{data}/access.log").select(*fields).where(F.col("url").startswith("/api/"))
    people = requests.withColumn("family", family.asNondeterministic()("agent")).where("family != 'bot'")
    traffic = people.groupBy("family", F.col("status").cast("long")).agg(
        F.count("*"), F.sum(F.col("size").cast("long"))
    )
    _write_file(traffic.toDF("family", "status", "hits", "bytes"), out / "traffic.csv")


def words(spark: SparkSession, data: Path, out: Path) -> None:
    found = spark.read.text(f"{data}/text.txt").select(F.explode(F.split(F.lower("value"), " ")).alias("word"))
    counts = found.where(F.length("word") > 3).groupBy("word").count()
    _write_file(counts.orderBy(F.desc("count"), "word").limit(100), out / "top.csv")


def sessions(spark: SparkSession, data: Path, out: Path) -> None:
    in_order = Window.partitionBy("user").orderBy("time", "id")
    gap = F.unix_seconds("time") - F.unix_seconds(F.lag("time").over(in_order))
    marked = _clicks(spark, data).where(F.col("user").endswith("0"))
    marked = marked.withColumn("starts", F.coalesce(gap > 1800, F.lit(True)).cast("int"))
    numbered = marked.withColumn("session", F.sum("starts").over(in_order.rowsBetween(Window.unboundedPreceding, 0)))
    visits = numbered.groupBy("user", "session").agg(F.count("*").alias("clicks"), F.sum("millis").alias("millis"))
    _write_file(visits.groupBy("user").agg(F.count("*"), F.max("clicks"), F.sum("millis")), out / "users.csv")


def reports(spark: SparkSession, data: Path, out: Path) -> None:
    slow = _clicks(spark, data).where("millis > 500").select("page", "country", "millis", F.hour("time").alias("hour"))
    slow.cache()
    _write_file(slow.groupBy("page").agg(F.count("*"), F.max("millis")), out / "pages.csv")
    _write_file(slow.groupBy("country").agg(F.count("*"), F.sum("millis")), out / "countries.csv")
    _write_file(slow.groupBy("country", "hour").count(), out / "hours.csv")
    slow.unpersist()


def archive(spark: SparkSession, data: Path, out: Path) -> None:
    pages = _clicks(spark, data, "clicks.csv.gz").groupBy("country", "page").agg(F.count("*"), F.sum("millis"))
    _write_file(pages, out / "pages.csv")


def events(spark: SparkSession, data: Path, out: Path) -> None:
    columns = "type string, repo struct<language: string>, payload struct<size: long>, time timestamp"
    pushes = spark.read.json(f"{data}/events", schema=columns).where("type = 'push'")
    days = pushes.groupBy(F.to_date("time"), "repo.language").agg(F.count("*"), F.sum("payload.size"))
    _write_file(days, out / "pushes.csv")


def reviews(spark: SparkSession, data: Path, out: Path) -> None:
    """It drops the bad rows, where foldc also writes them out."""
    columns = "id long, product string, stars long, day date, body string"
    rows = spark.read.csv(f"{data}/reviews.csv", columns, header=True, multiLine=True, escape='"', mode="DROPMALFORMED")
    products = rows.groupBy("product").agg(F.count("*"), F.sum("stars"), F.count_if(F.col("body").contains("refund")))
    _write_file(products, out / "products.csv")
