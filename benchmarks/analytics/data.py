"""Generates the inputs: trades and quotes of one day, blocks of addresses, and each account's tariffs."""

from pathlib import Path

import duckdb

_AT = "TIMESTAMP '2026-03-02' + to_microseconds"
# Every number is a multiple of 1/4 or an int, so that sums are the same in any order.
_TABLES = {
    "trades": f"""
        SELECT i AS id, 'S' || hash(i) % 500 AS symbol, {_AT}((hash(i, 1) % 86400000000)::BIGINT) AS time,
            (hash(i, 2) % 40000) / 4 AS price, (hash(i, 3) % 1000)::BIGINT AS size,
            (hash(i, 4) % 1000000000)::BIGINT AS address, (hash(i, 5) % 50000)::BIGINT AS account
        FROM range($rows) AS rows(i)""",
    "quotes": f"""
        SELECT 'S' || hash(i, 6) % 500 AS symbol, {_AT}(i * (86400000000 // $rows)) AS since,
            (hash(i, 7) % 40000) / 4 AS bid
        FROM range($rows) AS rows(i)""",
    "posts": """
        SELECT i AS id, [('w' || hash(i, n) % 300) FOR n IN range(2 + (hash(i) % 6)::BIGINT)] AS words,
            [(hash(i, n, 1) % 1000)::BIGINT FOR n IN range((hash(i, 8) % 8)::BIGINT)] AS scores
        FROM range($rows) AS rows(i)""",
    "blocks": """
        SELECT i * 10000 AS low, i * 10000 + (hash(i) % 10000)::BIGINT AS high, 'C' || i % 200 AS country
        FROM range(100000) AS rows(i)""",
    "tariffs": f"""
        SELECT i // 4 AS account, {_AT}(i % 4 * 21600000000) AS starts, {_AT}((i % 4 + 1) * 21600000000) AS ends,
            (hash(i) % 9)::BIGINT AS fee
        FROM range(200000) AS rows(i)""",
}


def generate(folder: Path, rows: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, sql in _TABLES.items():
        duckdb.sql(sql.replace("$rows", str(rows))).write_parquet(str(folder / f"{name}.parquet"))
