COPY (SELECT *, year(day) * 100 + month(day) AS month FROM sales()) TO 'OUT/sales' (FORMAT parquet, PARTITION_BY month);
