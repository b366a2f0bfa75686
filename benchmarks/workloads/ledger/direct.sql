COPY (SELECT id, product, day, price FROM sales() ORDER BY day DESC, product, id) TO 'OUT/ledger.csv';
