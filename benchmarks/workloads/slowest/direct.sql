COPY (SELECT id, user, page, millis FROM clicks() QUALIFY row_number() OVER (PARTITION BY page ORDER BY millis DESC, id) <= 3)
TO 'OUT/slowest.csv';
