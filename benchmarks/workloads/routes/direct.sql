COPY (SELECT r.hour, r.method, r.area, count(), max(r.size::BIGINT)
      FROM (SELECT regexp_extract(line, ':(\d\d):\d\d:\d\d [^"]*"([A-Z]+) /(\w+)\S* \S+ \d+ (\d+)', ['hour', 'method', 'area', 'size']) AS r
            FROM text_lines('access.log'))
      WHERE r.hour != '' GROUP BY ALL) TO 'OUT/routes.csv';
