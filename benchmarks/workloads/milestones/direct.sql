COPY (SELECT id, customer, day, price, sum(price) OVER (PARTITION BY customer ORDER BY day, id ROWS UNBOUNDED PRECEDING) AS spent
      FROM sales() QUALIFY spent >= 500 AND spent - price < 500) TO 'OUT/milestones.csv';
