COPY (SELECT id, sender.name, unnest(sender.teams) AS team, payload.size
      FROM read_ndjson(getvariable('data') || '/events/*.gz', columns = {
          id: 'TEXT', type: 'TEXT', sender: 'STRUCT(name TEXT, teams TEXT[])', payload: 'STRUCT(size BIGINT)'})
      WHERE type != 'watch') TO 'OUT/teams.parquet';
