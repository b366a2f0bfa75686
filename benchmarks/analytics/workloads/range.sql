SELECT country, sum(size) FROM trades LEFT JOIN blocks ON address BETWEEN low AND high GROUP BY country
