// The combiner's part of a scan's work: a hash table from the bytes of a key to its totals.
//
// A key is a run of words. A text is padded with 0xFF, which UTF-8 never holds, by one byte or more. Any other
// value is one word. A null is NULL_WORD and then 1; the one value that equals NULL_WORD is followed by 0.
// A group is a word that holds the key's length, then its totals, then the key.

#define NULL_WORD 0xFEFEFEFEFEFEFEFE
// The high half of a total that has seen no value.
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

static void encode_keys(Keys *keys, const Table *table, const Grouping *grouping, const Vector *given, long count) {
    keys->words.size = 0;
    for (long number = 0; number < count; number++) {
        uint64_t hash = 0x243F6A8885A308D3;
        keys->starts[number] = keys->words.size / 8;
        for (const long *key = grouping->keys; key < grouping->keys + grouping->key_count; key++) {
            const Vector *vector = &given[*key];
            uint32_t place = vector->places[number];
            bool is_null = vector->states[place] != PRESENT;
            if (is_null || vector->kind != TEXT) {
                uint64_t word = is_null ? NULL_WORD : vector->values[place].low, *out = room_for(&keys->words, 16);
                out[0] = word, out[1] = is_null;
                keys->words.size += word == NULL_WORD ? 16 : 8;
                hash = mixed(hash, word);
                continue;
            }
            Text text = text_of(vector->values[place]);
            uint64_t *out = extended(&keys->words, (length_of(text) & -8) + 8);
            for (; length_of(text) >= 8; text.at += 8) hash = mixed(hash, *out++ = word_at(text.at));
            hash = mixed(hash, *out = word_at(text.at) | ~first_bytes(length_of(text)));
        }
        keys->hashes[number] = hash;
        __builtin_prefetch(&table->slots[hash & table->mask]);
    }
    keys->starts[count] = keys->words.size / 8;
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

// Keeps the table under half full, even if every one of `more` rows starts a group.
static void widen_table(Table *table, long more) {
    size_t size = table->slots ? table->mask + 1ul : 0, wanted = size ? size : 16;
    while (wanted < 2 * (size_t)(table->count + more)) wanted *= 2;
    if (wanted == size) return;
    Slot *slots = zeroed(wanted * sizeof *slots);
    for (size_t old = 0; old < size; old++) {
        uint32_t place = table->slots[old].hash;
        if (!table->slots[old].group) continue;
        while (slots[place & (wanted - 1)].group) place++;
        slots[place & (wanted - 1)] = table->slots[old];
    }
    free(table->slots);
    table->slots = slots, table->mask = wanted - 1;
}

static uint32_t add_group(Table *table, const Plan *plan, const uint64_t *key, uint64_t length) {
    uint32_t offset = table->groups.size / 8;
    uint64_t *group = extended(&table->groups, (1 + 2 * plan->total_count + length) * 8);
    *group++ = length;
    for (long total = 0; total < plan->total_count; total++)
        *group++ = 0, *group++ = plan->totals[total].function == COUNT ? 0 : UNSEEN;
    for (uint64_t word = 0; word < length; word++) group[word] = key[word];
    table->count++;
    return offset;
}

// Finds or starts the group of each row. Asking for the memory of all first lets the waits for it overlap.
static void find_groups(Table *table, const Plan *plan, Keys *keys, long count) {
    const long key_offset = 1 + 2 * plan->total_count;
    room_for(&table->groups, 0);
    for (long number = 0; number < count; number++) {
        const Slot *slot = &table->slots[keys->hashes[number] & table->mask];
        slot = slot->hash == keys->hashes[number] ? slot : &table->slots[(keys->hashes[number] + 1) & table->mask];
        const uint64_t *group = (uint64_t *)table->groups.start + slot->group;
        __builtin_prefetch(group), __builtin_prefetch(group + key_offset + 4);
    }
    for (long number = 0; number < count; number++) {
        const uint64_t *key = (uint64_t *)keys->words.start + keys->starts[number];
        const uint32_t length = keys->starts[number + 1] - keys->starts[number], hash = keys->hashes[number];
        Slot *slot;
        for (uint32_t place = hash; (slot = &table->slots[place & table->mask])->group; place++) {
            const uint64_t *group = (uint64_t *)table->groups.start + slot->group - 1;
            if (slot->hash != hash || *group != length) continue;
            uint32_t word = 0;
            while (word < length && group[key_offset + word] == key[word]) word++;
            if (word == length) break;
        }
        if (!slot->group) *slot = (Slot){hash, add_group(table, plan, key, length) + 1};
        keys->groups[number] = slot->group - 1;
    }
    table->rows += count;
}

// Adds each row's value to one total of its group. A count of rows has no vector.
static void update_totals(uint64_t *totals, const uint32_t *groups, long function, const Vector *vector, long count) {
    for (long number = 0; number < count; number++) {
        uint64_t *total = totals + groups[number];
        if (vector && vector->states[vector->places[number]] != PRESENT) continue;
        if (function == COUNT) {
            ++*total;
            continue;
        }
        int64_t value = vector->values[vector->places[number]].low;
        if (total[1] == UNSEEN || (function == MIN && value < (int64_t)*total) || (function == MAX && value > (int64_t)*total)) {
            total[0] = value, total[1] = value >> 63;
        } else if (function == SUM && vector->kind == FLOAT) {
            union { uint64_t bits; double value; } sum = {*total}, added = {value};
            sum.value += added.value;
            *total = sum.bits;
        } else if (function == SUM) {
            total[1] += (value >> 63) + __builtin_add_overflow(total[0], (uint64_t)value, &total[0]);
        }
    }
}

// Whether the table's groups should be handed on now. If combining did not pay, it is left alone for a while.
static bool is_due(Table *table, const Plan *plan) {
    bool is_full = table->groups.size + table->mask * sizeof(Slot) > (size_t)plan->table_bytes;
    bool hardly_repeats = table->count >= TRIAL_GROUPS && table->rows - table->count < table->rows / 32;
    if (hardly_repeats || (is_full && table->rows < 2 * table->count))
        table->rows_to_pass = PASSED_FOR_EACH_TRIED * table->rows;
    return is_full || hardly_repeats;
}

static void empty_table(Table *table) {
    free(table->slots);
    *table = (Table){.groups = {table->groups.start, 0, table->groups.room}, .rows_to_pass = table->rows_to_pass};
}
