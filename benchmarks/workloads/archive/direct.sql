COPY (SELECT country, page, count(), sum(millis) FROM read_csv(getvariable('data') || '/clicks.csv.gz')
      GROUP BY ALL) TO 'OUT/pages.csv';
