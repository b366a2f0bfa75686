COPY (SELECT country, hour, round(q[1] * 10)::BIGINT, round(q[2] * 10)::BIGINT
      FROM (SELECT country, hour(time) AS hour, quantile_cont(millis, [0.5, 0.9]) AS q FROM clicks() GROUP BY ALL))
TO 'OUT/hours.csv';
