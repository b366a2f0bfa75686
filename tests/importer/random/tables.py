"""Small random tables with nulls, ties, negative numbers, zeros and, now and then, no rows."""

from datetime import date, datetime
from decimal import Decimal as D

NAMES = ("t", "u")
TEXTS = ["", "a", "b", "ab", "Ab c", " a b ", "a,b,,c", "€%_", "\ta\nb", "\xa0b "] * 2
# Some of these can be read as other types.
TEXTS += ["12", " -3 ", "1.55", "2.5", "1e2", "300", "true", "NaN", "2024", "2024-1-5", "2023-02-29", "2024/01/05"]
TEXTS += ["2024-02-29", "2023-01-31 08:30:00", "2023-01-31T23:30:00.25-02:00", "2024-02-29 x", "5 Jan 2024"]
DAYS = [
    date(2024, 2, 29),
    date(2024, 3, 1),
    date(2023, 1, 31),
    date(2021, 1, 3),
    date(2024, 12, 30),
    date(1969, 12, 31),
]
TIMES = [datetime(2024, 2, 29), datetime(2023, 12, 31, 23, 59, 59, 500000), datetime(1969, 7, 20, 8, 5, 9)]
# For each column: its kind, its SQL type and its values. Sums of these floats are exact.
COLUMNS = {
    "k": ("int", "INT", [0, 1, 1, 2, 3]),
    "a": ("int", "BIGINT", [-7, -2, -1, 0, 1, 2, 3, 15]),
    "x": ("float", "DOUBLE PRECISION", [-2.5, -0.125, 0.0, 0.5, 1.5, 2.5, 3.0, 10.75]),
    "p": (
        "decimal",
        "DECIMAL(8, 2)",
        [D(each) for each in ("-2.50", "-0.05", "0.00", "0.50", "1.25", "7.00", "19.99")],
    ),
    "s": ("text", "VARCHAR(30)", TEXTS),
    "d": ("date", "DATE", DAYS),
    "m": ("timestamp", "TIMESTAMP", TIMES),
    "b": ("bool", "BOOLEAN", [False, True]),
}
# `id` is unique and never null, so an order that ends in it is total.
TYPES = {"id": "INT", **{name: type for name, (_, type, _) in COLUMNS.items()}}


def random_tables(rng):
    return {
        name: [_row(rng, id) for id in range(rng.choice([0, 1, 4, 6, 7, 8, 8, 9, 9, 10, 10, 12]))] for name in NAMES
    }


def _row(rng, id):
    return (id, *(None if rng.random() < 0.2 else rng.choice(values) for _, _, values in COLUMNS.values()))


def in_dialect(sql, dialect):
    return sql.replace("DOUBLE PRECISION", "DOUBLE").replace("VARCHAR(30)", "STRING") if dialect == "spark" else sql


def declaration(name, dialect):
    return in_dialect(f"CREATE TABLE {name} ({', '.join(map(' '.join, TYPES.items()))})", dialect)


def as_query(rows, dialect):
    """A query that gives the rows."""

    def cells(row):
        texts = ["NULL" if value is None else f"'{value}'" for value in row]
        return ", ".join(f"CAST({text} AS {type})" for text, type in zip(texts, TYPES.values(), strict=True))

    listed = ", ".join(f"({cells(row)})" for row in rows or [[None] * len(TYPES)])
    query = f"SELECT * FROM (VALUES {listed}) AS v({', '.join(TYPES)})"
    return in_dialect(query if rows else f"{query} WHERE false", dialect)


def save(folder, tables):
    """As Parquet, which can tell a null from an empty text."""
    import duckdb

    with duckdb.connect(config={"threads": 1}) as connection:
        for name, rows in tables.items():
            connection.sql(as_query(rows, "duckdb")).write_parquet(str(folder / f"{name}.parquet"))
