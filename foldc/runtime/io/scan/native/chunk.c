// The checked values of a run of records, few enough to stay in the processor's cache.

#define CHUNK_ROWS 1024
#define CHUNK_BYTES 32768

// The values of one Declared. The fields of a record share its indexes; the items of a list have their own.
typedef struct Column {
    const Declared *declared;
    struct Column *children;
    Value *values;
    Byte *states;
    long count, room;
    KnownDay last_day;
    // In the last JSON object: the field that came after this one and, for a record, its field that came first.
    struct Column *likely_next, *likely_first;
} Column;

// A JSON key with its quotes.
typedef struct { long length; Byte bytes[40]; } KnownKey;
#define KNOWN_KEYS 128

typedef struct {
    const Plan *plan;
    const Layout *layout;
    Text block;
    Column *columns;
    long rows;
    // In the whole block.
    long blank_rows;
    // Each with the line break that ends it.
    Text records[CHUNK_ROWS];
    bool is_doubted[CHUNK_ROWS];
    Buffer doubts;
    // For texts that are not spelled as they are. It does not move while a block is read.
    Buffer spare;
    // The keys of the last JSON record in their order, and how many this one has had.
    KnownKey keys[KNOWN_KEYS];
    size_t key_count;
    // For the block's result.
    Byte *seen_states;
} Chunk;

INLINE Value text_value(Text text) { return (Value){(uintptr_t)text.at, length_of(text)}; }
INLINE Text text_of(Value value) { return (Text){(Byte *)value.low, (Byte *)value.low + value.high}; }

// NULL if it is used up, which takes several columns that read the same long fields.
INLINE Byte *take_spare(Chunk *chunk, long size) {
    return chunk->spare.size + size + PADDING <= chunk->spare.room ? extended(&chunk->spare, size) : NULL;
}

static void doubt(Chunk *chunk, Text record) {
    Doubt *added = extended(&chunk->doubts, sizeof *added);
    *added = (Doubt){record.at - chunk->block.at, record.end - chunk->block.at, 0};
}

INLINE long doubt_count(const Chunk *chunk) { return chunk->doubts.size / sizeof(Doubt); }

// Gives the column values up to `count`, of which the new ones are MISSING.
static void lengthen(Column *column, long count) {
    if (count > column->room) {
        column->room = 2 * count;
        column->values = reallocated(column->values, column->room * sizeof(Value));
        column->states = reallocated(column->states, column->room);
    }
    memset(column->states + column->count, MISSING, count - column->count);
    column->count = count;
    if (column->declared->kind == RECORD)
        for (long field = 0; field < column->declared->child_count; field++) lengthen(&column->children[field], count);
}

static void start_chunk(Chunk *chunk) {
    for (long number = 0; number < chunk->plan->declared_count; number++) chunk->columns[number].count = 0;
    lengthen(chunk->columns, CHUNK_ROWS);
    memset(chunk->is_doubted, 0, sizeof chunk->is_doubted);
    chunk->rows = chunk->spare.size = 0;
}

INLINE bool is_null(Text text, const Spelling *spelling) {
    for (long number = 0; number < spelling->null_count; number++)
        if (same_text(text, spelling->nulls[number])) return true;
    return at_end(&text);
}

static bool read_number(const Declared *declared, Byte mark, Text text, Value *value) {
    Wide decimal;
    double number;
    switch (declared->kind) {
    case INT: return read_int(text, mark, (int64_t *)&value->low);
    case FLOAT: return read_float(text, mark, &number) && memcpy(&value->low, &number, 8);
    default:
        return read_decimal(text, mark, declared->precision, declared->scale, &decimal) && memcpy(value, &decimal, 16);
    }
}

static int read_unusual(const Declared *declared, const Spelling *spelling, Text text, Value *value) {
    Byte ungrouped[LONGEST_NUMBER];
    int64_t unused, *time = (int64_t *)&value->low;
    bool fits;
    if (is_null(text = trimmed(text), spelling)) return IS_NULL;
    if (declared->kind == BOOL) fits = read_bool(text, &value->low);
    else if (declared->kind == DATE) fits = read_time(text, declared->time_format, false, time, &unused);
    else if (declared->epoch_unit) fits = read_epoch(text, '.', declared->epoch_unit, time);
    else if (declared->kind == TIMESTAMP) fits = read_time(text, declared->time_format, true, &unused, time);
    else
        fits = (!spelling->group_mark_count || ungroup(&text, spelling, ungrouped))
            && read_number(declared, spelling->decimal_mark, text, value);
    return fits ? PRESENT : MISSING;
}

// The kind of a column whose usual form has a quick reader, or else -1.
INLINE long plain_kind(const Declared *declared) {
    long kind = declared->kind;
    bool is_plain_time = (kind == DATE || kind == TIMESTAMP) && !*declared->time_format && !declared->epoch_unit;
    return kind == INT || kind == FLOAT || kind == DECIMAL || is_plain_time ? kind : -1;
}

INLINE bool read_plain(long kind, Column *column, Byte mark, Text text, Value *value) {
    const Declared *declared = column->declared;
    switch (kind) {
    case INT: return read_plain_int(text, (int64_t *)&value->low);
    case FLOAT: return read_plain_float(text, mark, &value->low);
    case DECIMAL: return read_plain_decimal(text, mark, declared->precision, declared->scale, value);
    default: return kind >= 0 && read_plain_time(text, kind == TIMESTAMP, &column->last_day, (int64_t *)&value->low);
    }
}

// Reads a scalar other than text from a field without its quotes. Gives its state, which is MISSING if it is refused.
static int read_scalar(Column *column, const Spelling *spelling, Text text, Value *value) {
    if (is_null(text, spelling)) return IS_NULL;
    if (read_plain(plain_kind(column->declared), column, spelling->decimal_mark, text, value)) return PRESENT;
    return read_unusual(column->declared, spelling, text, value);
}

INLINE bool is_json(const Layout *layout) { return layout->format == JSON_LINES || layout->format == JSON_DOCUMENTS; }

// Gives each row the file's own value for the columns that it lacks.
static void fill_absent(Chunk *chunk) {
    for (long number = 0; number < chunk->columns->declared->child_count; number++) {
        const Binding *binding = &chunk->layout->bindings[number];
        Column *column = &chunk->columns->children[number];
        // Outside JSON, a column that the file has is in every row that was read.
        if (binding->state == MISSING && binding->position >= 0 && !is_json(chunk->layout)) continue;
        for (long row = 0; row < chunk->rows; row++) {
            if (column->states[row] >= IS_NULL) continue;
            column->states[row] = binding->state, column->values[row] = binding->value;
            chunk->is_doubted[row] |= binding->state == MISSING;
        }
    }
}
