"""The real engine of each dialect. `rows` gives None for a query that the engine fails."""

from datetime import UTC, datetime

import duckdb

from tests.importer.random.tables import as_query


class _Engine:
    def load(self, tables):
        for name, rows in tables.items():
            self._run(f"CREATE OR REPLACE TEMPORARY VIEW {name} AS {as_query(rows, self.dialect)}")

    def rows(self, sql):
        try:
            return [tuple(map(_plain, row)) for row in self._run(sql)]
        except self.failure:
            return None


def _plain(value):
    is_zoned = isinstance(value, datetime) and value.tzinfo
    return value.astimezone(UTC).replace(tzinfo=None) if is_zoned else value


class DuckDb(_Engine):
    dialect, failure = "duckdb", duckdb.Error

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})

    def _run(self, sql):
        return self.connection.execute(sql).fetchall()


class Postgres(_Engine):
    dialect = "postgres"

    def __init__(self, database):
        import psycopg

        self.failure = psycopg.Error
        self.connection = database.connect(autocommit=True)
        self._run("SET TimeZone = 'UTC'; SET DateStyle = 'ISO, MDY'; SET jit = off")

    def _run(self, sql):
        cursor = self.connection.execute(sql)
        return cursor.fetchall() if cursor.description else []


class Spark(_Engine):
    dialect = "spark"

    def __init__(self, session):
        from pyspark.errors import PySparkException

        self.failure = PySparkException
        self.session = session.newSession()
        # Spark's default, which a pipeline's session changes.
        self.session.conf.set("spark.sql.decimalOperations.allowPrecisionLoss", "true")
        # These spare it from compiling and planning again for a few rows.
        for name in ("codegen.wholeStage", "adaptive.enabled"):
            self.session.conf.set(f"spark.sql.{name}", "false")
        self.session.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN")
        self.session.conf.set("spark.sql.shuffle.partitions", "1")

    def _run(self, sql):
        # PySpark gives a timestamp in the machine's zone.
        rows = self.session.sql(sql).collect()
        return [[each.astimezone() if isinstance(each, datetime) else each for each in row] for row in rows]
