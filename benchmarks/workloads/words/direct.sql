COPY (WITH words AS (SELECT unnest(lower(line).split(' ')) AS word FROM text_lines('text.txt'))
      SELECT word, count() AS n FROM words WHERE length(word) > 3 GROUP BY word ORDER BY n DESC, word LIMIT 100)
TO 'OUT/top.csv';
