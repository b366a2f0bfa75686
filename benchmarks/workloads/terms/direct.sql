COPY (SELECT term, count(), sum(uses), max(uses)
      FROM (SELECT term, product, count() AS uses
            FROM (SELECT product, unnest(regexp_extract_all(lower(body), '[a-z]{4,}')) AS term
                  FROM read_csv(getvariable('data') || '/reviews.csv', all_varchar = true)) GROUP BY ALL)
      GROUP BY term) TO 'OUT/terms.csv';
