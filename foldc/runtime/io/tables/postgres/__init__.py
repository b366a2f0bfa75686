"""The `postgres` format: a table of a PostgreSQL database."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from foldc.model.formats import Conflict, Templated, Validator, option
from foldc.model.types import TEXT, Type
from foldc.runtime.io.tables.databases.format import DatabaseFormat

if TYPE_CHECKING:
    from foldc.runtime.io.tables.databases.database import Database


class Postgres(DatabaseFormat):
    name = "postgres"
    pruned_by = "query"
    may_be_on_store = False
    instead_of_url = 'give the name of a table, put the URL in an environment variable, and add connection = "NAME"'
    libraries: ClassVar[Mapping[str, str]] = {"adbc_driver_postgresql": "adbc-driver-postgresql>=1.13"}
    write_options: ClassVar[Mapping[str, Validator]] = {"connection": Templated(TEXT)}

    # The environment variable that holds the URL. Without one, libpq's own are used.
    connection: str | None = option(None, Templated(TEXT))

    @classmethod
    def conflicts(cls, given: Mapping[str, Any], types: Collection[Type]) -> Iterator[Conflict]:
        if not re.fullmatch(r"[\w{}]*", given.get("connection") or ""):
            hint = "put the URL in one, so that no job or report holds its password"
            yield Conflict("`connection` must be the name of an environment variable", hint, "connection")

    @classmethod
    def is_path(cls, location: str) -> bool:
        return False

    def database_and_name(self, location: str) -> tuple[Hashable, str]:
        return self.connection, location

    def connect(self, location: str) -> Database:
        from foldc.runtime.io.tables.postgres.database import PostgresDatabase

        return PostgresDatabase(self.connection)
