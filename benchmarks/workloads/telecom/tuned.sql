COPY (WITH per_port AS (SELECT device, port, type, sum(bytes) AS total FROM ems() WHERE type IN ('PTP', 'ETH', 'SYS') GROUP BY ALL)
      SELECT service, device, port, type, total FROM per_port JOIN services() USING (device, port))
TO 'OUT/totals' (FORMAT csv, PARTITION_BY type, WRITE_PARTITION_COLUMNS);
