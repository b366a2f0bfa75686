COPY (SELECT product, count(), sum(stars), count_if(body LIKE '%refund%')
      FROM read_csv(getvariable('data') || '/reviews.csv', types = {stars: 'BIGINT'}, ignore_errors = true)
      GROUP BY product) TO 'OUT/products.csv';
