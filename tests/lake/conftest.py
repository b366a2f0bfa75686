import os
from uuid import uuid4

import pytest

from tests.lake.stores import LocalPlace, StorePlace, environment_for, s3_server
from tests.needs import need


@pytest.fixture(scope="session")
def s3_port(tmp_path_factory):
    need("minio")
    with s3_server(tmp_path_factory.mktemp("s3")) as port:
        yield port


@pytest.fixture
def store(s3_port, monkeypatch):
    """An empty folder on the server, and an environment that leads there and nowhere else."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in environment_for(s3_port).items():
        monkeypatch.setenv(name, value)
    return StorePlace(s3_port, uuid4().hex)


@pytest.fixture(params=["local", "store"])
def place(request, tmp_path):
    return LocalPlace(tmp_path / "place") if request.param == "local" else request.getfixturevalue("store")
