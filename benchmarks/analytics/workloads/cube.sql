SELECT symbol, hour(time) AS hour, size // 100 AS lot, count(DISTINCT account) FROM trades GROUP BY CUBE (symbol, hour, lot)
