SELECT symbol, max(fall) FROM (
    SELECT symbol, max(price) OVER (PARTITION BY symbol ORDER BY time, id ROWS UNBOUNDED PRECEDING) - price AS fall
    FROM trades
) GROUP BY symbol
