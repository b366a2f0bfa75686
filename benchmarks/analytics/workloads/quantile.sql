SELECT symbol, quantile_cont(price, 0.75) FROM trades GROUP BY symbol
