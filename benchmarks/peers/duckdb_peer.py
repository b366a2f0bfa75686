"""Runs a workload's hand-written SQL: `python duckdb_peer.py WORKLOAD direct|tuned DATA OUT`.

The queries trust their input: DuckDB does not check the columns that a query leaves unused.
"""

import sys
from pathlib import Path

WORKLOADS = Path(__file__).parent.parent / "workloads"
INPUTS = """
    CREATE MACRO text_lines(file) AS TABLE FROM read_csv(getvariable('data') || '/' || file,
        columns = {line: 'VARCHAR'}, auto_detect = false, header = false, quote = '', delim = chr(1));
    CREATE MACRO ems() AS TABLE FROM read_csv(getvariable('data') || '/ems.csv', auto_detect = false, header = false,
        columns = {device: 'TEXT', port: 'TEXT', type: 'TEXT', time: 'TEXT', firmware: 'TEXT', bytes: 'BIGINT'});
    CREATE MACRO services() AS TABLE FROM read_csv(getvariable('data') || '/services.csv', header = false,
        names = ['service', 'device', 'port']);
    CREATE MACRO clicks() AS TABLE FROM read_csv(getvariable('data') || '/clicks.csv');
    CREATE MACRO readings() AS TABLE FROM read_csv(getvariable('data') || '/readings.csv');
    CREATE MACRO products() AS TABLE FROM read_csv(getvariable('data') || '/products.csv');
    CREATE MACRO customers() AS TABLE FROM read_csv(getvariable('data') || '/customers.csv');
    CREATE MACRO sales() AS TABLE FROM read_csv(getvariable('data') || '/sales.csv', types = {price: 'DECIMAL(9, 2)'});
    CREATE MACRO request(line) AS regexp_extract(line,
        '^\\S+ \\S+ \\S+ \\[[^\\]]+\\] "\\S+ (\\S+) [^"]*" (\\d+) (\\d+) "[^"]*" "([^"]*)"',
        ['url', 'status', 'size', 'agent']);
"""


def script(workload: str, style: str) -> str:
    return (WORKLOADS / workload / f"{style}.sql").read_text("utf-8")


def main(workload: str, style: str, data: str, out: str) -> None:
    import duckdb

    db = duckdb.connect(config={"preserve_insertion_order": False})
    if workload == "weblog":
        sys.path.insert(0, str(WORKLOADS / "weblog"))
        from agents import browser

        db.create_function("browser", browser)
    data, out = (path.replace("'", "''") for path in (data, out))
    db.execute(f"SET VARIABLE data = '{data}'; {INPUTS}")
    db.execute(script(workload, style).replace("'OUT/", f"'{out}/"))


if __name__ == "__main__":
    main(*sys.argv[1:])
