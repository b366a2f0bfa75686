SELECT symbol, max(recent) FROM (
    SELECT symbol, avg(price) OVER (PARTITION BY symbol ORDER BY time, id ROWS 6 PRECEDING) AS recent FROM trades
) GROUP BY symbol
