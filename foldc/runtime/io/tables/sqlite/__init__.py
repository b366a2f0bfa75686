"""The `sqlite` format: a table of a SQLite file."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from foldc.model.formats import Conflict, Templated, Validator, option
from foldc.model.types import TEXT, Type
from foldc.runtime.io.tables.databases.format import DatabaseFormat

if TYPE_CHECKING:
    from foldc.runtime.io.tables.databases.database import Database


class Sqlite(DatabaseFormat):
    name = "sqlite"
    may_be_on_store = False
    instead_of_url = "give the path of a file on this machine"
    write_options: ClassVar[Mapping[str, Validator]] = {"table": Templated(TEXT)}

    table: str | None = option(None, Templated(TEXT))

    @classmethod
    def conflicts(cls, given: Mapping[str, Any], types: Collection[Type]) -> Iterator[Conflict]:
        if "table" not in given:
            yield Conflict("`sqlite` needs the name of a table", 'add table = "NAME"')

    def label(self, location: str) -> str:
        return f"table {self.table} of {super().label(location)}"

    def table_name(self, location: str) -> str:
        return self.table or ""

    def database_and_name(self, location: str) -> tuple[Hashable, str]:
        return location, self.table_name(location)

    def connect(self, location: str) -> Database:
        from foldc.runtime.io.tables.sqlite.database import SqliteDatabase

        return SqliteDatabase(location)
