// The entry points, which scanner.h describes.

struct Scanner { Chunk chunk; Records records; Deriver deriver; Pushdown pushdown; };

#define FAILING_WITHOUT_MEMORY \
    jmp_buf here; \
    on_no_memory = &here; \
    if (setjmp(here)) return false

bool scanner_start(const Plan *plan, Scanner **started) {
    FAILING_WITHOUT_MEMORY;
    Scanner *scanner = *started = zeroed(sizeof *scanner);
    Column *columns = scanner->chunk.columns = zeroed(plan->declared_count * sizeof *columns);
    scanner->chunk.plan = plan;
    scanner->chunk.seen_states = zeroed(plan->declared_count);
    for (long number = 0; number < plan->declared_count; number++)
        columns[number] = (Column){&plan->declared[number], .children = &columns[plan->declared[number].first_child]};
    start_deriver(&scanner->deriver, plan);
    start_pushdown(&scanner->pushdown, plan, columns);
    return true;
}

void scanner_free(Scanner *scanner) {
    if (!scanner) return;
    Chunk *chunk = &scanner->chunk;
    for (long number = 0; chunk->plan && number < chunk->plan->declared_count; number++)
        free(chunk->columns[number].values), free(chunk->columns[number].states);
    free_pushdown(&scanner->pushdown), free_deriver(&scanner->deriver);
    free(chunk->columns), free(chunk->doubts.start), free(chunk->spare.start), free(scanner->records.marks.start);
    free(chunk->seen_states), free(scanner);
}

void join_texts(const ArrowArray *texts, Byte *joined) {
    const int32_t *offsets = texts->buffers[1];
    const Byte *bytes = texts->buffers[2];
    for (long index = 0; index < texts->length; index++)
        memcpy(joined + offsets[index] + index, bytes + offsets[index], offsets[index + 1] - offsets[index]);
}

long count_lines(const Byte *bytes, long size) {
    bool is_ascii;
    return count_breaks((Text){bytes, bytes + size}, &is_ascii);
}

long whole_records(const Layout *layout, const Byte *bytes, long size, long wanted, bool is_whole) {
    // A last CR may be half of a CRLF.
    const Byte *at = bytes, *next, *end = bytes + size - (!is_whole && size && bytes[size - 1] == '\r');
    const Byte *enough = wanted < end - bytes ? bytes + wanted : end;
    bool has_quote = layout->quote != '\n' && memchr(bytes, layout->quote, enough - bytes);
    if (!has_quote && !(layout->escape != '\n' && memchr(bytes, layout->escape, enough - bytes)))
        for (const Byte *last = enough; last > bytes;)
            if (is_break(*--last)) return after_break(last, end) - bytes;
    if (layout->format != CSV) return (at = find_break(enough, end)) < end ? after_break(at, end) - bytes : 0;
    while ((at = after_regular_records(layout, (Text){at, end}, enough, NULL)) < enough
           && (next = after_record(layout, (Text){at, end}, is_whole, NULL)))
        at = next;
    return at - bytes;
}

static int by_start(const void *one, const void *other) {
    return ((Doubt *)one)->start > ((Doubt *)other)->start ? 1 : -1;
}

// Doubts the rows that are not UTF-8. `invalid` is the next byte that is not.
static void doubt_invalid(Chunk *chunk, const Byte **invalid) {
    for (long row = 0; row < chunk->rows && *invalid < chunk->block.end; row++) {
        Text record = chunk->records[row];
        if (*invalid < record.at) *invalid = find_invalid(record.at, chunk->block.end);
        chunk->is_doubted[row] |= *invalid < record.end;
    }
}

// Lists the rows that are sure, and doubts the others.
static long sure_rows(Chunk *chunk, uint32_t *rows) {
    long count = 0;
    for (long row = 0; row < chunk->rows; row++) {
        if (chunk->is_doubted[row]) doubt(chunk, chunk->records[row]);
        else rows[count++] = row;
    }
    return count;
}

static bool passes_watched(const Chunk *chunk, const uint32_t *rows, long count) {
    uint32_t kept[CHUNK_ROWS];
    const Plan *plan = chunk->plan;
    for (const Predicate *each = plan->watched; each < plan->watched + plan->watched_count; each++) {
        memcpy(kept, rows, count * sizeof *rows);
        if (apply_predicate(each, &chunk->columns[each->column], kept, count) < count) return false;
    }
    return true;
}

bool scanner_read(Scanner *scanner, const Layout *layout, Byte *bytes, long size, long lines_before, BlockResult *result) {
    FAILING_WITHOUT_MEMORY;
    Chunk *chunk = &scanner->chunk;
    const Byte *end = bytes + size;
    uint32_t rows[CHUNK_ROWS];
    bool is_ascii;
    bytes[size] = layout->format == JSON_DOCUMENTS ? 0 : '\n';
    chunk->layout = layout, chunk->block = (Text){bytes, end}, chunk->doubts.size = chunk->spare.size = 0;
    chunk->blank_rows = 0;
    room_for(&chunk->spare, 4 * size);
    *result = (BlockResult){.lines = count_breaks(chunk->block, &is_ascii)};
    result->seen_states = memset(chunk->seen_states, MISSING, chunk->plan->declared_count);
    const Byte *invalid = is_ascii ? end : find_invalid(bytes, end);
    for (const Byte *at = bytes; at < end;) {
        start_chunk(chunk);
        at = layout->format == CSV ? read_csv(chunk, &scanner->records, at)
            : layout->format == LINES ? read_lines(chunk, at)
            : layout->format == NUMBERED_LINES ? read_numbered_lines(chunk, at, &lines_before)
            : layout->format == WHOLE_FILE ? read_whole_file(chunk)
            : layout->format == JSON_LINES ? read_json_lines(chunk, at) : read_json_values(chunk, at);
        doubt_invalid(chunk, &invalid);
        if (is_json(layout)) note_keys(chunk);
        fill_absent(chunk);
        long count = sure_rows(chunk, rows);
        result->rows += count + doubt_count(chunk);
        result->fails_watched |= !passes_watched(chunk, rows, count);
        count = select_rows(chunk, &scanner->deriver, rows, count);
        // A row that a derivation has doubted is counted by the exact reader.
        result->rows -= doubt_count(chunk);
        run_pushdown(&scanner->pushdown, chunk->columns, rows, count);
    }
    Doubt *doubts = (Doubt *)chunk->doubts.start;
    result->doubts = doubts, result->doubt_count = doubt_count(chunk);
    if (result->doubt_count) qsort(doubts, result->doubt_count, sizeof *doubts, by_start);
    for (long number = 0, counted = 0, lines = 0; number < result->doubt_count; counted = doubts[number++].start)
        doubts[number].line = lines += count_breaks((Text){bytes + counted, bytes + doubts[number].start}, &is_ascii);
    result->blank_rows = chunk->blank_rows;
    result->batch_bytes = size_of_builder(&scanner->pushdown.batch);
    return true;
}

bool scanner_walk(Scanner *scanner, Walk *walk, Byte *bytes, long size, bool is_whole, long *taken) {
    FAILING_WITHOUT_MEMORY;
    bytes[size] = scanner->chunk.spare.size = 0;
    room_for(&scanner->chunk.spare, size);
    *taken = walk_documents(&scanner->chunk, walk, bytes, bytes + size, is_whole);
    return true;
}

bool scanner_finish(Scanner **scanners, long count) {
    FAILING_WITHOUT_MEMORY;
    for (long number = 0; number < count; number++)
        if (!scanners[number]->pushdown.held.is_holding) return true;
    Pushdown *first = &scanners[0]->pushdown;
    for (long number = 1; number < count; number++)
        take_values(&first->held, &scanners[number]->pushdown.held, &first->keys);
    finish_holistic(&first->held, first->plan, scanners[0]->chunk.columns);
    return true;
}

bool scanner_take(Scanner *scanner, bool is_last, ArrowArray *batch) {
    FAILING_WITHOUT_MEMORY;
    if (is_last) flush_pushdown(&scanner->pushdown);
    export_array(&scanner->pushdown.batch, batch);
    return true;
}
