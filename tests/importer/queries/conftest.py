import duckdb
import pytest

from tests.importer.queries.tables import TABLES


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A folder with a Parquet file for each table."""
    folder = tmp_path_factory.mktemp("tables")
    with duckdb.connect() as db:
        for name, query in TABLES.items():
            db.sql(query).write_parquet(str(folder / f"{name}.parquet"))
    return folder
