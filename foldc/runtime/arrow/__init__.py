"""Speaks the C interface of Arrow. PyArrow could, but takes longer to import than a small job runs."""
