"""Failures that are reported as a message, never as a traceback."""


class JobError(Exception):
    """The run failed because of its data, its files or the user's code. Exit status 1."""


class UsageError(Exception):
    """The command line is wrong. Exit status 2."""
