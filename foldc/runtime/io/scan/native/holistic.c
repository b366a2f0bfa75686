// Holistic aggregates, which need all the values of a group: distinct counts, and the values beside a quantile.
//
// Each thread logs its rows' values with their groups. At the end one thread takes all logs, and sorts them by group.
// A value that is only told apart from others is logged as its code: the offset of its group in a table of its own.
// In both kinds of table, the last word of a group's state is a mark for the step under way.

// After this many rows, it is plain whether keys and values repeat so much that groups by all of them are quicker.
#define TRIAL_ROWS 131072

typedef struct __attribute__((packed)) { uint64_t value; uint32_t group; } Entry;
typedef struct { Table codes; Buffer entries; } Log;

typedef struct {
    const Holding *holding;
    bool is_holding;
    Table table;
    // One for each held column.
    Log *logs;
    // The values of one log, group by group.
    Buffer gathered;
} Held;

INLINE uint64_t *mark_of(const Table *table, uint32_t offset) { return group_at(table, offset) + table->width; }

static void start_held(Held *held, const Holding *holding, long width, const uint64_t *blank) {
    static const uint64_t no_mark = 0;
    *held = (Held){holding, holding->bytes > 0, {.width = width + 1, .blank_count = width, .blank = blank}};
    held->logs = zeroed(holding->column_count * sizeof(Log));
    for (long number = 0; number < holding->column_count; number++)
        held->logs[number].codes = (Table){.width = 1, .blank_count = 1, .blank = &no_mark};
}

static void free_logs(Held *held) {
    for (long number = 0; held->logs && number < held->holding->column_count; number++)
        free_table(&held->logs[number].codes), free(held->logs[number].entries.start);
    free(held->logs), free(held->gathered.start);
    held->logs = NULL, held->gathered = (Buffer){0};
}

// Logs the values of rows whose groups are in `keys`. Gives whether that is still worth its memory.
static bool hold_values(Held *held, Keys *keys, const Vector *outputs, long count) {
    uint32_t groups[CHUNK_ROWS];
    size_t size = size_of_table(&held->table);
    double combinations = held->table.count;
    // One thread would have to merge all the codes, where the engine uses every core.
    bool has_too_many_codes = false;
    memcpy(groups, keys->groups, sizeof groups);
    for (long number = 0; number < held->holding->column_count; number++) {
        const HeldColumn *column = &held->holding->columns[number];
        const Vector vector = outputs[column->output];
        Log *log = &held->logs[number];
        if (column->is_distinct) find_groups(&log->codes, keys, &(Grouping){1, &column->output}, outputs, count);
        Entry *const first = room_for(&log->entries, count * sizeof(Entry)), *entry = first;
        for (long row = 0; row < count; row++) {
            uint32_t index = vector.indexes[row];
            *entry = (Entry){column->is_distinct ? keys->groups[row] : vector.values[index].low, groups[row]};
            entry += vector.states[index] == PRESENT;
        }
        log->entries.size += (entry - first) * sizeof(Entry);
        size += log->entries.size + size_of_table(&log->codes);
        combinations *= column->is_distinct ? log->codes.count : TRIAL_ROWS;
        has_too_many_codes |= hardly_repeats(&log->codes);
    }
    bool ends_trial = held->table.rows - count < TRIAL_ROWS && held->table.rows >= TRIAL_ROWS;
    bool repeats = ends_trial && combinations < TRIAL_ROWS * 0.8;
    return size <= (size_t)held->holding->bytes && !hardly_repeats(&held->table) && !has_too_many_codes && !repeats;
}

// Adds the keys of another table, and marks each of its groups with the offset that it has here.
static void take_keys(Table *table, const Table *other, Keys *keys) {
    uint32_t offsets[CHUNK_ROWS];
    for (size_t index = 0; other->slots && index <= other->mask;) {
        long count = 0;
        for (keys->words.size = 0; count < CHUNK_ROWS && index <= other->mask; index++) {
            if (!other->slots[index].group) continue;
            const uint64_t *group = group_at(other, offsets[count] = other->slots[index].group - 1);
            keys->starts[count] = keys->words.size / 8, keys->hashes[count++] = other->slots[index].hash;
            copy_words(extended(&keys->words, 8 * *group), group + 1 + other->width, *group);
        }
        keys->starts[count] = keys->words.size / 8, keys->words.size = 0;
        // Keys come in the order of their hashes, and would crowd into the start of a smaller table.
        if (table->mask < other->mask) widen_table(table, other->count, 0);
        find_encoded(table, keys, count);
        for (long number = 0; number < count; number++) *mark_of(other, offsets[number]) = keys->groups[number];
    }
}

// Moves the logs of another thread here. Its partial aggregates stay with it.
static void take_values(Held *held, Held *other, Keys *keys) {
    take_keys(&held->table, &other->table, keys);
    for (long number = 0; number < held->holding->column_count; number++) {
        const bool is_distinct = held->holding->columns[number].is_distinct;
        Log *log = &held->logs[number], *theirs = &other->logs[number];
        take_keys(&log->codes, &theirs->codes, keys);
        const Entry *entry = (Entry *)theirs->entries.start, *end = entry + theirs->entries.size / sizeof *entry;
        for (Entry *copy = extended(&log->entries, theirs->entries.size); entry < end; entry++) {
            uint64_t value = is_distinct ? *mark_of(&theirs->codes, entry->value) : entry->value;
            *copy++ = (Entry){value, *mark_of(&other->table, entry->group)};
        }
    }
    free_logs(other);
}

// Gives the values of a log, in the order of their groups, and marks each group with where its own end.
static int64_t *gather_values(Held *held, const Log *log) {
    const Table *table = &held->table;
    const Entry *const first = (Entry *)log->entries.start, *const end = first + log->entries.size / sizeof *first;
    int64_t *values = table_room_for(&held->gathered, 8 * (end - first));
    uint64_t *const marks = mark_of(table, 0), total = 0;
    FOR_EACH_GROUP(group, table) group[table->width] = 0;
    for (const Entry *entry = first; entry < end; entry++) marks[entry->group]++;
    FOR_EACH_GROUP(group, table) total += group[table->width], group[table->width] = total - group[table->width];
    for (const Entry *entry = first; entry < end; entry++) values[marks[entry->group]++] = entry->value;
    return values;
}

// Keeps one of each code, and gives their number. `mark` is not zero, and differs for each group.
static long without_repeats(const Table *table, int64_t *codes, long count, uint64_t mark) {
    uint64_t *const marks = mark_of(table, 0);
    long kept = 0;
    for (long index = 0; index < count; index++) {
        int64_t code = codes[kept] = codes[index];
        kept += marks[code] != mark, marks[code] = mark;
    }
    return kept;
}

// Moves the values that are below a bound to the front, without a branch, and gives their number.
INLINE long partition(int64_t *values, long count, int64_t bound, bool or_equal) {
    long below = 0;
    for (long index = 0; index < count; index++) {
        int64_t value = values[index];
        values[index] = values[below], values[below] = value;
        below += or_equal ? value <= bound : value < bound;
    }
    return below;
}

// Quickselect: puts at `rank` the value that a sort would, with none greater before it and none less after.
static void select_rank(int64_t *values, long count, long rank) {
    for (uint64_t random = count; count > 1;) {
        int64_t pivot = values[(random = mixed(random, count)) % count];
        long below = partition(values, count, pivot, false);
        if (rank < below) {
            count = below;
            continue;
        }
        if (!below && rank < (below = partition(values, count, pivot, true))) return;
        values += below, count -= below, rank -= below;
    }
}

// Sets those of a group's aggregates that are of one held column. Quantiles come in the order of their shares.
static void set_aggregates(uint64_t *state, const Plan *plan, long held, long kind, int64_t *values, long count) {
    long selected = 0;
    for (long number = 0; number < plan->aggregate_count; number++, state += 2) {
        const Aggregate *each = &plan->aggregates[number];
        if (each->function < COUNT_DISTINCT || each->held != held || !count) continue;
        int64_t result = count;
        if (each->function != COUNT_DISTINCT) {
            const double position = (count - 1) * each->share;
            const long rank = (long)position + (each->function == UPPER && (long)position < position);
            if (rank >= selected) select_rank(values + selected, count - selected, rank - selected);
            selected = rank < selected ? selected : rank + 1;
            result = kind == FLOAT && values[rank] < 0 ? -values[rank] | INT64_MIN : values[rank];
        }
        state[0] = result, state[1] = result >> 63;
    }
}

static void finish_holistic(Held *held, const Plan *plan, const Column *columns) {
    for (long number = 0; number < held->holding->column_count; number++) {
        const HeldColumn *column = &held->holding->columns[number];
        const long kind = columns[plan->outputs[column->output].column].declared->kind;
        const Log *log = &held->logs[number];
        int64_t *const first = gather_values(held, log), *values = first;
        FOR_EACH_GROUP(group, &held->table) {
            long count = first + group[held->table.width] - values;
            if (column->is_distinct) count = without_repeats(&log->codes, values, count, (uintptr_t)group);
            for (long index = 0; kind == FLOAT && index < count; index++) values[index] = sortable(values[index], kind);
            set_aggregates(group + 1, plan, number, kind, values, count);
            values = first + group[held->table.width];
        }
    }
    free_logs(held);
}
