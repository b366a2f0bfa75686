"""Turns SQL into a pipeline: sqlglot's tree, then relations over typed terms, then text."""
