SELECT symbol, max(score(price, size)) FROM trades GROUP BY symbol
