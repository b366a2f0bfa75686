"""The transactions of one run: a single one for each database, whatever the number of its tables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from foldc.model.errors import JobError
from foldc.model.specs import Pipeline
from foldc.runtime.io.tables.databases.database import DatabaseTable
from foldc.runtime.io.tables.errors import failing_as


class Write(Protocol):
    def delete_old_rows(self) -> None: ...

    def write_new_rows(self) -> None: ...


class Writes:
    """`tables` has the table of each output, in the pipeline's order."""

    def __init__(self, pipeline: Pipeline, tables: Mapping[str, DatabaseTable]) -> None:
        self._pipeline = pipeline
        self.tables = tables
        self.pending: list[Write] = []
        self._is_locked = False
        # The server cannot see that two connections are one run's, so one could wait for the other for ever.
        firsts: dict[tuple[str, ...], DatabaseTable] = {}
        for table in tables.values():
            if (first := firsts.setdefault(table.database.address, table)).database is not table.database:
                raise JobError(
                    f"{first.label} and {table.label} are in one database, but their connections have different users "
                    "or search paths, and so cannot share a transaction; give both writes the same `connection`"
                )

    def rest(self) -> None:
        """Closes the connections unless they hold locks, since the jobs may take hours."""
        if not self._is_locked:
            for table in self.tables.values():
                table.database.close()

    def lock(self) -> None:
        """All tables at once and in one order, so that two runs cannot each hold a lock that the other waits for."""
        if self._is_locked:
            return
        self._is_locked = True
        for name, table in sorted(self.tables.items(), key=lambda pair: pair[1].identity):
            with failing_as(f"cannot write {table.label}"):
                table.database.lock(table.name, changes_old_rows=not self._pipeline.output(name).append)

    def prepare(self) -> None:
        """Old rows go in reverse order, so that foreign keys hold if a pipeline writes the referenced table first."""
        writes, self.pending = self.pending, []
        for write in reversed(writes):
            write.delete_old_rows()
        for write in writes:
            write.write_new_rows()
