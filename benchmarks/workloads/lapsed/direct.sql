COPY (SELECT customer, mail, region, joined FROM customers()
      ANTI JOIN (FROM sales() WHERE day >= '2026-01-01') USING (customer) WHERE joined < '2025-01-01') TO 'OUT/lapsed.csv';
