SELECT id, price, size FROM trades ORDER BY price * size DESC NULLS FIRST, id LIMIT 25 OFFSET 50
