"""Runs with a checkpoint: each job is skipped, run on the units that changed, or run whole."""
