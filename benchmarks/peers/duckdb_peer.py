"""The workloads by hand in DuckDB SQL: `python duckdb_peer.py WORKLOAD direct|tuned DATA OUT`.

They trust their input: DuckDB does not check the columns that a query leaves unused.
"""

import sys
from pathlib import Path

INPUTS = """
    CREATE MACRO text_lines(file) AS TABLE FROM read_csv(getvariable('data') || '/' || file,
        columns = {line: 'VARCHAR'}, auto_detect = false, header = false, quote = '', delim = chr(1));
    CREATE MACRO ems() AS TABLE FROM read_csv(getvariable('data') || '/ems.csv', auto_detect = false, header = false,
        columns = {device: 'TEXT', port: 'TEXT', type: 'TEXT', time: 'TEXT', firmware: 'TEXT', bytes: 'BIGINT'});
    CREATE MACRO services() AS TABLE FROM read_csv(getvariable('data') || '/services.csv', header = false,
        names = ['service', 'device', 'port']);
    CREATE MACRO clicks() AS TABLE FROM read_csv(getvariable('data') || '/clicks.csv');
    CREATE MACRO request(line) AS regexp_extract(line,
        '^\\S+ \\S+ \\S+ \\[[^\\]]+\\] "\\S+ (\\S+) [^"]*" (\\d+) (\\d+) "[^"]*" "([^"]*)"',
        ['url', 'status', 'size', 'agent']);
"""
KNOWN = "type IN ('PTP', 'ETH', 'SYS')"
BINNED = "'OUT/totals' (FORMAT csv, PARTITION_BY type, WRITE_PARTITION_COLUMNS)"

SCRIPTS = {
    ("telecom", "direct"): f"""
        COPY (SELECT service, device, port, type, sum(bytes) AS total
              FROM ems() JOIN services() USING (device, port) WHERE {KNOWN} GROUP BY ALL) TO {BINNED}""",
    ("telecom", "tuned"): f"""
        COPY (WITH per_port AS (SELECT device, port, type, sum(bytes) AS total FROM ems() WHERE {KNOWN} GROUP BY ALL)
              SELECT service, device, port, type, total FROM per_port JOIN services() USING (device, port))
        TO {BINNED}""",
    ("unfoldable", "direct"): """
        COPY (SELECT service, bytes, count() AS n FROM ems() JOIN services() USING (device, port)
              GROUP BY service, bytes HAVING count() > 1) TO 'OUT/repeats.csv'""",
    ("weblog", "direct"): """
        COPY (SELECT browser(r.agent) AS family, r.status::BIGINT, count() AS hits, sum(r.size::BIGINT)
              FROM (SELECT request(line) AS r FROM text_lines('access.log'))
              WHERE r.url ^@ '/api/' AND family != 'bot' GROUP BY ALL) TO 'OUT/traffic.csv'""",
    ("weblog", "tuned"): """
        CREATE TABLE per_agent AS SELECT r.agent, r.status::BIGINT AS status, count() AS n, sum(r.size::BIGINT) AS size
            FROM (SELECT request(line) AS r FROM text_lines('access.log') WHERE contains(line, '/api/'))
            WHERE r.url ^@ '/api/' GROUP BY ALL;
        CREATE TABLE named AS SELECT browser(agent) AS family, status, n, size FROM per_agent;
        COPY (SELECT family, status, sum(n), sum(size) FROM named WHERE family != 'bot' GROUP BY ALL)
        TO 'OUT/traffic.csv'""",
    ("words", "direct"): """
        COPY (WITH words AS (SELECT unnest(lower(line).split(' ')) AS word FROM text_lines('text.txt'))
              SELECT word, count() AS n FROM words WHERE length(word) > 3 GROUP BY word ORDER BY n DESC, word LIMIT 100)
        TO 'OUT/top.csv'""",
    ("sessions", "direct"): """
        COPY (WITH gaps AS (
                  SELECT *, time - lag(time) OVER (PARTITION BY user ORDER BY time, id) AS gap
                  FROM clicks() WHERE suffix(user, '0')),
              numbered AS (
                  SELECT user, millis, count_if(gap IS NULL OR gap > INTERVAL 30 MINUTE)
                      OVER (PARTITION BY user ORDER BY time, id ROWS UNBOUNDED PRECEDING) AS session
                  FROM gaps),
              sessions AS (SELECT user, count() AS n, sum(millis) AS spent FROM numbered GROUP BY user, session)
              SELECT user, count(), max(n), sum(spent) FROM sessions GROUP BY user) TO 'OUT/users.csv'""",
    ("archive", "direct"): """
        COPY (SELECT country, page, count(), sum(millis) FROM read_csv(getvariable('data') || '/clicks.csv.gz')
              GROUP BY ALL) TO 'OUT/pages.csv'""",
    ("events", "direct"): """
        COPY (SELECT time::DATE, repo.language, count(), sum(payload.size)
              FROM read_ndjson(getvariable('data') || '/events/*.gz', columns = {
                  type: 'TEXT', repo: 'STRUCT(language TEXT)', payload: 'STRUCT(size BIGINT)', time: 'TIMESTAMP'})
              WHERE type = 'push' GROUP BY ALL) TO 'OUT/pushes.csv'""",
    ("reviews", "direct"): """
        COPY (SELECT product, count(), sum(stars), count_if(body LIKE '%refund%')
              FROM read_csv(getvariable('data') || '/reviews.csv', types = {stars: 'BIGINT'}, ignore_errors = true)
              GROUP BY product) TO 'OUT/products.csv'""",
    ("reports", "direct"): """
        CREATE TABLE slow AS SELECT page, country, hour(time) AS hour, millis FROM clicks() WHERE millis > 500;
        COPY (SELECT page, count(), max(millis) FROM slow GROUP BY page) TO 'OUT/pages.csv';
        COPY (SELECT country, count(), sum(millis) FROM slow GROUP BY country) TO 'OUT/countries.csv';
        COPY (SELECT country, hour, count() FROM slow GROUP BY country, hour) TO 'OUT/hours.csv'""",
    ("reports", "tuned"): """
        CREATE TABLE cube AS SELECT grouping(page) = 0 AS by_page, page, country, hour(time) AS hour,
            count() AS n, max(millis) AS worst, sum(millis) AS spent
            FROM clicks() WHERE millis > 500 GROUP BY GROUPING SETS (page, (country, hour(time)));
        COPY (SELECT page, n, worst FROM cube WHERE by_page) TO 'OUT/pages.csv';
        COPY (SELECT country, sum(n), sum(spent) FROM cube WHERE NOT by_page GROUP BY country) TO 'OUT/countries.csv';
        COPY (SELECT country, hour, n FROM cube WHERE NOT by_page) TO 'OUT/hours.csv'""",
}


def main(workload: str, style: str, data: str, out: str) -> None:
    import duckdb

    db = duckdb.connect(config={"preserve_insertion_order": False})
    if workload == "weblog":
        sys.path.insert(0, str(Path(__file__).parent.parent / "workloads/weblog"))
        from agents import browser

        db.create_function("browser", browser)
    data, out = (path.replace("'", "''") for path in (data, out))
    db.execute(f"SET VARIABLE data = '{data}'; {INPUTS}")
    db.execute(SCRIPTS[workload, style].replace("'OUT/", f"'{out}/"))


if __name__ == "__main__":
    main(*sys.argv[1:])
