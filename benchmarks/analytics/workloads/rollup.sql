SELECT symbol, hour(time) AS hour, count(*), sum(size), avg(price), count(*) FILTER (size > 900), grouping(hour) = 1
FROM trades GROUP BY ROLLUP (symbol, hour)
