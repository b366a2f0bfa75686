CREATE TABLE cube AS SELECT grouping(page) = 0 AS by_page, page, country, hour(time) AS hour,
    count() AS n, max(millis) AS worst, sum(millis) AS spent
    FROM clicks() WHERE millis > 500 GROUP BY GROUPING SETS (page, (country, hour(time)));
COPY (SELECT page, n, worst FROM cube WHERE by_page) TO 'OUT/pages.csv';
COPY (SELECT country, sum(n), sum(spent) FROM cube WHERE NOT by_page GROUP BY country) TO 'OUT/countries.csv';
COPY (SELECT country, hour, n FROM cube WHERE NOT by_page) TO 'OUT/hours.csv';
