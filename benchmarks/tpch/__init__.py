"""The 22 TPC-H queries as plain pipelines, each beside its SQL."""
