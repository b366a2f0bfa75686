// Predicates and projection: which rows of a chunk pass, and the values that they give.

// A value for each of some rows: that of row `n` is at `indexes[n]`.
typedef struct { const Value *values; const Byte *states; const uint32_t *indexes; long kind; } Vector;
// Room for values that are computed.
typedef struct { Value values[CHUNK_ROWS]; Byte states[CHUNK_ROWS]; } Computed;

INLINE uint64_t first_word(Value text) {
    return word_at((Byte *)text.low) & (text.high < 8 ? first_bytes(text.high) : -1ull);
}

// An int that sorts as the value does. NaN is above all other floats, and the two zeros are equal.
INLINE int64_t sortable(int64_t value, long kind) {
    const int64_t size = value & INT64_MAX, infinity = 0x7FFll << 52;
    return kind != FLOAT ? value : size > infinity ? infinity + 1 : value < 0 ? -size : size;
}

// Texts sort by their bytes, which is by their code points.
INLINE bool sorts_before(Value one, Value other, long kind) {
    if (kind != TEXT) return sortable(one.low, kind) < sortable(other.low, kind);
    int order = memcmp((Byte *)one.low, (Byte *)other.low, one.high < other.high ? one.high : other.high);
    return order ? order < 0 : one.high < other.high;
}

// It branches only on a long text that starts alike, since which of the values a row has cannot be predicted.
INLINE bool is_among(const Predicate *predicate, long kind, Value value) {
    uint64_t word = kind == TEXT ? first_word(value) : (uint64_t)sortable(value.low, kind);
    bool found = false;
    for (const Value *other = predicate->values; other < predicate->values + predicate->value_count; other++) {
        bool is_alike = kind == TEXT ? (value.high == other->high) & (word == first_word(*other))
                                     : word == (uint64_t)sortable(other->low, kind);
        found |= kind == TEXT && other->high > 8 ? is_alike && same_text(text_of(value), text_of(*other)) : is_alike;
    }
    return found;
}

static bool holds_any(const Predicate *predicate, Text text) {
    for (const Value *part = predicate->values; part < predicate->values + predicate->value_count; part++) {
        if ((long)part->high > length_of(text)) continue;
        const Byte *start = predicate->operator == ENDS_WITH_ANY ? text.end - part->high : text.at;
        if (predicate->operator == CONTAINS_ANY ? contains(text, text_of(*part))
                                           : same_bytes(start, (Byte *)part->low, part->high))
            return true;
    }
    return false;
}

// `kind` is TEXT, FLOAT, or INT for all others. Each gets a loop of its own.
INLINE long keep_passing(const Predicate *predicate, const Column *column, uint32_t *rows, long count, const long kind) {
    const Value bound = predicate->value_count ? *predicate->values : (Value){0, 0};
    const long operator = predicate->operator;
    long kept = 0;
    for (long number = 0; number < count; number++) {
        uint32_t row = rows[kept] = rows[number];
        if (column->states[row] != PRESENT) continue;
        const Value value = column->values[row];
        if (operator == IN || operator == NOT_IN) kept += is_among(predicate, kind, value) == (operator == IN);
        else if (operator == BELOW || operator == AT_LEAST)
            kept += sorts_before(value, bound, kind) == (operator == BELOW);
        else if (operator == ABOVE || operator == AT_MOST)
            kept += sorts_before(bound, value, kind) == (operator == ABOVE);
        else kept += operator == NOT_NULL || holds_any(predicate, text_of(value));
    }
    return kept;
}

// Keeps those of the rows that pass, and gives their number.
static long apply_predicate(const Predicate *predicate, const Column *column, uint32_t *rows, long count) {
    long kind = column->declared->kind;
    if (kind == TEXT || kind == RAW_JSON) return keep_passing(predicate, column, rows, count, TEXT);
    if (kind == FLOAT) return keep_passing(predicate, column, rows, count, FLOAT);
    return keep_passing(predicate, column, rows, count, INT);
}

INLINE Vector vector_of(const Column *column, const uint32_t *rows) {
    long kind = column->declared->kind;
    return (Vector){column->values, column->states, rows, kind == RAW_JSON ? TEXT : kind};
}

// Applies the function of an output, other than SPLIT, to the rows. The values keep their rows' indexes.
static Vector computed_vector(const Output *output, const Column *column, const uint32_t *rows, long count,
                              Computed *room) {
    for (long number = 0; number < count; number++) {
        uint32_t row = rows[number];
        if (column->states[row] != PRESENT) continue;
        Value value = column->values[row];
        if (output->function == TRUNCATE || output->function == HOUR_OF_DAY) {
            // Counted from the year 1, no time is negative.
            uint64_t micros = value.low + DAYS_BEFORE_1970 * MICROS_IN_DAY;
            const uint64_t hour = MICROS_IN_DAY / 24;
            room->values[row].low = output->function == HOUR_OF_DAY ? micros / hour % 24 * hour
                                                                    : value.low - micros % output->unit;
        } else if (output->function == QUOTIENT || output->function == REMAINDER) {
            int64_t quotient = (int64_t)value.low / output->unit, rest = (int64_t)value.low % output->unit;
            room->values[row].low = output->function == QUOTIENT ? quotient - (rest < 0)
                                                                : rest + (rest < 0 ? output->unit : 0);
        } else {
            room->values[row].low = output->function == CONTAINS ? contains(text_of(value), output->argument)
                                                                : starts_with(text_of(value), output->argument);
        }
    }
    bool is_test = output->function == CONTAINS || output->function == STARTS_WITH;
    return (Vector){room->values, column->states, rows, is_test ? BOOL : column->declared->kind};
}
