// Reads the records of CSV into columns, one column at a time.

// The rows of a chunk: the first of each one's marks, and its number of fields without a trailing separator's.
typedef struct { uint32_t firsts[CHUNK_ROWS], widths[CHUNK_ROWS]; } Rows;

// What a byte stands for after an escape in COPY's text format, or -1 if it starts a number.
static int postgres_byte(Byte letter) {
    static const char letters[] = "bfnrtv";
    const char *found = memchr(letters, letter, sizeof letters - 1);
    return found ? "\b\f\n\r\t\v"[found - letters] : letter == 'x' || (letter >= '0' && letter <= '7') ? -1 : letter;
}

// Copies a field, or what is between its quotes, without its escapes and with its doubled quotes single.
static bool unescape_field(Chunk *chunk, Text *text, const Byte *first_special) {
    const Byte quote = chunk->layout->quote, escape = chunk->layout->escape;
    Byte *start = take_spare(chunk, length_of(*text)), *out = start;
    if (!start) return false;
    for (const Byte *at = text->at, *special = first_special;; special = find_either(at, text->end, quote, escape)) {
        for (long done = 0; done < special - at; done += LANES) memcpy(out + done, at + done, LANES);
        out += special - at;
        if (special == text->end) break;
        int meant = special[!is_break(*special)];
        if (chunk->layout->is_postgres && (meant = postgres_byte(meant)) < 0) return false;
        *out++ = meant;
        at = special + 1 + !is_break(*special);
    }
    *text = (Text){start, out};
    return true;
}

// Takes the quotes and escapes out of a field, and gives its state, which is MISSING if it is refused.
static int read_spelled_field(Chunk *chunk, const Declared *declared, Text *text) {
    const Layout *layout = chunk->layout;
    bool is_quoted = !at_end(text) && *text->at == layout->quote;
    if (!is_quoted && is_null(*text, &chunk->plan->spelling)) return IS_NULL;
    text->at += is_quoted, text->end -= is_quoted;
    if (layout->escape == '\n' && (!is_quoted || declared->use == SEARCHED)) return PRESENT;
    const Byte *special = find_either(text->at, text->end, layout->quote, layout->escape);
    if (special == text->end) return PRESENT;
    if (declared->kind != TEXT && is_null(trimmed(*text), &chunk->plan->spelling)) return IS_NULL;
    return unescape_field(chunk, text, special) ? PRESENT : MISSING;
}

// Any field in any form. Gives its state.
static int read_field(Chunk *chunk, Column *column, long row, Text text, bool is_bare) {
    const Declared *declared = column->declared;
    const Spelling *spelling = &chunk->plan->spelling;
    if (at_end(&text) && declared->kind == TEXT && chunk->layout->has_empty_texts)
        return column->values[row] = text_value(text), PRESENT;
    int state = is_bare ? is_null(text, spelling) ? IS_NULL : PRESENT : read_spelled_field(chunk, declared, &text);
    if (state != PRESENT) return state;
    if (declared->kind == TEXT) return column->values[row] = text_value(text), PRESENT;
    if (declared->kind < LIST) return read_scalar(column, spelling, text, &column->values[row]);
    if (is_null(text, spelling) || is_null(trimmed(text), spelling)) return IS_NULL;
    return read_json_field(chunk, text, column, row) ? column->states[row] : MISSING;
}

// `kind` names a quick reader for the fields that are in their usual form. The commonest get a loop of their own.
INLINE void read_column(Chunk *chunk, Column *column, const Binding *binding, const Records *records, const Rows *found,
                        const long kind, const bool may_be_absent) {
    const long position = binding->position;
    const uint32_t *marks = (uint32_t *)records->marks.start + position;
    const long gap = length_of(chunk->layout->separator), rows = chunk->rows;
    const bool is_spaced = position && chunk->layout->has_space_after_separator;
    const bool is_bare = !records->has_quotes_or_escapes;
    const Byte *base = records->base, quote = chunk->layout->quote;
    const Byte decimal_mark = chunk->plan->spelling.decimal_mark;
    const bool may_escape = !is_bare && chunk->layout->escape != '\n';
    // A bit for the length of each spelling of null, modulo 64.
    uint64_t null_lengths = 1;
    for (long number = 0; number < chunk->plan->spelling.null_count; number++)
        null_lengths |= 1ull << length_of(chunk->plan->spelling.nulls[number]) % 64;
    Value *values = column->values;
    Byte *states = memset(column->states, PRESENT, rows);
    for (long row = 0; row < rows; row++) {
        if (may_be_absent && position >= found->widths[row]) {
            states[row] = MISSING, chunk->is_doubted[row] |= binding->state == MISSING;
            continue;
        }
        const uint32_t *mark = marks + found->firsts[row];
        Text text = {position ? base + mark[-1] + gap : chunk->records[row].at, base + mark[0]};
        if (is_spaced) take(&text, ' ');
        if (!(null_lengths >> (length_of(text) & 63) & 1)) {
            if (kind != TEXT && read_plain(kind, column, decimal_mark, text, &values[row])) continue;
            if (kind == TEXT && (is_bare || (!may_escape && *text.at != quote))) {
                values[row] = text_value(text);
                continue;
            }
        }
        if ((states[row] = read_field(chunk, column, row, text, is_bare)) == MISSING) chunk->is_doubted[row] = true;
    }
}

INLINE bool repeats_header(const Layout *layout, Text text) {
    const Byte *wanted = layout->header.at;
    if (*text.at == 0xEF && text.at[1] == 0xBB && text.at[2] == 0xBF) text.at += 3;
    for (; text.at < text.end; text.at++) {
        Byte letter = *text.at | ((Byte)(*text.at - 'A') < 26) << 5;
        if (*text.at == ' ' || (*text.at == layout->quote && layout->quote != '\n')) continue;
        if (wanted == layout->header.end || letter != *wanted++) return false;
    }
    return wanted == layout->header.end && !at_end(&layout->header);
}

// Whether a proper record of `width` fields is surely a row.
static bool is_sure_row(const Layout *layout, Text text, long width, const Byte *last_field) {
    const long gap = length_of(layout->separator), lacking = layout->width - width;
    bool may_be_blank = length_of(text) <= (width - 1) * (gap + layout->has_space_after_separator);
    if (lacking) may_be_blank |= width == 1 && *text.at <= ' ';
    else may_be_blank &= length_of(text) != (width - 1) * gap;
    if (lacking < 0 || lacking > layout->omissible || may_be_blank || repeats_header(layout, text)) return false;
    Text rest = {last_field, text.end};
    return !layout->ends_with_separator || at_end(&rest)
        || (layout->has_space_after_separator && take(&rest, ' ') && at_end(&rest));
}

// Makes a row of each record that has the right fields, and counts the blank ones.
static void find_rows(Chunk *chunk, const Records *records, const Byte *at, Rows *found) {
    const Layout *layout = chunk->layout;
    const uint32_t *marks = (uint32_t *)records->marks.start;
    const Byte *const base = records->base, *const end = chunk->block.end;
    const long gap = length_of(layout->separator), count = records->count, trailing = layout->ends_with_separator;
    // Most records have this width, are too long to be blank, and start with a byte that no header does.
    const long usual_width = trailing ? 0 : layout->width;
    const long longest_blank = (usual_width - 1) * (gap + layout->has_space_after_separator);
    bool may_start_header[256] = {0};
    if (!at_end(&layout->header)) {
        const Byte starts[] = {*layout->header.at, *layout->header.at & ~32, ' ', layout->quote, 0xEF};
        for (size_t index = 0; index < sizeof starts; index++) may_start_header[starts[index]] = true;
    }
    long rows = 0;
    for (long number = 0, first = 0; number < count; first = records->marks_through[number++]) {
        long last = records->marks_through[number] - 1, width = last - first + 1;
        Text text = {at, base + marks[last]}, record = {at, after_break(text.end, end)};
        at = record.end;
        int kind = records->kinds[number];
        bool is_usual = kind == PROPER && width == usual_width && length_of(text) > longest_blank
            && !(may_start_header[*text.at] && repeats_header(layout, text));
        if (__builtin_expect(!is_usual, 0)) {
            if (kind == COMMENT) continue;
            if (length_of(text) == (width - 1) * gap && !layout->keeps_empty_rows) {
                chunk->blank_rows++;
                continue;
            }
            const Byte *last_field = width > 1 ? base + marks[last - 1] + gap : text.at;
            if (kind != PROPER || !is_sure_row(layout, text, width, last_field)) {
                doubt(chunk, record);
                continue;
            }
        }
        found->firsts[rows] = first, found->widths[rows] = width - trailing;
        chunk->records[rows++] = record;
    }
    chunk->rows = rows;
}

// Fills the chunk, and gives where it stopped.
static const Byte *read_csv(Chunk *chunk, Records *records, const Byte *start) {
    const Layout *layout = chunk->layout;
    const Byte *at = start, *end = chunk->block.end, *enough = end - start > CHUNK_BYTES ? start + CHUNK_BYTES : end;
    const long fewest = layout->width - layout->ends_with_separator - layout->omissible;
    Rows found;
    records->base = start;
    records->count = records->marks.size = records->has_quotes_or_escapes = 0;
    memset(records->kinds, PROPER, sizeof records->kinds);
    while ((at = after_regular_records(layout, (Text){at, end}, enough, records)) < enough
           && records->count <= CHUNK_ROWS - 64)
        at = after_record(layout, (Text){at, end}, true, records);
    find_rows(chunk, records, start, &found);
    for (long number = 0; number < chunk->columns->declared->child_count; number++) {
        Column *column = &chunk->columns->children[number];
        const Binding *binding = &layout->bindings[number];
        if (binding->position < 0) continue;
        long kind = column->declared->kind == TEXT ? TEXT : plain_kind(column->declared);
        // COPY's escapes may spell bytes that are not UTF-8.
        bool is_unread = kind == TEXT && column->declared->use == ONLY_CHECKED && !layout->is_postgres;
        if (is_unread) memset(column->states, IS_NULL, chunk->rows);
        else if (binding->position >= fewest) read_column(chunk, column, binding, records, &found, kind, true);
        else if (kind == TEXT) read_column(chunk, column, binding, records, &found, TEXT, false);
        else if (kind == INT) read_column(chunk, column, binding, records, &found, INT, false);
        else if (kind == FLOAT) read_column(chunk, column, binding, records, &found, FLOAT, false);
        else if (kind == TIMESTAMP) read_column(chunk, column, binding, records, &found, TIMESTAMP, false);
        else read_column(chunk, column, binding, records, &found, kind, false);
    }
    return at;
}

// Each line is a row, even a blank one. A line break follows the block.
static const Byte *read_lines(Chunk *chunk, const Byte *start) {
    Column *column = chunk->columns->children;
    const Byte *const end = chunk->block.end;
    long rows = 0;
    for (const Byte *at = start; start < end && rows <= CHUNK_ROWS - 64; at += 64) {
        for (uint64_t breaks = bits_of(at, '\n') | bits_of(at, '\r'); breaks && start < end; breaks &= breaks - 1) {
            Text line = {start, at + __builtin_ctzll(breaks)};
            // The LF of a CRLF has been passed.
            if (line.end < start) continue;
            column->values[rows] = text_value(line);
            chunk->records[rows++] = (Text){line.at, start = after_break(line.end, end)};
        }
    }
    memset(column->states, PRESENT, chunk->rows = rows);
    return start;
}

static const Byte *read_numbered_lines(Chunk *chunk, const Byte *start, long *lines_before) {
    Column *numbers = &chunk->columns->children[1];
    const Byte *stop = read_lines(chunk, start);
    for (long row = 0; row < chunk->rows; row++) numbers->values[row] = (Value){++*lines_before, 0};
    memset(numbers->states, PRESENT, chunk->rows);
    return stop;
}

// The text comes after the path.
static const Byte *read_whole_file(Chunk *chunk) {
    Column *text = &chunk->columns->children[1];
    text->values[0] = text_value((Text){chunk->block.at, chunk->block.end - 1}), text->states[0] = PRESENT;
    chunk->records[chunk->rows++] = chunk->block;
    return chunk->block.end;
}
