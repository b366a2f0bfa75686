"""The writing that Delta and Iceberg share: new Parquet files beside the old ones, and one commit that swaps them."""
