COPY (SELECT service, device, port, type, sum(bytes) AS total
      FROM ems() JOIN services() USING (device, port) WHERE type IN ('PTP', 'ETH', 'SYS') GROUP BY ALL) TO 'OUT/totals' (FORMAT csv, PARTITION_BY type, WRITE_PARTITION_COLUMNS);
