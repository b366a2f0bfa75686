"""The benchmark's input files: `python -m benchmarks.data DIR [SCALE]`. The same scale gives the same rows.

Ports, pages, words and browsers are skewed, as in real logs: a few are common, and most are rare.
"""

import sys
from pathlib import Path

import duckdb

MACROS = """
    CREATE MACRO chance(i, draw) AS hash(i * 32 + draw) / 18446744073709551616.0;
    CREATE MACRO evenly(i, draw, n) AS least(floor(chance(i, draw) * n), n - 1)::BIGINT;
    CREATE MACRO skewed(i, draw, n) AS least(floor(pow(chance(i, draw), 3) * n), n - 1)::BIGINT;
    CREATE MACRO one_of(i, draw, choices) AS choices[1 + evenly(i, draw, len(choices))];
    CREATE MACRO uuid_of(i) AS md5(i::TEXT)::UUID;
    CREATE MACRO device_of(p) AS printf('node-%05d', p // 16);
    CREATE MACRO port_of(p) AS printf('ge-0/%d/%d', p % 16 // 8, p % 8);
"""
PORTS = 80_000
PRODUCTS = 20_000
HEADLESS = ("services.csv", "ems.csv", "access.log", "text.txt")

# For each file: its rows at scale 1, and a query over `range` that gives them.
FILES = {
    "services.csv": (
        None,
        f"SELECT 'circuit-' || evenly(i, 0, 40000), device_of(i), port_of(i) FROM range({PORTS}) t(i) WHERE i % 40 > 0",
    ),
    "ems.csv": (
        10_000_000,
        f"""SELECT device_of(p), port_of(p), ['ETH', 'ETH', 'PTP', 'SYS', 'LLDP'][1 + p % 5], 1772323200 + i // 100,
            'fw-' || p % 9 || '.4.17-release', evenly(i, 1, 4000000)
            FROM (SELECT i, skewed(i, 0, {PORTS}) AS p FROM range($rows) t(i))""",
    ),
    "access.log": (
        2_000_000,
        """SELECT printf('198.51.100.%d - - [%s +0000] "%s /%s/%d HTTP/2.0" %d %d "-" "Mozilla/5.0 (%s) %s/%d.1"',
            evenly(i, 0, 250), strftime(TIMESTAMP '2026-05-04' + to_seconds(i // 20), '%d/%b/%Y:%H:%M:%S'),
            one_of(i, 1, ['GET', 'GET', 'GET', 'POST']), one_of(i, 2, ['api', 'assets', 'shop', 'help', 'news']),
            skewed(i, 3, 20000), one_of(i, 4, [200, 200, 200, 200, 204, 301, 404, 503]), skewed(i, 5, 200000),
            one_of(i, 6, ['Android 15', 'X11; Linux aarch64', 'iPad', 'Windows NT 10.0; Win64']),
            one_of(i, 7, ['Chrome', 'Chrome', 'Safari', 'Firefox', 'Edg', 'SiteCrawler']), 150 - skewed(i, 8, 150))
            FROM range($rows) t(i)""",
    ),
    "text.txt": (
        1_000_000,
        """SELECT 'The ' || array_to_string(
            list_transform(range(11), lambda j: lower(hex(skewed(i * 11 + j, 0, 60000) * 7))), ' ')
            FROM range($rows) t(i)""",
    ),
    "clicks.csv": (
        6_000_000,
        """SELECT i AS id, 'u' || evenly(i, 0, 250000) AS "user",
            TIMESTAMP '2026-05-04' + to_seconds(evenly(i, 1, 86400)) AS "time", '/item/' || skewed(i, 2, 8000) AS page,
            one_of(i, 3, ['ca', 'es', 'in', 'ke', 'kr', 'nz']) AS country, skewed(i, 4, 8000) AS millis
            FROM range($rows) t(i)""",
    ),
    "reviews.csv": (
        2_000_000,
        """SELECT i AS id, 'sku-' || skewed(i, 0, 30000) AS product,
            CASE WHEN evenly(i, 1, 10000) = 0 THEN 'great' ELSE (1 + evenly(i, 2, 5))::TEXT END AS stars,
            DATE '2026-01-01' + evenly(i, 3, 300)::INT AS day,
            array_to_string(list_transform(range(1 + evenly(i, 4, 9)), lambda j: one_of(i * 9 + j, 5, [
                'Fits as described, no complaints.', 'They call this "waterproof".', E'Pros: light\\nCons: loud',
                'Schön verpackt.', 'I want a refund.', 'Second one that I have bought.'])), ' ') AS body
            FROM range($rows) t(i)""",
    ),
    "readings.csv": (
        8_000_000,
        """SELECT 'probe-' || evenly(i, 0, 2000) AS sensor, TIMESTAMP '2026-05-04' + to_seconds(i // 10) AS "time",
            round(chance(i, 1) * 70 - 25, 3) AS celsius,
            CASE WHEN evenly(i, 2, 50) > 0 THEN round(chance(i, 3) * 100, 1) END AS humidity
            FROM range($rows) t(i)""",
    ),
    "products.csv": (
        None,
        f"SELECT 'sku-' || i AS product, 'aisle ' || evenly(i, 0, 60) AS aisle FROM range({PRODUCTS}) t(i)",
    ),
    "customers.csv": (
        2_000_000,
        """SELECT i AS customer,
            one_of(i, 0, ['Ada', 'Björn', 'chen', ' Dara', 'EMEKA']) || ' ' || lower(hex(skewed(i, 1, 90000))) AS name,
            one_of(i, 2, ['Sales', 'info', 'x']) || i || one_of(i, 3, ['@Example.org', '@example.com ', '']) AS mail,
            printf('(%03d) %03d-%04d', evenly(i, 4, 1000), evenly(i, 5, 1000), i % 10000) AS phone,
            'region ' || skewed(i, 6, 300) AS region, DATE '2019-01-01' + evenly(i, 7, 2500)::INT AS joined,
            evenly(i, 8, 50000) AS east, evenly(i, 9, 50000) AS north
            FROM range($rows) t(i)""",
    ),
    "sales.csv": (
        6_000_000,
        f"""SELECT i AS id, skewed(i, 0, $rows // 3) AS customer, 'sku-' || skewed(i, 1, {PRODUCTS}) AS product,
            DATE '2025-01-01' + evenly(i, 2, 540)::INT AS day, 1 + skewed(i, 3, 9) AS units,
            ((99 + skewed(i, 4, 30000)) / 100)::DECIMAL(9, 2) AS price
            FROM range($rows) t(i)""",
    ),
}
DAYS = 30
# One day of a feed of nested events, of which the pipeline declares a few members.
EVENTS = """SELECT uuid_of(i) AS id, one_of(i, 0, ['push', 'push', 'review', 'release', 'watch']) AS type,
    {'name': 'dev' || skewed(i, 1, 400000), 'teams': list_resize(['core', 'web'], i % 3)} AS sender,
    {'name': 'project-' || p, 'language': ['C++', 'Kotlin', 'Ruby', 'TypeScript', 'Zig', NULL][1 + p % 6]} AS repo,
    {'size': skewed(i, 3, 40), 'branch': 'topic/' || i % 500,
        'title': printf(E'Handle "%d"\\n\\tproperly', i)} AS payload,
    strftime(TIMESTAMP '2026-05-01' + to_seconds($day * 86400 + evenly(i, 4, 86400)), '%Y-%m-%dT%H:%M:%SZ') AS time
    FROM (SELECT i, skewed(i, 2, 70000) AS p FROM range($day * $rows, ($day + 1) * $rows) t(i))"""
NAMES = (*FILES, "clicks.csv.gz", "events")


def write_events(db: duckdb.DuckDBPyConnection, folder: Path, rows_a_day: int) -> None:
    folder.mkdir(exist_ok=True)
    for day in range(DAYS):
        query = EVENTS.replace("$day", str(day)).replace("$rows", str(rows_a_day))
        db.execute(f"COPY ({query}) TO ? (FORMAT json, COMPRESSION gzip)", [str(folder / f"{day:02}.jsonl.gz")])


def write_table(db: duckdb.DuckDBPyConnection, name: str, path: Path, scale: float) -> None:
    rows, query = FILES[name.removesuffix(".gz")]
    db.sql(query.replace("$rows", str(int((rows or 0) * scale)))).write_csv(
        str(path),
        header=name not in HEADLESS,
        quotechar='"' if name == "reviews.csv" else "\0",
        compression="gzip" if name.endswith(".gz") else "none",
    )


def generate(folder: Path, scale: float = 1, names: tuple[str, ...] = NAMES) -> None:
    """Write those of the files that the folder lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as db:
        db.execute(MACROS)
        for name in (name for name in names if not (folder / name).exists()):
            partial = folder / f"_{name}"
            if name == "events":
                write_events(db, partial, int(100_000 * scale))
            else:
                write_table(db, name, partial, scale)
            partial.rename(folder / name)


if __name__ == "__main__":
    generate(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 1)
