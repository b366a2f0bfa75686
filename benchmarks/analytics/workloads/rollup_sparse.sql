SELECT symbol, account, size, count(*), sum(address) FROM trades GROUP BY ROLLUP (symbol, account, size)
