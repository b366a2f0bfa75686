import pytest

from tests.databases.server import POSTGRES, postgres_server
from tests.needs import need
from tests.support import printed
from tests.tables.kinds import PostgresTables, SqliteTables


@pytest.fixture(scope="session")
def server():
    need(POSTGRES, modules=["adbc_driver_postgresql", "psycopg"])
    # No result may depend on these.
    awkward = ["TimeZone=Asia/Tokyo", "DateStyle=ISO,DMY", "default_transaction_isolation=repeatable read"]
    with postgres_server("fsync=off", *awkward) as database:
        yield database


@pytest.fixture
def postgres(server, monkeypatch):
    """An empty schema on the server, and an environment that leads there and nowhere else."""
    server.sql("DROP SCHEMA IF EXISTS public, other CASCADE; CREATE SCHEMA public")
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    return PostgresTables(server)


@pytest.fixture
def sqlite(tmp_path):
    return SqliteTables(None, tmp_path)


@pytest.fixture(params=["postgres", "sqlite"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def show(tmp_path):
    """Gives the lines that a pipeline prints, without the header."""
    return lambda text: printed(tmp_path, text)[1:]
