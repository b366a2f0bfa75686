"""Windows, quantiles, joins with a condition, batch functions and assertions, against direct DuckDB."""
