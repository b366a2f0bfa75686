SELECT symbol, sum(fee)
FROM trades LEFT JOIN tariffs ON trades.account = tariffs.account AND starts <= time AND time < ends
GROUP BY symbol
