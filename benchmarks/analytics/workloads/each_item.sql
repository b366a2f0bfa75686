SELECT len(raised), sum(raised[1]), max(raised[-1])
FROM (SELECT [score * 2 + id % 10 FOR score IN scores IF score > 100] AS raised FROM posts)
GROUP BY ALL
