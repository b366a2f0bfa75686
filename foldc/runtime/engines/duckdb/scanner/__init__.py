"""A reader of CSV and lines in C, which checks and converts each row in one pass and hands DuckDB Arrow batches."""
