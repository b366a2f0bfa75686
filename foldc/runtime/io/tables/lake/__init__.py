"""What Delta and Iceberg share. A snapshot is a list of Parquet files, and a commit swaps some of them for new ones."""
