COPY (WITH months AS (SELECT customer, date_trunc('month', day)::DATE AS month FROM sales()),
           firsts AS (SELECT customer, min(month) AS cohort FROM months GROUP BY customer)
      SELECT cohort, month, count(DISTINCT customer) FROM months JOIN firsts USING (customer) GROUP BY ALL)
TO 'OUT/cohorts.csv';
