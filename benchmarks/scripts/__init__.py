"""A script of stored steps, imported and folded, beside the same script in DuckDB."""
