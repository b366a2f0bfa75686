COPY (SELECT aisle, year(day) AS year, product, sum(units * price) AS earned,
             rank() OVER (PARTITION BY aisle, year ORDER BY earned DESC) AS place
      FROM sales() JOIN products() USING (product) GROUP BY aisle, year, product QUALIFY place <= 5) TO 'OUT/leaders.csv';
