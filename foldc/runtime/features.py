"""What a pipeline may use. All is on here; a standalone program leaves out the branches for what its pipeline lacks.

A branch is `if FLAG:`, `if FLAG and ...:`, the same with `elif`, or `case ... if FLAG:`.
"""

USES_PYTHON = True
READS_CSV = True
READS_JSONL = True
READS_PARQUET = True
READS_LINES = True
USES_SCANNER = True
WRITES_BINS = True
PRINTS = True
# Called from Python with foldc installed, as opposed to standing alone.
IS_EMBEDDED = True
