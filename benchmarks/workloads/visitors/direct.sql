COPY (SELECT country, hour(time), count(DISTINCT user), count(DISTINCT page) FROM clicks() GROUP BY ALL) TO 'OUT/hours.csv';
