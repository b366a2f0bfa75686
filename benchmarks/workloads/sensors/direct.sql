COPY (SELECT sensor, time::DATE, count(), min(celsius), max(celsius) FROM readings() WHERE humidity < 85.5 GROUP BY ALL)
TO 'OUT/days.csv';
