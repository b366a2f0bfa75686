// The scanner's interface. Python reads its constants, structures and functions from here (runtime/c_header.py).
// A scanner is handed blocks of whole records; it opens no file and starts no thread. One thread uses it at a time.

#include <stdbool.h>

// How many bytes past the end of any text may be read.
#define PADDING 128

typedef unsigned char Byte;
// A run of bytes, such as what is left of a field or record.
typedef struct { const Byte *at, *end; } Text;

enum { TEXT, INT, FLOAT, DECIMAL, BOOL, DATE, TIMESTAMP, LIST, RECORD, RAW_JSON };
// A member that an object lacks is MISSING, or MISCASED if it has the key in another case.
enum { MISSING, MISCASED, IS_NULL, PRESENT };

// A text is its address and length; a list its first item and their number; a decimal two halves; the rest `low`.
typedef struct { uint64_t low, high; } Value;

// What the pushdown needs of a column. A text that is only SEARCHED, for parts without a quote, may keep doubled ones.
enum { ONLY_CHECKED, SEARCHED, USED };

// A declared column, an item of a list, or a field of a record. The first is the record that a row is.
// Derived columns follow those of the row.
typedef struct {
    long kind, precision, scale;
    long use;
    long first_child, child_count;
    // For a record: whether the names of two fields differ only by case.
    long has_names_alike;
    Text name, lower_name, upper_name;
    // A format for a date or timestamp, or else the microseconds in a unit of its number, or neither.
    const char *time_format;
    long epoch_unit;
} Declared;

typedef struct {
    long decimal_mark, group_mark_count, null_count;
    const Text *group_marks, *nulls;
} Spelling;

enum { IN, NOT_IN, BELOW, AT_MOST, ABOVE, AT_LEAST, NOT_NULL, CONTAINS_ANY, STARTS_WITH_ANY, ENDS_WITH_ANY };
typedef struct { long column, operator, value_count; const Value *values; } Predicate;

// A regex, whose instructions model/pushdown.py describes.
#define MOST_INSTRUCTIONS 256
#define TABLED_CHARACTERS 65536
#define SPANS 4
#define SPAN_BYTES 32
enum { CONSUME, CONSUME_SOME, SKIP, FORK, JUMP, SAVE, AT_START, AT_END, AT_BOUNDARY, ACCEPT };
typedef struct {
    // A bool for each of the first TABLED_CHARACTERS code points.
    const Byte *has;
    // SPANS ranges of bytes that only members have. A byte is in one if, with its shift added, it is below its limit
    // as a signed byte. Each is the shift and then the limit, both repeated to SPAN_BYTES.
    const Byte *spans;
    // The code points at which the set starts and stops, in turn.
    long edge_count;
    const uint32_t *edges;
} CharacterSet;
// `fork` numbers the forks.
typedef struct { long operation, first, second, fork; CharacterSet set; } Instruction;
// `fork_bytes` hold a bit for each fork. The spans of `only_run`, if there is one, hold all its ASCII characters.
typedef struct { const Instruction *program, *only_run; long fork_bytes, slot_count; Text required; } Regex;

// Fills further columns from a text column: with a regex a bool and its groups, or else the one value that it spells.
typedef struct { long column, first_result, result_count, can_fail, predicates_before; const Regex *regex; } Derivation;

enum { AS_IS, TRUNCATE, HOUR_OF_DAY, QUOTIENT, REMAINDER, CONTAINS, STARTS_WITH, SPLIT };
// A column that the scan gives, or groups by.
typedef struct { long column, function, unit; Text argument; const Regex *regex; } Output;

// The last three are holistic, and are computed from the values of a `held` column.
enum { COUNT, SUM, MIN, MAX, COUNT_DISTINCT, LOWER, UPPER };
typedef struct { long column, function, held; double share; } Aggregate;
typedef struct { long key_count; const long *keys; } Grouping;

typedef struct { long output, is_distinct; } HeldColumn;
// The columns whose values are held for each group of the other `keys`, in up to `bytes` of memory.
typedef struct { long bytes, column_count; const HeldColumn *columns; Grouping keys; } Holding;

#define MOST_SORT_KEYS 3
typedef struct { long output, is_descending, has_nulls_first; } SortKey;
// Of the rows with the same `keys`, only the first `rows` are needed, or with 0 all. `whole` lists every output.
typedef struct { long rows, order_count; const SortKey *order; Grouping keys, whole; } TopN;

// What to read from every file of an input.
typedef struct {
    Spelling spelling;
    long declared_count, predicate_count, watched_count, output_count, aggregate_count, grouping_count;
    long derivation_count;
    const Declared *declared;
    const Derivation *derivations;
    const Predicate *predicates, *watched;
    const Output *outputs;
    const Aggregate *aggregates;
    const Grouping *groupings;
    TopN top;
    Holding holding;
    // The room for the groups of one grouping.
    long table_bytes;
    // Whether texts are Arrow's string views, or else its plain strings.
    long text_as_views;
} Plan;

// Where one file has a declared column, and the value that it takes where the file does not have it.
typedef struct {
    // In a CSV record. In every format, -1 if the file's rows do not give it.
    long position;
    // MISSING if it has no such value.
    long state;
    Value value;
} Binding;

enum { CSV, JSON_LINES, JSON_DOCUMENTS, LINES, NUMBERED_LINES, WHOLE_FILE };

// What the options and the head of one file decide.
typedef struct {
    long format;
    Text separator, comment;
    // LF stands for none.
    long quote, escape;
    // The fields in a record, counting the empty one after a separator that ends every record.
    long width, ends_with_separator, has_space_after_separator;
    // How many of its last columns a record may leave out.
    long omissible;
    // The header without quotes and spaces and in lower case, if a record that repeats it is no row.
    Text header;
    // Whether escapes are those of COPY's text format; an empty field a text; a whole record of empty fields a row.
    long is_postgres, has_empty_texts, keeps_empty_rows;
    // In characters, after a record's first line.
    long longest_record;
    const Binding *bindings;
} Layout;

// A record that is left to the exact reader: its offsets in the block, and the number of lines before it.
typedef struct { long start, end, line; } Doubt;

typedef struct {
    // `rows` counts those that the scanner vouches for.
    long lines, rows, blank_rows, fails_watched;
    // In the order of the block.
    long doubt_count;
    const Doubt *doubts;
    // The size of the batch that waits to be taken.
    long batch_bytes;
    // In JSON, for each Declared, in the rows vouched for: at least IS_NULL if an object has its key, and for a list or
    // record PRESENT if one is not null.
    const Byte *seen_states;
} BlockResult;

// A step of the path to the rows of a JSON document: a key, or else an index. One more stands for the array of rows.
// While the object or array that it leads into is open, it counts the members passed.
typedef struct { Text key; long index, passed, is_found; } Step;
// How far a file of JSON documents has been read. `depth` counts the steps that are open.
typedef struct { long step_count; Step *steps; long depth, documents; } Walk;

typedef struct Scanner Scanner;

// These five give false if memory runs out, after which the scanner can only be freed.
bool scanner_start(const Plan *plan, Scanner **started);
// Checks a block's records, and runs the pushdown on those that it vouches for. It overwrites the byte after the block.
// NUMBERED_LINES go on from `lines_before`. A WHOLE_FILE is one block, with a line feed added.
bool scanner_read(Scanner *scanner, const Layout *layout, Byte *bytes, long size, long lines_before, BlockResult *result);
// Makes a block of a text's whole JSON rows, by turning all around them into spaces. Gives its length in `taken`,
// or -1 if the text starts with a fault. `is_whole` says that no more text follows.
bool scanner_walk(Scanner *scanner, Walk *walk, Byte *bytes, long size, bool is_whole, long *taken);
// Computes the holistic aggregates, if these scanners have read all of an input and still hold all its values.
bool scanner_finish(Scanner **scanners, long count);
// Exports the batch so far. With `is_last`, the groups that are still in tables join it.
bool scanner_take(Scanner *scanner, bool is_last, ArrowArray *batch);
void scanner_free(Scanner *scanner);
// Copies the texts of an array without views to zeroed memory, and leaves one byte after each.
void join_texts(const ArrowArray *texts, Byte *joined);
// How many lines end in a text.
long count_lines(const Byte *bytes, long size);
// The length of the whole records at the start of a text: about `wanted` bytes, or one longer record.
// Zero if none is known to end in it. `is_whole` says that no more text follows.
long whole_records(const Layout *layout, const Byte *bytes, long size, long wanted, bool is_whole);
