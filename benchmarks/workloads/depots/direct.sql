CREATE TABLE places AS SELECT customer, east, north FROM customers();
COPY (SELECT depot, count(), sum(blocks)
      FROM (SELECT arg_min(depot, blocks * 100 + depot) AS depot, min(blocks) AS blocks
            FROM (SELECT c.customer, d.customer AS depot, abs(c.east - d.east) + abs(c.north - d.north) AS blocks
                  FROM places c, places d WHERE d.customer < 25) GROUP BY customer)
      GROUP BY depot) TO 'OUT/depots.csv';
