"""Runs a workload's SQL on DuckDB: direct.py WORKLOAD DATA OUT"""

import sys
from pathlib import Path
from typing import Any

import duckdb

WORKLOADS = Path(__file__).parent / "workloads"


def define_score(db: duckdb.DuckDBPyConnection) -> None:
    import runpy

    import numpy as np
    import pyarrow
    from duckdb.func import ARROW

    score = runpy.run_path(str(WORKLOADS / "model.py"))["score"]

    def call(price: Any, size: Any) -> Any:
        # Through buffers, since PyArrow's own conversions would import pandas.
        scores = score(np.from_dlpack(price.combine_chunks()), np.from_dlpack(size.combine_chunks()))
        return pyarrow.Array.from_buffers(pyarrow.float64(), len(scores), [None, pyarrow.py_buffer(scores)])

    db.create_function("score", call, [db.sqltype("DOUBLE"), db.sqltype("BIGINT")], db.sqltype("DOUBLE"), type=ARROW)


def main(workload: str, data: str, out: str) -> None:
    db, sql = duckdb.connect(), (WORKLOADS / f"{workload}.sql").read_text("utf-8")
    if "score(" in sql:
        define_score(db)
    for file in Path(data).glob("*.parquet"):
        if file.stem in sql:
            db.read_parquet(str(file)).create_view(file.stem)
    db.sql(sql).write_csv(f"{out}/result.csv")


if __name__ == "__main__":
    main(*sys.argv[1:])
