"""Runs a script in DuckDB, in memory, with a view of each CSV file: direct.py SCRIPT DATA OUT."""

import sys
from pathlib import Path

import duckdb

script, data, out = map(Path, sys.argv[1:])
with duckdb.connect() as db:
    for file in data.glob("*.csv"):
        db.read_csv(str(file)).create_view(file.stem)
    db.sql(script.read_text("utf-8")).write_csv(str(out / "result.csv"))
