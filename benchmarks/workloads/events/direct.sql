COPY (SELECT time::DATE, repo.language, count(), sum(payload.size)
      FROM read_ndjson(getvariable('data') || '/events/*.gz', columns = {
          type: 'TEXT', repo: 'STRUCT(language TEXT)', payload: 'STRUCT(size BIGINT)', time: 'TIMESTAMP'})
      WHERE type = 'push' GROUP BY ALL) TO 'OUT/pushes.csv';
