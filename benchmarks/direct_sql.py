"""A query run directly on DuckDB, as the peer of a pipeline."""

import csv
import math
import re
import sys
from pathlib import Path

PROGRAM = "import sys, duckdb; duckdb.connect().execute(sys.argv[1])"


def direct_command(query: Path, data: Path, result: Path) -> list[str]:
    """A process that writes the query's rows as CSV. Each table that it names is a Parquet file in `data`."""

    def quoted(path: Path) -> str:
        return "'" + str(path).replace("'", "''") + "'"

    sql = query.read_text("utf-8").strip().removesuffix(";")
    used = (file for file in sorted(data.glob("*.parquet")) if re.search(rf"(?i)\b{re.escape(file.stem)}\b", sql))
    views = (f'CREATE VIEW "{file.stem}" AS FROM read_parquet({quoted(file)});' for file in used)
    return [sys.executable, "-c", PROGRAM, "\n".join([*views, f"COPY ({sql}\n) TO {quoted(result)} (HEADER)"])]


def same_rows(ours: Path, theirs: Path, may_be_empty: bool) -> bool:
    """Numbers are compared as numbers, since the two write floats and decimals differently."""

    def fields(file: Path) -> list[str]:
        with file.open(newline="", encoding="utf-8") as lines:
            return [field for row in list(csv.reader(lines))[1:] for field in (*(row or [""]), "\n")]

    def same(a: str, b: str) -> bool:
        try:
            return a == b or math.isclose(float(a), float(b), rel_tol=1e-9, abs_tol=1e-6)
        except ValueError:
            return False

    a, b = fields(ours), fields(theirs)
    return len(a) == len(b) and (bool(a) or may_be_empty) and all(map(same, a, b))
