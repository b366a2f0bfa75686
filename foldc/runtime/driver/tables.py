"""Finds the tables that a run names, and opens those that it reads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from foldc.model.errors import JobError, UsageError
from foldc.model.formats import Empty
from foldc.model.specs import Input, Output
from foldc.runtime.driver.overlaps import one_spelling
from foldc.runtime.driver.report import InputReport
from foldc.runtime.driver.templates import Templates
from foldc.runtime.io.source import FileSource
from foldc.runtime.io.storage.files import storage_of
from foldc.runtime.io.storage.names import without_file_scheme
from foldc.runtime.io.tables.protocol import BoundTable, TableFormat, TableRun


def bind_tables(run: TableRun, templates: Templates) -> None:
    """Sets the run's `reads` and `writes`. Refuses two outputs that write one table."""
    run.reads = {spec.name: _bound(spec, run, templates) for spec in run.pipeline.inputs if spec.format.is_table}
    run.writes = {spec.name: _bound(spec, run, templates) for spec in run.pipeline.outputs if spec.format.is_table}
    writers: dict[object, str] = {}
    for name, table in run.writes.items():
        identity = table.format.identity(table._replace(location=one_spelling(table.location)))
        if (first := writers.setdefault((table.format.name, identity), name)) != name:
            raise JobError(f"outputs {first} and {name} both write {table.label}; `union` their rows, and write once")


def _bound(spec: Input | Output, run: TableRun, templates: Templates) -> BoundTable:
    assert isinstance(spec.format, TableFormat)
    spec.format.require_libraries()
    format = spec.format.bound(templates.filled)
    location = templates.filled(spec.path)
    if refusal := format.url_refusal(location):
        raise UsageError(f"{refusal.message}, which a param gives it for {spec.name}; {refusal.hint}")
    if format.is_path(location) or not location:
        # On every target, a table is opened through foldc's own storage.
        path = without_file_scheme(templates.literal_path(spec.path))
        location = storage_of(path).resolved(path)
    return BoundTable(format, location, run)


def table_paths(tables: Mapping[str, BoundTable]) -> list[tuple[str, str]]:
    """The kind and the path of those that are at one. A file that holds several of them comes once."""
    at_paths = (table for table in tables.values() if table.format.is_path(table.location))
    return list(dict.fromkeys((table.format.name, table.location) for table in at_paths))


def open_tables(run: TableRun) -> dict[str, FileSource]:
    """By the names of their inputs."""
    with run.opening:
        return {name: _source(run.pipeline.input(name), table) for name, table in run.reads.items()}


def _source(spec: Input, table: BoundTable) -> FileSource:
    source = table.format.open_source(spec._replace(format=table.format), table)
    if source is None and table.format.missing != "empty":
        raise JobError(
            f"input {table.label} does not exist; "
            'if it may not have been written yet, give its `read` the option missing = "empty"'
        )
    return FileSource(Input(spec.name, Empty(), spec.path, spec.columns), []) if source is None else source


def snapshot_reports(sources: Iterable[FileSource]) -> list[InputReport]:
    """For the tables that are read from their own files."""
    return [
        InputReport(spec.name, len(files) + skipped, len(files), is_chosen=bool(spec.file_filter))
        for spec, files, skipped in sources
        if spec.mapping
    ]
