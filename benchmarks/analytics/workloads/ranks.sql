SELECT tenth, sum(size), max(place) FROM (
    SELECT size, ntile(10) OVER by_price AS tenth, percent_rank() OVER by_price AS place
    FROM trades WINDOW by_price AS (PARTITION BY symbol ORDER BY price DESC, id)
) GROUP BY tenth
