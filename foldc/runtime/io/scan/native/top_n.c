// Top-N: holds the first few rows of each key, and drops a row once that many are strictly before it.
//
// A group's state is the number of its rows, and then a heap of their entries with the last in order at the root.
// An entry is a word for each sort key, and then the place of the row, which is encoded as a key of all the outputs.
// A row that ties with the last one held is handed on at once.

// In words. A row that takes another's entry takes its place too, if it fits.
typedef struct { uint32_t offset, room; } Place;

typedef struct {
    const TopN *top;
    Table table;
    Buffer rows;
    // The rows that it holds, and those that it has handed on since it was last flushed.
    long kept;
    uint64_t sort_words[CHUNK_ROWS][MOST_SORT_KEYS];
} FirstRows;

static void start_first_rows(FirstRows *first, const TopN *top) {
    static const uint64_t no_rows = 0;
    first->top = top;
    first->table = (Table){.width = 1 + top->rows * (top->order_count + 1), .blank_count = 1, .blank = &no_rows};
}

// A text's word is only its start, and a null's is also the first or last value's. After either, the others are zero.
static void make_sort_words(FirstRows *first, const Vector *outputs, long count) {
    bool is_cut[CHUNK_ROWS] = {0};
    for (long key = 0; key < first->top->order_count; key++) {
        const Vector vector = outputs[first->top->order[key].output];
        const uint64_t flipped = first->top->order[key].is_descending ? -1ull : 0;
        const uint64_t null_word = first->top->order[key].has_nulls_first ? 0 : -1ull;
        for (long number = 0; number < count; number++) {
            const Value *value = &vector.values[vector.indexes[number]];
            uint64_t word = vector.states[vector.indexes[number]] != PRESENT ? null_word
                : vector.kind == TEXT ? __builtin_bswap64(first_word(*value)) ^ flipped
                : sortable(value->low, vector.kind) ^ 1ull << 63 ^ flipped;
            first->sort_words[number][key] = is_cut[number] ? 0 : word;
            is_cut[number] |= vector.kind == TEXT || word == null_word;
        }
    }
}

INLINE int compare_entries(const uint64_t *one, const uint64_t *other, long words) {
    for (long word = 0; word < words; word++)
        if (one[word] != other[word]) return one[word] < other[word] ? -1 : 1;
    return 0;
}

INLINE void copy_words(uint64_t *to, const uint64_t *from, long count) {
    for (long word = 0; word < count; word++) to[word] = from[word];
}

// Moves entries until the gap at `index` is the right place for new sort words, and gives that entry.
INLINE uint64_t *make_gap(uint64_t *heap, long count, long index, const uint64_t *sort_words, long words) {
    const long size = words + 1;
    for (long parent; index && compare_entries(heap + (parent = (index - 1) / 2) * size, sort_words, words) < 0;)
        copy_words(heap + index * size, heap + parent * size, size), index = parent;
    for (long child; (child = 2 * index + 1) < count; index = child) {
        child += child + 1 < count && compare_entries(heap + child * size, heap + (child + 1) * size, words) < 0;
        if (compare_entries(heap + child * size, sort_words, words) <= 0) break;
        copy_words(heap + index * size, heap + child * size, size);
    }
    return heap + index * size;
}

INLINE const uint64_t *row_at(const FirstRows *first, const uint64_t *place) {
    return (uint64_t *)first->rows.start + (uint32_t)*place;
}

// Encodes a row, in the place of an old one if it fits there.
INLINE Place hold_row(FirstRows *first, const Vector *outputs, long number, Place old) {
    uint64_t *const start = (uint64_t *)(first->rows.start + first->rows.size), *end = start, hash = 0;
    for (long key = 0; key < first->top->whole.key_count; key++) end = encode_key(end, &outputs[key], number, &hash);
    if (end - start <= old.room) return copy_words((uint64_t *)first->rows.start + old.offset, start, end - start), old;
    first->rows.size += 8 * (end - start);
    return (Place){start - (uint64_t *)first->rows.start, end - start};
}

// Takes the rows of a chunk, and appends those that it can neither hold nor drop. Gives their number.
static long keep_first_rows(FirstRows *first, Keys *keys, const Vector *outputs, long count, Builder *builders) {
    const TopN *top = first->top;
    const long words = top->order_count, size = words + 1;
    long appended = 0, tied_count = 0;
    uint32_t tied[CHUNK_ROWS], indexes[CHUNK_ROWS];
    make_sort_words(first, outputs, count);
    find_groups(&first->table, keys, &top->keys, outputs, count);
    table_room_for(&first->rows, room_for_keys(&top->whole, outputs, count));
    for (long number = 0; number < count; number++) {
        uint64_t *held = group_at(&first->table, keys->groups[number]) + 1, *heap = held + 1, *entry;
        const uint64_t *sort_words = first->sort_words[number];
        Place place = {0, 0};
        if ((long)*held < top->rows) {
            ++*held, first->kept++;
            entry = make_gap(heap, *held, *held - 1, sort_words, words);
        } else {
            int order = compare_entries(sort_words, heap, words);
            if (order == 0) tied[tied_count++] = number;
            if (order >= 0) continue;
            // The last row stays in the running if it ties with the one that is last after it.
            const uint64_t *last = row_at(first, heap + words);
            if ((*held > 1 && !compare_entries(heap, heap + size, words))
                || (*held > 2 && !compare_entries(heap, heap + 2 * size, words)))
                append_keys(builders, &top->whole, outputs, &last, 1), appended++;
            memcpy(&place, heap + words, sizeof place);
            entry = make_gap(heap, *held, 0, sort_words, words);
        }
        place = hold_row(first, outputs, number, place);
        copy_words(entry, sort_words, words), memcpy(entry + words, &place, sizeof place);
    }
    for (long output = 0; output < top->whole.key_count; output++) {
        for (long index = 0; index < tied_count; index++) indexes[index] = outputs[output].indexes[tied[index]];
        append_scalars(&builders[output], outputs[output].values, outputs[output].states, indexes, tied_count);
    }
    first->kept += appended + tied_count;
    return appended + tied_count;
}

// Appends all the rows that it holds, and gives their number.
static long flush_first_rows(FirstRows *first, const Vector *outputs, Builder *builders) {
    const long words = first->top->order_count;
    const uint64_t *rows[CHUNK_ROWS];
    long count = 0;
    FOR_EACH_GROUP(group, &first->table) {
        for (uint64_t index = 0; index < group[1]; index++) {
            __builtin_prefetch(rows[count++ % CHUNK_ROWS] = row_at(first, group + 2 + index * (words + 1) + words));
            if (count % CHUNK_ROWS == 0) append_keys(builders, &first->top->whole, outputs, rows, CHUNK_ROWS);
        }
    }
    append_keys(builders, &first->top->whole, outputs, rows, count % CHUNK_ROWS);
    empty_table(&first->table);
    first->rows.size = first->kept = 0;
    return count;
}
