-- Visits with their text cleaned up.
CREATE TABLE cleaned AS
SELECT id, CAST(seen AS DATE) AS day, shop, visitor, lower(trim(channel)) AS channel, page, agent, status, cents
FROM visits
WHERE visitor IS NOT NULL;

-- Those that ended in a sale.
CREATE TABLE sales AS
SELECT * FROM cleaned WHERE status = 200 AND cents > 0 AND channel <> 'test';

CREATE TABLE located AS
SELECT sales.*, region FROM sales JOIN shops USING (shop);

CREATE TABLE daily AS
SELECT day, region, channel, count(*) AS orders, sum(cents) AS cents FROM located GROUP BY day, region, channel;

CREATE TABLE ranked AS
SELECT *, rank() OVER (PARTITION BY day ORDER BY cents DESC) AS place FROM daily;

SELECT day, place, region, channel, orders, cents FROM ranked WHERE place <= 3 ORDER BY day, place
