// Partial aggregation: a hash table from the bytes of a key to its aggregates.
//
// A key is a run of words. A text is padded with 0xFF, which UTF-8 never holds, by one byte or more. Any other
// value is one word. A null is NULL_WORD and then 1; the one value that equals NULL_WORD is followed by 0.
// A group is a word that holds the key's length, then its state, then the key. An aggregate's state is two words.

#define NULL_WORD 0xFEFEFEFEFEFEFEFE
// The high half of an aggregate that has seen no value.
#define UNSEEN (1ull << 63)
// After this many groups, a table whose keys hardly ever repeat is given up.
#define TRIAL_GROUPS 65536
// Having given up, it lets this many rows pass for each one that it tried.
#define PASSED_FOR_EACH_TRIED 32

// `group` is an offset in words, plus one.
typedef struct { uint32_t hash, group; } Slot;

typedef struct {
    Slot *slots;
    uint32_t mask;
    Buffer groups;
    // The words of a group's state, and how many of them start as those in `blank`.
    long width, blank_count;
    const uint64_t *blank;
    long count, rows, rows_to_pass;
} Table;

// The keys of up to CHUNK_ROWS rows.
typedef struct {
    Buffer words;
    uint32_t starts[CHUNK_ROWS + 1], hashes[CHUNK_ROWS];
    // The offset of each row's group.
    uint32_t groups[CHUNK_ROWS];
} Keys;

INLINE uint64_t mixed(uint64_t hash, uint64_t word) {
    Wide product = (Wide)(hash ^ word) * 0x9E3779B97F4A7C15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// Appends one row's value to a key, and to its hash. Gives the words after it.
INLINE uint64_t *encode_key(uint64_t *out, const Vector *vector, long number, uint64_t *hash) {
    uint32_t index = vector->indexes[number];
    bool is_null = vector->states[index] != PRESENT;
    uint64_t word = is_null ? NULL_WORD : vector->values[index].low;
    if (is_null || vector->kind != TEXT) {
        out[0] = word, out[1] = is_null;
        out += 1 + (word == NULL_WORD);
    } else {
        const Byte *at = (Byte *)word;
        long left = vector->values[index].high;
        for (; left >= 8; left -= 8, at += 8) *hash = mixed(*hash, *out++ = word_at(at));
        *out++ = word = word_at(at) | ~first_bytes(left);
    }
    *hash = mixed(*hash, word);
    return out;
}

// The most bytes that the keys of some rows can take.
static size_t room_for_keys(const Grouping *grouping, const Vector *outputs, long count) {
    size_t room = 16 * count * grouping->key_count;
    for (long key = 0; key < grouping->key_count; key++) {
        Vector vector = outputs[grouping->keys[key]];
        for (long number = 0; vector.kind == TEXT && number < count; number++)
            room += vector.states[vector.indexes[number]] == PRESENT ? vector.values[vector.indexes[number]].high : 0;
    }
    return room;
}

static void encode_keys(Keys *keys, const Table *table, const Grouping *grouping, const Vector *outputs, long count) {
    Vector vectors[grouping->key_count + 1];
    for (long key = 0; key < grouping->key_count; key++) vectors[key] = outputs[grouping->keys[key]];
    uint64_t *const first = room_for(&keys->words, room_for_keys(grouping, outputs, count)), *out = first;
    const Vector *const end = vectors + grouping->key_count;
    for (long number = 0; number < count; number++) {
        uint64_t hash = 0x243F6A8885A308D3;
        keys->starts[number] = out - first;
        for (const Vector *vector = vectors; vector < end; vector++) out = encode_key(out, vector, number, &hash);
        keys->hashes[number] = hash;
        if (table->slots) __builtin_prefetch(&table->slots[hash & table->mask]);
    }
    keys->starts[count] = out - first;
}

// Gives the words after the value.
static const uint64_t *decode_key(const uint64_t *word, long kind, Value *value, Byte *state) {
    *state = *word == NULL_WORD && word[1] ? IS_NULL : PRESENT;
    *value = (Value){*word, (int64_t)*word >> 63};
    if (*word == NULL_WORD || kind != TEXT) return word + 1 + (*word == NULL_WORD);
    Text text = {(Byte *)word, NULL};
    while (*word >> 56 != 0xFF) word++;
    text.end = (Byte *)word + (~*word ? 8 - __builtin_clzll(~*word) / 8 : 0);
    *value = text_value(text);
    return word + 1;
}

// Appends the encoded keys of some groups to the builders of those outputs.
static void append_keys(Builder *builders, const Grouping *grouping, const Vector *outputs, const uint64_t **words,
                        long count) {
    Computed room;
    uint32_t in_order[CHUNK_ROWS];
    for (long index = 0; index < count; index++) in_order[index] = index;
    for (const long *key = grouping->keys; key < grouping->keys + grouping->key_count; key++) {
        for (long index = 0; index < count; index++)
            words[index] = decode_key(words[index], outputs[*key].kind, &room.values[index], &room.states[index]);
        append_scalars(&builders[*key], room.values, room.states, in_order, count);
    }
}

// As `room_for`, in memory that is read all over.
static void *table_room_for(Buffer *buffer, size_t more) {
    if (buffer->size + more + PADDING > buffer->room) {
        size_t room = 2 * (buffer->size + more + PADDING);
        Byte *start = table_memory(room);
        if (buffer->size) memcpy(start, buffer->start, buffer->size);
        free(buffer->start);
        *buffer = (Buffer){start, buffer->size, room};
    }
    return buffer->start + buffer->size;
}

// Makes room for each of `more` rows to start a group, with the slots then well under half full.
static void widen_table(Table *table, long more, long key_words) {
    table_room_for(&table->groups, 8 * (key_words + more * (1 + table->width)));
    size_t size = table->slots ? table->mask + 1ul : 0, wanted = size ? size : 16;
    while (wanted < 3 * (size_t)table->count + 2 * more) wanted *= 2;
    if (wanted == size) return;
    Slot *slots = memset(table_memory(wanted * sizeof *slots), 0, wanted * sizeof *slots);
    for (size_t old = 0; old < size; old++) {
        uint32_t index = table->slots[old].hash;
        if (!table->slots[old].group) continue;
        while (slots[index & (wanted - 1)].group) index++;
        slots[index & (wanted - 1)] = table->slots[old];
    }
    free(table->slots);
    table->slots = slots, table->mask = wanted - 1;
}

static uint32_t add_group(Table *table, const uint64_t *key, uint64_t length) {
    uint32_t offset = table->groups.size / 8;
    uint64_t *group = extended(&table->groups, (1 + table->width + length) * 8);
    *group++ = length;
    for (long word = 0; word < table->blank_count; word++) group[word] = table->blank[word];
    for (uint64_t word = 0; word < length; word++) group[table->width + word] = key[word];
    table->count++;
    return offset;
}

// Finds or starts the group of each key. It asks for the memory of later ones, so that the waits for it overlap.
static void find_encoded(Table *table, Keys *keys, long count) {
    widen_table(table, keys->starts[count] ? count : 1, keys->starts[count]);
    const long key_offset = 1 + table->width, ahead = 16;
    const uint64_t *const groups = (uint64_t *)table->groups.start, *const words = (uint64_t *)keys->words.start;
    const uint32_t mask = table->mask;
    const bool is_large = table->groups.size > 1 << 16;
    Slot *const slots = table->slots;
    for (long number = 0; number < count; number++) {
        const uint64_t *key = words + keys->starts[number];
        const uint32_t length = keys->starts[number + 1] - keys->starts[number], hash = keys->hashes[number];
        if (is_large && number + ahead < count) {
            uint32_t later = keys->hashes[number + ahead];
            const uint64_t *group = groups + slots[(later + (slots[later & mask].hash != later)) & mask].group;
            __builtin_prefetch((Byte *)((uintptr_t)group - 8)), __builtin_prefetch(group + key_offset);
        }
        // The first two slots are told apart without a branch.
        uint32_t index = hash + ((slots[hash & mask].hash != hash) & (slots[hash & mask].group != 0));
        Slot *slot;
        for (; (slot = &slots[index & mask])->group; index++) {
            const uint64_t *group = groups + slot->group - 1;
            if (slot->hash != hash || *group != length) continue;
            uint64_t difference = 0;
            for (uint32_t word = 0; word < length; word++) difference |= group[key_offset + word] ^ key[word];
            if (!difference) break;
        }
        if (!slot->group) *slot = (Slot){hash, add_group(table, key, length) + 1};
        keys->groups[number] = slot->group - 1;
    }
    table->rows += count;
}

static void find_groups(Table *table, Keys *keys, const Grouping *grouping, const Vector *outputs, long count) {
    encode_keys(keys, table, grouping, outputs, count);
    find_encoded(table, keys, count);
}

INLINE uint64_t *group_at(const Table *table, uint32_t offset) { return (uint64_t *)table->groups.start + offset; }

#define FOR_EACH_GROUP(group, table) \
    for (uint64_t *group = group_at(table, 0); group < group_at(table, (table)->groups.size / 8); \
         group += 1 + (table)->width + *group)

// The function and the kind are constants wherever this is inlined, so that each pair has a loop of its own.
INLINE void update_as(uint64_t *aggregates, const uint32_t *groups, long function, long kind, Vector vector,
                      long count) {
    for (long number = 0; number < count; number++) {
        uint64_t *aggregate = aggregates + groups[number];
        if (vector.states[vector.indexes[number]] != PRESENT) continue;
        if (function == COUNT) {
            ++*aggregate;
            continue;
        }
        int64_t value = vector.values[vector.indexes[number]].low;
        int64_t ours = sortable(value, kind), best = sortable(*aggregate, kind);
        if (aggregate[1] == UNSEEN || (function == MIN && ours < best) || (function == MAX && ours > best)) {
            aggregate[0] = value, aggregate[1] = value >> 63;
        } else if (function == SUM && kind == FLOAT) {
            union { uint64_t bits; double value; } sum = {*aggregate}, added = {value};
            sum.value += added.value;
            *aggregate = sum.bits;
        } else if (function == SUM) {
            aggregate[1] += (value >> 63) + __builtin_add_overflow(aggregate[0], (uint64_t)value, &aggregate[0]);
        }
    }
}

// Adds each row's value to one aggregate of its group.
static void update_aggregates(uint64_t *aggregates, const uint32_t *groups, long function, Vector vector, long count) {
#define UPDATE(function) \
    vector.kind == FLOAT ? update_as(aggregates, groups, function, FLOAT, vector, count) \
                         : update_as(aggregates, groups, function, INT, vector, count)
    if (function == COUNT) UPDATE(COUNT);
    else if (function == SUM) UPDATE(SUM);
    else if (function == MIN) UPDATE(MIN);
    else UPDATE(MAX);
}

INLINE size_t size_of_table(const Table *table) { return table->groups.size + table->mask * sizeof(Slot); }

INLINE bool hardly_repeats(const Table *table) {
    return table->count >= TRIAL_GROUPS && table->rows - table->count < table->rows / 32;
}

// Whether the table should be flushed now. If combining did not pay, it is left alone for a while.
// It has made `kept` rows of all that it took, and holds `more_bytes` beside its groups.
static bool is_due(Table *table, const Plan *plan, long kept, size_t more_bytes) {
    bool is_full = size_of_table(table) + more_bytes > (size_t)plan->table_bytes;
    if (hardly_repeats(table) || (is_full && table->rows < 2 * kept))
        table->rows_to_pass = PASSED_FOR_EACH_TRIED * table->rows;
    return is_full || hardly_repeats(table);
}

static void free_table(Table *table) { free(table->slots), free(table->groups.start); }

static void empty_table(Table *table) {
    free(table->slots);
    table->slots = NULL;
    table->mask = table->groups.size = table->count = table->rows = 0;
}
