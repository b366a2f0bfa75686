// Derived columns: what a regex captures from a text column, or the value that one spells.

// The most room for the texts whose matches one derivation remembers.
#define REMEMBERED_BYTES (1 << 21)

// A match is a word that says whether it was found, and then for each group its offset and length, or NO_PART.
enum { UNTRIED, NOT_FOUND, FOUND };
#define NO_PART UINT64_MAX

// Each derivation has a table from texts to their matches, so that a regex runs once for a text that repeats.
typedef struct { Matcher matcher; Table *tables; long table_count; Keys keys; } Deriver;

static void start_deriver(Deriver *deriver, const Plan *plan) {
    static const uint64_t untried = UNTRIED;
    deriver->tables = zeroed(plan->derivation_count * sizeof(Table));
    deriver->table_count = plan->derivation_count;
    for (long number = 0; number < deriver->table_count; number++)
        deriver->tables[number] =
            (Table){.width = plan->derivations[number].result_count, .blank_count = 1, .blank = &untried};
}

static void free_deriver(Deriver *deriver) {
    for (long number = 0; number < deriver->table_count; number++) free_table(&deriver->tables[number]);
    free_matcher(&deriver->matcher), free(deriver->tables), free(deriver->keys.words.start);
}

INLINE void find_match(Matcher *matcher, const Regex *regex, Text text, uint64_t *match) {
    *match = start_matching(matcher, regex, text) && after_match(matcher, text.at) ? FOUND : NOT_FOUND;
    for (long group = 0; *match == FOUND && group < regex->slot_count / 2; group++) {
        Text capture = group_of(matcher, group);
        match[1 + group] = capture.end ? (uint64_t)(capture.at - text.at) << 32 | length_of(capture) : NO_PART;
    }
}

// Fills the results of the rows, and doubts those that the exact pushdown must fail the job for.
static void match_rows(Chunk *chunk, Deriver *deriver, const Derivation *derivation, const uint32_t *rows, long count) {
    const Column *column = &chunk->columns[derivation->column];
    Column *results = &chunk->columns[derivation->first_result];
    Table *table = &deriver->tables[derivation - chunk->plan->derivations];
    const bool remembers = table->rows_to_pass <= 0;
    Vector texts = vector_of(column, rows);
    if (remembers) find_groups(table, &deriver->keys, &(Grouping){1, &(long){0}}, &texts, count);
    else table->rows_to_pass -= count;
    for (long number = 0; number < count; number++) {
        const uint32_t row = rows[number];
        const bool is_present = column->states[row] == PRESENT;
        uint64_t own[MOST_INSTRUCTIONS], *match = own;
        if (remembers) match = (uint64_t *)table->groups.start + deriver->keys.groups[number] + 1;
        if (!is_present) *match = NOT_FOUND;
        else if (!remembers || *match == UNTRIED)
            find_match(&deriver->matcher, derivation->regex, text_of(column->values[row]), match);
        const bool is_found = *match == FOUND;
        results->values[row].low = is_found, results->states[row] = is_present ? PRESENT : IS_NULL;
        for (long result = 1; result < derivation->result_count; result++) {
            bool took_part = is_found && match[result] != NO_PART;
            results[result].states[row] = took_part ? PRESENT : IS_NULL;
            if (!took_part) continue;
            uint64_t start = column->values[row].low + (match[result] >> 32);
            results[result].values[row] = (Value){start, (uint32_t)match[result]};
        }
        chunk->is_doubted[row] = !is_found && derivation->can_fail;
    }
    if (table->groups.size <= REMEMBERED_BYTES) return;
    if (table->rows < 4 * table->count) table->rows_to_pass = PASSED_FOR_EACH_TRIED * table->rows;
    empty_table(table);
}

// False leaves the row to the exact pushdown.
// A conversion takes fewer forms than a column does: no `4.0` for an int, and no exponent in a decimal.
INLINE bool convert_row(const Derivation *derivation, Text text, Column *result, long row) {
    static const Spelling plain = {'.'};
    const Declared *declared = result->declared;
    Value *value = &result->values[row];
    if (declared->kind != INT) {
        if (declared->kind == DECIMAL && find_either(text.at, text.end, 'e', 'E') < text.end) return false;
        return (result->states[row] = read_scalar(result, &plain, text, value)) == PRESENT;
    }
    // UTF-8 never holds the byte that stands for the decimal mark here.
    bool fits = read_plain_int(text, (int64_t *)&value->low) || read_int(trimmed(text), 0xFF, (int64_t *)&value->low);
    result->states[row] = fits ? PRESENT : IS_NULL;
    // The only ints that the scanner refuses are long ones that start with zeros.
    return fits || (!derivation->can_fail && (length_of(text) < 20 || !memchr(text.at, '0', length_of(text) - 19)));
}

static void convert_rows(Chunk *chunk, const Derivation *derivation, const uint32_t *rows, long count) {
    const Column *column = &chunk->columns[derivation->column];
    Column *result = &chunk->columns[derivation->first_result];
    for (const uint32_t *row = rows; row < rows + count; row++) {
        if (column->states[*row] != PRESENT) result->states[*row] = IS_NULL;
        else chunk->is_doubted[*row] = !convert_row(derivation, text_of(column->values[*row]), result, *row);
    }
}

// Keeps those of the rows that it is sure of, gives their number, and doubts the others.
static long derive(Chunk *chunk, Deriver *deriver, const Derivation *derivation, uint32_t *rows, long count) {
    for (long result = 0; result < derivation->result_count; result++)
        lengthen(&chunk->columns[derivation->first_result + result], CHUNK_ROWS);
    if (derivation->regex) match_rows(chunk, deriver, derivation, rows, count);
    else convert_rows(chunk, derivation, rows, count);
    long kept = 0;
    for (const uint32_t *row = rows; row < rows + count; row++) {
        if (chunk->is_doubted[*row]) doubt(chunk, chunk->records[*row]);
        else rows[kept++] = *row;
    }
    return kept;
}

// Runs the predicates and derivations in their order. Keeps the rows that pass, and gives their number.
static long select_rows(Chunk *chunk, Deriver *deriver, uint32_t *rows, long count) {
    const Plan *plan = chunk->plan;
    const Derivation *derivation = plan->derivations, *last = derivation + plan->derivation_count;
    for (long applied = 0;; applied++) {
        for (; derivation < last && derivation->predicates_before == applied; derivation++)
            count = derive(chunk, deriver, derivation, rows, count);
        if (applied == plan->predicate_count) return count;
        const Predicate *predicate = &plan->predicates[applied];
        count = apply_predicate(predicate, &chunk->columns[predicate->column], rows, count);
    }
}
