"""What each output column and row is computed from: `foldc diff` compares it, and `explain --lineage` shows it."""
