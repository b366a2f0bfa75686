// The pieces of a text that each become a row: those between separators, or the matches of a regex.

// How far the splitting of a chunk's rows has come.
typedef struct { const uint32_t *row, *end; const Byte *at; Matcher *matcher; } Splitting;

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

static long match_more(Splitting *splitting, const Column *column, const Regex *regex, Computed *pieces, uint32_t *rows) {
    Matcher *matcher = splitting->matcher;
    long count = 0;
    for (; splitting->row < splitting->end; splitting->row++, splitting->at = NULL) {
        uint32_t row = *splitting->row;
        if (column->states[row] != PRESENT) continue;
        Text text = text_of(column->values[row]);
        if (!splitting->at && !start_matching(matcher, regex, text)) continue;
        for (const Byte *at = splitting->at ? splitting->at : text.at; at < text.end;) {
            if (count == CHUNK_ROWS) return splitting->at = at, count;
            if (!(at = after_match(matcher, at))) break;
            Text group = group_of(matcher, 0);
            pieces->values[count] = text_value(group.end ? group : (Text){at, at});
            rows[count++] = row;
        }
    }
    return count;
}

// A bit for each of 64 bytes that is part of a member. `spilled` carries those of a character that goes on past them.
INLINE uint64_t member_bits(const CharacterSet *set, const Byte *at, uint64_t in_text, uint64_t *spilled, bool *is_wide) {
    uint64_t members = *spilled, wide = *spilled = 0;
    for (int part = 0; part < 64; part += LANES)
        members |= span_bits(set, at + part) << part, wide |= lane_bits(lanes_at(at + part)) << part;
    for (uint64_t left = wide & ~members & in_text; left; left &= left - 1) {
        const Byte *start = at + __builtin_ctzll(left), *end = *start >= 0xC0 ? after_wide_member(set, start) : NULL;
        Wide bits = end ? (((Wide)1 << (end - start)) - 1) << (start - at) : 0;
        members |= bits, *spilled |= bits >> 64;
    }
    *is_wide |= (members & wide & in_text) != 0;
    return members & in_text;
}

static long count_characters(Text text) {
    long count = 0;
    for (; text.at < text.end; text.at++) count += (*text.at & 0xC0) != 0x80;
    return count;
}

// For a regex that is one run of a class, as most that find words are. Its matches are found 64 bytes at a time.
static long runs_more(Splitting *splitting, const Column *column, const Instruction *run, Computed *pieces,
                      uint32_t *rows) {
    const long least = run->first;
    long count = 0;
    for (; splitting->row < splitting->end; splitting->row++, splitting->at = NULL) {
        uint32_t row = *splitting->row;
        if (column->states[row] != PRESENT) continue;
        const Text text = text_of(column->values[row]);
        const Byte *start = NULL;
        uint64_t spilled = 0;
        bool is_wide = false;
        for (const Byte *at = splitting->at ? splitting->at : text.at; at <= text.end; at += 64) {
            if (count > CHUNK_ROWS - 64) return splitting->at = start ? start : at, count;
            uint64_t in_text = text.end - at < 64 ? (1ull << (text.end - at)) - 1 : -1ull;
            uint64_t members = member_bits(&run->set, at, in_text, &spilled, &is_wide), after = members << 1 | !!start;
            uint64_t starts = members & ~after;
            for (uint64_t ends = after & ~members; ends; ends &= ends - 1, start = NULL) {
                if (!start) start = at + __builtin_ctzll(starts), starts &= starts - 1;
                Text piece = {start, at + __builtin_ctzll(ends)};
                pieces->values[count] = text_value(piece), rows[count] = row;
                count += (is_wide && least > 1 ? count_characters(piece) : length_of(piece)) >= least;
            }
            if (starts) start = at + __builtin_ctzll(starts);
        }
    }
    return count;
}

// Gives up to CHUNK_ROWS more pieces, each with the row that it is from, and their number.
static long more_pieces(Splitting *splitting, const Output *output, const Column *column, Computed *pieces,
                        uint32_t *rows) {
    if (!output->regex) return split_more(splitting, column, *output->argument.at, pieces, rows);
    if (output->regex->only_run) return runs_more(splitting, column, output->regex->only_run, pieces, rows);
    return match_more(splitting, column, output->regex, pieces, rows);
}
