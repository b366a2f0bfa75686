CREATE TABLE slow AS SELECT page, country, hour(time) AS hour, millis FROM clicks() WHERE millis > 500;
COPY (SELECT page, count(), max(millis) FROM slow GROUP BY page) TO 'OUT/pages.csv';
COPY (SELECT country, count(), sum(millis) FROM slow GROUP BY country) TO 'OUT/countries.csv';
COPY (SELECT country, hour, count() FROM slow GROUP BY country, hour) TO 'OUT/hours.csv';
