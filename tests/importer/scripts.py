"""Imports SQL as the command does, and holds the pipeline to what every imported one must be."""

from foldc.syntax.format import format_source
from foldc.tools.importer.checking import check
from foldc.tools.importer.importing import import_sql
from foldc.tools.importer.tables.sources import Warehouse


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def imported(folder, sql, dialect="duckdb", *, data=None, **options):
    """The SQL is saved as q.sql in `folder`, and the pipeline as p.fold. The tables are there, or in `data`."""
    save(folder, {"q.sql": sql})
    result = import_sql([folder / "q.sql"], Warehouse(data or folder, {}), dialect, folder / "p.fold", **options)
    assert format_source(result.text, "p.fold") == result.text
    save(folder, {"p.fold": result.text})
    return result


def differences(result):
    """What `--check` would show of the outputs that differ from DuckDB's."""
    return [line for finding in check(result) if not finding.agrees for line in finding.lines]
