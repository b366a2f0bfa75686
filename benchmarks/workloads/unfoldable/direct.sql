COPY (SELECT service, bytes, count() AS n FROM ems() JOIN services() USING (device, port)
      GROUP BY service, bytes HAVING count() > 1) TO 'OUT/repeats.csv';
