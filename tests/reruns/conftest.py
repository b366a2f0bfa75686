from tests.lake.conftest import place, s3_port, store  # noqa: F401
