SELECT pair.first, pair.second, count(*)
FROM (SELECT unnest([{first: words[i], second: words[i + 1]} FOR i IN range(1, len(words))]) AS pair FROM posts)
GROUP BY ALL
