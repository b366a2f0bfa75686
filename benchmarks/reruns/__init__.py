"""A year of events, and what one more day costs with a checkpoint."""
