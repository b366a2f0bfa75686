"""Parses a script's statements, and runs them against the catalog of tables."""
