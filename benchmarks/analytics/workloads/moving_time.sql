SELECT symbol, max(volume) FROM (
    SELECT symbol, sum(size) OVER (
        PARTITION BY symbol ORDER BY time RANGE INTERVAL 599999999 MICROSECONDS PRECEDING
    ) AS volume FROM trades
) GROUP BY symbol
