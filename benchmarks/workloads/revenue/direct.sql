COPY (SELECT region, year(joined), quarter(day), count(), sum(units * price) FROM sales() JOIN customers() USING (customer) GROUP BY ALL)
TO 'OUT/revenue.csv';
