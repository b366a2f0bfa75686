"""A place for tables of each kind, where tests can look at them without foldc."""

import os
import sqlite3
from contextlib import closing, contextmanager

from tests.databases.server import postgres_server


def call_text(kind, name, *options):
    arguments = ", ".join([f'"{name}"', *options])
    return f"{kind}({arguments})"


class Tables:
    """Tables of one kind. `environment` leads a run to them."""

    # Slow imports that a run would make.
    modules = ()

    def __init__(self, environment=None):
        self.environment = environment or {}

    @staticmethod
    def reload_settings():
        """Makes a library that has been imported take note of the environment."""

    def call(self, name, *options):
        """The text after `read` or `write`."""
        raise NotImplementedError

    def rows(self, name):
        """As dicts. None if there is no such table."""
        raise NotImplementedError


class DeltaTables(Tables):
    modules = ("deltalake",)

    def __init__(self, root, scratch):
        super().__init__()
        self.root = root

    def call(self, name, *options):
        return call_text("delta", f"{self.root}/{name}", *options)

    def load(self, name):
        from deltalake import DeltaTable

        path = f"{self.root}/{name}"
        options = {"allow_http": "true"} if "://" in path else None
        return DeltaTable(path, storage_options=options) if DeltaTable.is_deltatable(path, options) else None

    def rows(self, name):
        import pyarrow

        table = self.load(name)
        return table and pyarrow.table(table.scan()).to_pylist()


class IcebergTables(Tables):
    modules = ("pyiceberg.catalog.sql", "pyiceberg.io.pyarrow", "sqlalchemy.dialects.sqlite")

    def __init__(self, root, scratch):
        from pyiceberg.catalog.sql import SqlCatalog

        settings = {"uri": f"sqlite:///{scratch}/catalog.db", "warehouse": root if "://" in root else f"file://{root}"}
        super().__init__({f"PYICEBERG_CATALOG__LAKE__{key.upper()}": value for key, value in settings.items()})
        if "://" in root:
            settings |= {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_REGION"]}
        self.catalog = SqlCatalog("lake", **settings)
        self.catalog.create_namespace("shop")

    @staticmethod
    def reload_settings():
        from pyiceberg import catalog

        catalog._ENV_CONFIG = catalog.Config()

    def call(self, name, *options):
        return call_text("iceberg", f"shop.{name}", 'catalog = "lake"', *options)

    def load(self, name):
        return self.catalog.load_table(f"shop.{name}") if self.catalog.table_exists(f"shop.{name}") else None

    def rows(self, name):
        table = self.load(name)
        return table and table.scan().to_arrow().to_pylist()


class PostgresTables(Tables):
    modules = ("adbc_driver_postgresql",)

    def __init__(self, database):
        super().__init__(database.environment)
        self.database, self.sql = database, database.sql

    def call(self, name, *options):
        return call_text("postgres", name, *options)

    def rows(self, name):
        from psycopg.rows import dict_row

        with self.database.connect(row_factory=dict_row) as connection:
            if connection.execute("SELECT to_regclass(%s) AS found", [name]).fetchone()["found"]:
                return connection.execute(f"SELECT * FROM {name}").fetchall()
        return None


class SqliteTables(Tables):
    def __init__(self, root, scratch):
        super().__init__()
        self.path = f"{scratch}/shop.db"

    def call(self, name, *options):
        return call_text("sqlite", self.path, f'table = "{name}"', *options)

    def sql(self, statements):
        """Runs and commits them. Gives the rows of a query."""
        with closing(sqlite3.connect(self.path)) as connection:
            run = connection.execute if statements.startswith("SELECT") else connection.executescript
            return run(statements).fetchall()

    def rows(self, name):
        columns = [column for (column,) in self.sql(f"SELECT name FROM pragma_table_info('{name}')")]
        return [dict(zip(columns, row, strict=True)) for row in self.sql(f"SELECT * FROM {name}")] if columns else None


@contextmanager
def _on_server(root, scratch):
    with postgres_server() as database:
        yield PostgresTables(database)


def _in_folder(kind):
    @contextmanager
    def tables(root, scratch):
        yield kind(root, scratch)

    return tables


# Each is a context manager that gives `Tables`, from a folder or URI for the data, and a local folder.
KINDS = {
    "delta": _in_folder(DeltaTables),
    "iceberg": _in_folder(IcebergTables),
    "postgres": _on_server,
    "sqlite": _in_folder(SqliteTables),
}
