"""The runtime of an emitted PySpark program. PySpark is imported late, so that its absence gets a plain message."""
