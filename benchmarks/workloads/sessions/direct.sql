COPY (WITH gaps AS (
          SELECT *, time - lag(time) OVER (PARTITION BY user ORDER BY time, id) AS gap
          FROM clicks() WHERE suffix(user, '0')),
      numbered AS (
          SELECT user, millis, count_if(gap IS NULL OR gap > INTERVAL 30 MINUTE)
              OVER (PARTITION BY user ORDER BY time, id ROWS UNBOUNDED PRECEDING) AS session
          FROM gaps),
      sessions AS (SELECT user, count() AS n, sum(millis) AS spent FROM numbered GROUP BY user, session)
      SELECT user, count(), max(n), sum(spent) FROM sessions GROUP BY user) TO 'OUT/users.csv';
