"""The part of the runtime that needs DuckDB."""
