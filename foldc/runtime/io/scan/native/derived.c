// Derived columns: what a regex captures from a text column, or the value that one spells.

// Fills the results for one row. False leaves the row to the exact pushdown, which fails the job if it should.
INLINE bool match_row(Matcher *matcher, const Derivation *derivation, Text text, Column *results, long row) {
    const Regex *regex = derivation->regex;
    bool is_found = start_matching(matcher, regex, text) && after_match(matcher, text.at);
    results->values[row].low = is_found, results->states[row] = PRESENT;
    for (long group = 0; group < regex->slot_count / 2; group++) {
        Text capture = group_of(matcher, group);
        bool took_part = is_found && capture.end;
        if (took_part) results[1 + group].values[row] = text_value(capture);
        results[1 + group].states[row] = took_part ? PRESENT : IS_NULL;
    }
    return is_found || !derivation->can_fail;
}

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

// Keeps those of the rows that it is sure of, gives their number, and doubts the others.
static long derive(Chunk *chunk, Matcher *matcher, const Derivation *derivation, uint32_t *rows, long count) {
    const Column *column = &chunk->columns[derivation->column];
    Column *results = &chunk->columns[derivation->first_result];
    long kept = 0;
    for (long result = 0; result < derivation->result_count; result++) lengthen(&results[result], CHUNK_ROWS);
    for (long number = 0; number < count; number++) {
        uint32_t row = rows[number];
        bool is_sure;
        if (column->states[row] != PRESENT) {
            for (long result = 0; result < derivation->result_count; result++) results[result].states[row] = IS_NULL;
            is_sure = !(derivation->regex && derivation->can_fail);
        } else if (derivation->regex) {
            is_sure = match_row(matcher, derivation, text_of(column->values[row]), results, row);
        } else {
            is_sure = convert_row(derivation, text_of(column->values[row]), results, row);
        }
        if (is_sure) rows[kept++] = row;
        else doubt(chunk, chunk->records[row]);
    }
    return kept;
}

// Runs the predicates and derivations in their order. Keeps the rows that pass, and gives their number.
static long select_rows(Chunk *chunk, Matcher *matcher, uint32_t *rows, long count) {
    const Plan *plan = chunk->plan;
    const Derivation *derivation = plan->derivations, *last = derivation + plan->derivation_count;
    for (long applied = 0;; applied++) {
        for (; derivation < last && derivation->predicates_before == applied; derivation++)
            count = derive(chunk, matcher, derivation, rows, count);
        if (applied == plan->predicate_count) return count;
        const Predicate *predicate = &plan->predicates[applied];
        count = apply_predicate(predicate, &chunk->columns[predicate->column], rows, count);
    }
}
