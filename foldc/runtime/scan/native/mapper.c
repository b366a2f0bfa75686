// The mapper's part of a scan's work: which rows of a chunk pass, and the values that they give.

// A value for each of some rows: that of row `n` is at `places[n]`.
typedef struct { const Value *values; const Byte *states; const uint32_t *places; long kind; } Vector;
// Room for values that are computed.
typedef struct { Value values[CHUNK_ROWS]; Byte states[CHUNK_ROWS]; } Computed;

INLINE bool is_among(const Test *test, bool is_text, Value value) {
    bool found = false;
    for (const Value *other = test->values; other < test->values + test->value_count; other++)
        found |= is_text ? value.high == other->high && same_bytes((Byte *)value.low, (Byte *)other->low, value.high)
                         : value.low == other->low;
    return found;
}

static bool holds_any(const Test *test, Text text) {
    for (const Value *part = test->values; part < test->values + test->value_count; part++)
        if (test->operator == CONTAINS_ANY ? contains(text, text_of(*part)) : starts_with(text, text_of(*part))) return true;
    return false;
}

// Keeps those of the rows that pass, and gives their number.
static long apply_test(const Test *test, const Column *column, uint32_t *rows, long count) {
    const bool is_text = column->declared->kind == TEXT || column->declared->kind == RAW_JSON;
    const int64_t bound = test->value_count ? test->values->low : 0;
    long kept = 0;
    for (long number = 0; number < count; number++) {
        uint32_t row = rows[kept] = rows[number];
        if (column->states[row] != PRESENT) continue;
        switch (test->operator) {
        case IN: kept += is_among(test, is_text, column->values[row]); break;
        case NOT_IN: kept += !is_among(test, is_text, column->values[row]); break;
        case BELOW: kept += (int64_t)column->values[row].low < bound; break;
        case AT_MOST: kept += (int64_t)column->values[row].low <= bound; break;
        case ABOVE: kept += (int64_t)column->values[row].low > bound; break;
        case AT_LEAST: kept += (int64_t)column->values[row].low >= bound; break;
        case NOT_NULL: kept++; break;
        default: kept += holds_any(test, text_of(column->values[row]));
        }
    }
    return kept;
}

INLINE Vector vector_of(const Column *column, const uint32_t *rows) {
    long kind = column->declared->kind;
    return (Vector){column->values, column->states, rows, kind == RAW_JSON ? TEXT : kind};
}

// Applies the function of a given column, other than SPLIT, to the rows. The values keep their rows' places.
static Vector computed_vector(const Given *given, const Column *column, const uint32_t *rows, long count, Computed *room) {
    for (long number = 0; number < count; number++) {
        uint32_t row = rows[number];
        if (column->states[row] != PRESENT) continue;
        Value value = column->values[row];
        if (given->function == CUT) {
            // Counted from the year 1, no time is negative.
            uint64_t micros = value.low + 719162 * MICROS_IN_DAY;
            room->values[row].low = value.low - micros % given->unit;
        } else {
            room->values[row].low = given->function == CONTAINS ? contains(text_of(value), given->argument)
                                                                : starts_with(text_of(value), given->argument);
        }
    }
    return (Vector){room->values, column->states, rows, given->function == CUT ? TIMESTAMP : BOOL};
}

// How far the splitting of a chunk's rows has come.
typedef struct { const uint32_t *row, *end; const Byte *at; } Splitting;

// Gives up to CHUNK_ROWS more pieces, each with the row that it is from, and their number.
static long split_more(Splitting *splitting, const Column *column, Byte separator, Computed *pieces, uint32_t *rows) {
    long count = 0;
    for (; splitting->row < splitting->end; splitting->row++, splitting->at = NULL) {
        uint32_t row = *splitting->row;
        if (column->states[row] != PRESENT) continue;
        Text text = text_of(column->values[row]);
        const Byte *start = splitting->at ? splitting->at : text.at;
        for (const Byte *at = start; at <= text.end; at += 64) {
            if (count > CHUNK_ROWS - 64) return splitting->at = start, count;
            uint64_t ends = bits_of(at, separator), last = text.end - at < 64 ? 1ull << (text.end - at) : 0;
            for (ends = (ends & (last - 1)) | last; ends; ends &= ends - 1) {
                const Byte *end = at + __builtin_ctzll(ends);
                pieces->values[count] = text_value((Text){start, end});
                rows[count++] = row, start = end + 1;
            }
        }
    }
    return count;
}
