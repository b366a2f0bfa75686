"""How large a pipeline may be. docs/language.md states each of these."""

MAX_SOURCE_BYTES = 1_000_000
# Names, literals, symbols and comments in one file.
MAX_TOKENS = 100_000
# Of brackets, and of operators within an expression. Later stages recurse over expressions.
MAX_NESTING = 200
MAX_NUMBER_LENGTH = 100
MAX_TYPE_DEPTH = 16
MAX_RECORD_PARTS = 10_000
MAX_IMPORT_DEPTH = 32
MAX_STAGE_DEPTH = 32
# Once stages are expanded.
MAX_PHASES = 10_000
MAX_EXPANDED_PARTS = 50_000
# Columns, summed over all phases.
MAX_COLUMN_USES = 5_000_000
# The number after `over`, and the distance of `previous` and `next`.
MAX_FRAME_SIZE = 1_000_000_000
# The sets of keys that the rollups and cubes of one reduce stand for.
MAX_GROUPING_SETS = 256
MAX_ERRORS = 100
