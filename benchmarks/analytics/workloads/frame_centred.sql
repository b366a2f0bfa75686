SELECT symbol, max(smooth) FROM (
    SELECT symbol, avg(price) OVER (
        PARTITION BY symbol ORDER BY time, id ROWS BETWEEN 2 PRECEDING AND 2 FOLLOWING
    ) AS smooth FROM trades
) GROUP BY symbol
