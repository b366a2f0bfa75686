SELECT trades.symbol, sum(price - bid)
FROM trades ASOF LEFT JOIN quotes ON trades.symbol = quotes.symbol AND time >= since
GROUP BY trades.symbol
