// Runs the program of a regex. No fork is taken twice at one position, so the time is linear in the text's length.

// The other way of a fork, or with `slot` the bound of a group that has to be put back.
typedef struct { const Instruction *next; const Byte *at, **slot; } Pending;
// The last long run that a SKIP passed, and in which text.
typedef struct { Text run; long text_number; } KnownRun;

typedef struct {
    const Regex *regex;
    Text text;
    long text_number;
    // `taken` has a bit for each fork at each position.
    Buffer pending, taken;
    KnownRun runs[MOST_INSTRUCTIONS];
    // The start and end of each group, which are NULL if it took no part.
    const Byte *slots[MOST_INSTRUCTIONS];
} Matcher;

static const Byte *after_wide_member(const CharacterSet *set, const Byte *at) {
    long length = 2 + (*at >= 0xE0) + (*at >= 0xF0), below = 0;
    uint32_t code = *at & 0x7F >> length;
    for (long later = 1; later < length; later++) code = code << 6 | (at[later] & 0x3F);
    if (code < TABLED_CHARACTERS) return set->has[code] ? at + length : NULL;
    for (long above = set->edge_count; below < above;) {
        long middle = (below + above) / 2;
        if (set->edges[middle] <= code) below = middle + 1;
        else above = middle;
    }
    return below % 2 ? at + length : NULL;
}

// The end of the character that starts here, or NULL unless the set has it.
INLINE const Byte *after_member(const CharacterSet *set, const Byte *at, const Byte *end) {
    return at == end ? NULL : *at >= 0x80 ? after_wide_member(set, at) : set->has[*at] ? at + 1 : NULL;
}

static bool follows_member(const CharacterSet *set, Text text, const Byte *at) {
    if (at == text.at) return false;
    while ((*--at & 0xC0) == 0x80) {}
    return after_member(set, at, text.end);
}

// A bit for each of the next LANES bytes that is in one of the set's spans.
INLINE uint64_t span_bits(const CharacterSet *set, const Byte *at) {
    typedef Byte Unsigned __attribute__((vector_size(LANES)));
    Lanes inside = {0};
#pragma GCC unroll 4
    for (const Byte *span = set->spans; span < set->spans + 2 * SPANS * SPAN_BYTES; span += 2 * SPAN_BYTES)
        inside |= (Lanes)((Lanes)((Unsigned)lanes_at(at) + (Unsigned)lanes_at(span)) < lanes_at(span + SPAN_BYTES));
    return lane_bits(inside);
}

INLINE long count_in_spans(const CharacterSet *set, const Byte *at) { return __builtin_ctzll(~span_bits(set, at)); }

// A search may start again and again inside one long run, whose end is therefore kept.
static const Byte *after_long_run(Matcher *matcher, const Instruction *skip, const Byte *at) {
    KnownRun *known = &matcher->runs[skip - matcher->regex->program];
    if (known->text_number == matcher->text_number && at >= known->run.at && at <= known->run.end) return known->run.end;
    *known = (KnownRun){{at, NULL}, matcher->text_number};
    for (const Byte *end = matcher->text.end, *next = at; next; next = after_member(&skip->set, at, end)) {
        long count = LANES;
        for (at = next; count == LANES && at < end; at += count) count = count_in_spans(&skip->set, at);
        at = at < end ? at : end;
    }
    return known->run.end = at;
}

INLINE const Byte *after_run(Matcher *matcher, const Instruction *skip, const Byte *at, const Byte *end) {
    long count = count_in_spans(&skip->set, at);
    if (count >= end - at) return end;
    bool stops = count < LANES && at[count] < 0x80 && !skip->set.has[at[count]];
    return stops ? at + count : after_long_run(matcher, skip, at);
}

// False if the text cannot have a match.
INLINE bool start_matching(Matcher *matcher, const Regex *regex, Text text) {
    if (!at_end(&regex->required) && !contains(text, regex->required)) return false;
    size_t size = (length_of(text) + 1) * regex->fork_bytes;
    if (size) memset(room_for(&matcher->taken, size), 0, size);
    matcher->regex = regex, matcher->text = text, matcher->text_number++;
    return true;
}

// Gives the end of the first match from here on, or NULL. A later search of the text must start at that end.
static const Byte *after_match(Matcher *matcher, const Byte *at) {
    const Regex *regex = matcher->regex;
    const Text text = matcher->text;
    const long fork_bytes = regex->fork_bytes;
    const Instruction *next = regex->program;
    for (long slot = 0; slot < regex->slot_count; slot += 2) matcher->slots[slot + 1] = NULL;
    for (long byte = 0; byte < fork_bytes; byte++) matcher->taken.start[(at - text.at) * fork_bytes + byte] = 0;
    matcher->pending.size = 0;
    for (;;) {
        const Instruction *step = next++;
        const CharacterSet *set = &step->set;
        const Byte *start = at;
        Byte *taken;
        switch (step->operation) {
        case CONSUME:
            if ((at = after_member(set, at, text.end))) continue;
            break;
        case CONSUME_SOME: {
            long count = 0;
            for (; count < step->second && (start = after_member(set, at, text.end)); count++) at = start;
            if (count >= step->first) continue;
            break;
        }
        case SKIP:
            if ((at = after_run(matcher, step, at, text.end)) - start >= step->first) continue;
            break;
        case FORK:
            taken = &matcher->taken.start[(at - text.at) * fork_bytes + (step->fork >> 3)];
            if (*taken >> (step->fork & 7) & 1) break;
            *taken |= 1 << (step->fork & 7);
            *(Pending *)extended(&matcher->pending, sizeof(Pending)) = (Pending){step + step->second, at, NULL};
            next = step + step->first;
            continue;
        case JUMP: next = step + step->first; continue;
        case SAVE: {
            const Byte **slot = &matcher->slots[step->first];
            if (step->second) *(Pending *)extended(&matcher->pending, sizeof(Pending)) = (Pending){NULL, *slot, slot};
            *slot = at;
            continue;
        }
        case AT_START:
            if (at == text.at || follows_member(set, text, at)) continue;
            break;
        case AT_END:
            if (at == text.end || after_member(set, at, text.end)) continue;
            break;
        case AT_BOUNDARY:
            if ((follows_member(set, text, at) != !!after_member(set, at, text.end)) == step->first) continue;
            break;
        case ACCEPT: return at;
        default: __builtin_unreachable();
        }
        for (next = NULL; !next;) {
            if (!matcher->pending.size) return NULL;
            const Pending *last = (Pending *)(matcher->pending.start + (matcher->pending.size -= sizeof *last));
            if (last->slot) *last->slot = last->at;
            next = last->next, at = last->at;
        }
    }
}

INLINE Text group_of(const Matcher *matcher, long group) {
    return (Text){matcher->slots[2 * group], matcher->slots[2 * group + 1]};
}

static void free_matcher(Matcher *matcher) { free(matcher->pending.start), free(matcher->taken.start); }
