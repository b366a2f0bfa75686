CREATE TABLE per_agent AS SELECT r.agent, r.status::BIGINT AS status, count() AS n, sum(r.size::BIGINT) AS size
    FROM (SELECT request(line) AS r FROM text_lines('access.log') WHERE contains(line, '/api/'))
    WHERE r.url ^@ '/api/' GROUP BY ALL;
CREATE TABLE named AS SELECT browser(agent) AS family, status, n, size FROM per_agent;
COPY (SELECT family, status, sum(n), sum(size) FROM named WHERE family != 'bot' GROUP BY ALL)
TO 'OUT/traffic.csv';
