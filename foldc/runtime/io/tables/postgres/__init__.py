"""The `postgres` format: a table of a PostgreSQL database."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import ClassVar

from foldc.model.formats import Templated, Validator, option
from foldc.model.types import TEXT
from foldc.runtime.io.tables.protocol import TableFormat


class Postgres(TableFormat):
    name = "postgres"
    libraries: ClassVar[Mapping[str, str]] = {"adbc_driver_postgresql": "adbc-driver-postgresql>=1.13"}
    write_options: ClassVar[Mapping[str, Validator]] = {"connection": Templated(TEXT)}

    # The environment variable that holds the URL. Without one, libpq's own are used.
    connection: str | None = option(None, Templated(TEXT))

    @classmethod
    def is_path(cls, location: str) -> bool:
        return False

    def identity(self, location: str) -> Hashable:
        return self.connection, location
