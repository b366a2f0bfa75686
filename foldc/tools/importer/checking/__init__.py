"""`import --check`: runs the SQL in DuckDB and the pipeline on the same data, and compares their rows."""

from foldc.tools.importer.checking.comparison import check

__all__ = ["check"]
