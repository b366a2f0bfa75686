COPY (SELECT country, count(), count(front), count_if(deep > front)
      FROM (SELECT country, min(time) FILTER (length(page) <= 8) AS front, min(time) FILTER (length(page) > 9) AS deep
            FROM clicks() GROUP BY country, user)
      GROUP BY country) TO 'OUT/funnel.csv';
