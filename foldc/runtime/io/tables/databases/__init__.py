"""What the formats of SQL databases share: one source and one sink, above a `Database` that each of them defines."""
