COPY (SELECT browser(r.agent) AS family, r.status::BIGINT, count() AS hits, sum(r.size::BIGINT)
      FROM (SELECT request(line) AS r FROM text_lines('access.log'))
      WHERE r.url ^@ '/api/' AND family != 'bot' GROUP BY ALL) TO 'OUT/traffic.csv';
