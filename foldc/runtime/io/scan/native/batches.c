// Runs the pushdown on the checked rows of a chunk, and collects its result as the columns of one batch.

typedef struct {
    const Plan *plan;
    // A record of the outputs, the aggregates, and perhaps the number of the grouping.
    Builder batch;
    Table *tables;
    // The state with which a group of those starts.
    uint64_t *blank;
    FirstRows first;
    Held held;
    Keys keys;
    Matcher matcher;
    Vector *outputs;
    // One for each output, and one more.
    Computed *computed;
    // 0, 1, 2 and so on.
    uint32_t in_order[CHUNK_ROWS];
} Pushdown;

static long kind_of_aggregate(const Aggregate *aggregate, const Column *columns) {
    bool is_count = aggregate->function == COUNT || aggregate->function == COUNT_DISTINCT;
    long kind = is_count ? INT : columns[aggregate->column].declared->kind;
    return aggregate->function == SUM && kind != FLOAT ? DECIMAL : kind;
}

static long kind_of_output(const Output *output, const Column *columns) {
    bool is_test = output->function == CONTAINS || output->function == STARTS_WITH;
    return is_test ? BOOL : vector_of(&columns[output->column], NULL).kind;
}

static void start_pushdown(Pushdown *pushdown, const Plan *plan, const Column *columns) {
    pushdown->plan = plan;
    pushdown->tables = zeroed(plan->grouping_count * sizeof(Table));
    const long width = 2 * plan->aggregate_count;
    pushdown->blank = zeroed(width * sizeof(uint64_t));
    for (long aggregate = 0; aggregate < plan->aggregate_count; aggregate++)
        pushdown->blank[2 * aggregate + 1] = plan->aggregates[aggregate].function == COUNT ? 0 : UNSEEN;
    for (long number = 0; number < plan->grouping_count; number++)
        pushdown->tables[number] = (Table){.width = width, .blank_count = width, .blank = pushdown->blank};
    // No partial aggregate says how often a value came, so the rows of a quantile cannot be combined.
    for (long number = 0; number < plan->holding.column_count; number++)
        if (!plan->holding.columns[number].is_distinct) pushdown->tables->rows_to_pass = INT64_MAX;
    start_held(&pushdown->held, &plan->holding, width, pushdown->blank);
    start_first_rows(&pushdown->first, &plan->top);
    pushdown->outputs = zeroed(plan->output_count * sizeof(Vector));
    for (long number = 0; number < plan->output_count; number++)
        pushdown->outputs[number].kind = kind_of_output(&plan->outputs[number], columns);
    pushdown->computed = zeroed((plan->output_count + 1) * sizeof(Computed));
    for (long index = 0; index < CHUNK_ROWS; index++) pushdown->in_order[index] = index;
    start_builder(&pushdown->batch, RECORD, plan->output_count + plan->aggregate_count + (plan->grouping_count > 1));
    Builder *builder = pushdown->batch.children;
    for (const Output *output = plan->outputs; output < plan->outputs + plan->output_count; output++)
        if (kind_of_output(output, columns) == BOOL) start_builder(builder++, BOOL, 0);
        else start_builder_of(builder++, &columns[output->column], plan->text_as_views);
    for (long aggregate = 0; aggregate < plan->aggregate_count; aggregate++)
        start_builder(builder++, kind_of_aggregate(&plan->aggregates[aggregate], columns), 0);
    if (plan->grouping_count > 1) start_builder(builder, INT, 0);
}

static void free_pushdown(Pushdown *pushdown) {
    for (long number = 0; pushdown->tables && number < pushdown->plan->grouping_count; number++)
        free_table(&pushdown->tables[number]);
    free_table(&pushdown->first.table), free(pushdown->first.rows.start);
    free_table(&pushdown->held.table), free_logs(&pushdown->held);
    free_builder(&pushdown->batch), free_matcher(&pushdown->matcher), free(pushdown->blank);
    free(pushdown->tables), free(pushdown->keys.words.start), free(pushdown->outputs), free(pushdown->computed);
}

static void append_constant(Builder *builder, int state, Value value, long count) {
    static const uint32_t firsts[CHUNK_ROWS];
    append_scalars(builder, &value, &(Byte){state}, firsts, count);
}

static void count_rows(Builder *batch, long count) {
    memset(extended(&batch->validity, count), 1, count);
    batch->length += count;
}

// Completes groups whose keys and aggregates have been appended.
static void end_groups(Pushdown *pushdown, long grouping, long count) {
    const Plan *plan = pushdown->plan;
    Builder *builders = pushdown->batch.children;
    for (long output = 0; output < plan->output_count; output++)
        if (builders[output].length == pushdown->batch.length)
            append_constant(&builders[output], IS_NULL, (Value){0, 0}, count);
    if (plan->grouping_count > 1)
        append_constant(&builders[plan->output_count + plan->aggregate_count], PRESENT, (Value){grouping, 0}, count);
    count_rows(&pushdown->batch, count);
}

static void flush_groups(Pushdown *pushdown, Table *table, const Grouping *grouping, long number) {
    const Plan *plan = pushdown->plan;
    Builder *builders = pushdown->batch.children;
    Computed *room = &pushdown->computed[plan->output_count];
    const uint64_t *group = (uint64_t *)table->groups.start, *words[CHUNK_ROWS];
    for (long left = table->count; left;) {
        long count = left < CHUNK_ROWS ? left : CHUNK_ROWS;
        for (long index = 0; index < count; index++)
            words[index] = group + 1, group += 1 + table->width + *group;
        for (long aggregate = 0; aggregate < plan->aggregate_count; aggregate++) {
            for (long index = 0; index < count; words[index++] += 2) {
                room->values[index] = (Value){words[index][0], words[index][1]};
                room->states[index] = words[index][1] == UNSEEN ? IS_NULL : PRESENT;
            }
            Builder *builder = &builders[plan->output_count + aggregate];
            append_scalars(builder, room->values, room->states, pushdown->in_order, count);
        }
        for (long index = 0; index < count; index++) words[index] += table->width - 2 * plan->aggregate_count;
        append_keys(builders, grouping, pushdown->outputs, words, count);
        end_groups(pushdown, number, count);
        left -= count;
    }
    empty_table(table);
}

// Makes each row a group of its own.
static void pass_rows(Pushdown *pushdown, long number, const Column *columns, const uint32_t *rows, long count) {
    const Plan *plan = pushdown->plan;
    const Grouping *grouping = &plan->groupings[number];
    Builder *builders = pushdown->batch.children;
    Computed *room = &pushdown->computed[plan->output_count];
    for (const long *key = grouping->keys; key < grouping->keys + grouping->key_count; key++) {
        const Vector *vector = &pushdown->outputs[*key];
        append_scalars(&builders[*key], vector->values, vector->states, vector->indexes, count);
    }
    for (long index = 0; index < plan->aggregate_count; index++) {
        const Aggregate *aggregate = &plan->aggregates[index];
        const Column *column = &columns[aggregate->column];
        for (long row = 0; row < count; row++) {
            bool is_present = !aggregate->column || column->states[rows[row]] == PRESENT;
            is_present &= aggregate->function < COUNT_DISTINCT;
            int64_t value = aggregate->function == COUNT ? is_present : is_present ? column->values[rows[row]].low : 0;
            room->values[row] = (Value){value, value >> 63};
            room->states[row] = is_present || aggregate->function == COUNT ? PRESENT : IS_NULL;
        }
        append_scalars(&builders[plan->output_count + index], room->values, room->states, pushdown->in_order, count);
    }
    end_groups(pushdown, number, count);
    pushdown->tables[number].rows_to_pass -= count;
}

// Finds the rows' groups in a table, and adds the rows to their partial aggregates.
static void add_rows(Pushdown *pushdown, Table *table, const Grouping *grouping, const Column *columns,
                     const uint32_t *rows, long count) {
    const Plan *plan = pushdown->plan;
    find_groups(table, &pushdown->keys, grouping, pushdown->outputs, count);
    for (long index = 0; index < plan->aggregate_count; index++) {
        const Aggregate *aggregate = &plan->aggregates[index];
        if (aggregate->function >= COUNT_DISTINCT) continue;
        uint64_t *aggregates = group_at(table, 0) + 1 + 2 * index;
        Vector values = vector_of(&columns[aggregate->column], rows);
        if (aggregate->column) update_aggregates(aggregates, pushdown->keys.groups, aggregate->function, values, count);
        else for (long row = 0; row < count; row++) aggregates[pushdown->keys.groups[row]]++;
    }
}

static void combine_rows(Pushdown *pushdown, long number, const Column *columns, const uint32_t *rows, long count) {
    const Grouping *grouping = &pushdown->plan->groupings[number];
    Table *table = &pushdown->tables[number];
    add_rows(pushdown, table, grouping, columns, rows, count);
    if (is_due(table, pushdown->plan, table->count, 0)) flush_groups(pushdown, table, grouping, number);
}

// Makes a group of each of some held values, with empty aggregates. `keys` are those of the values' own groups.
static void pass_values(Pushdown *pushdown, long number, const uint64_t **keys, const int64_t *values, long count) {
    const Plan *plan = pushdown->plan;
    const HeldColumn *column = &plan->holding.columns[number];
    const Table *codes = &pushdown->held.logs[number].codes;
    Builder *builders = pushdown->batch.children;
    append_keys(builders, &plan->holding.keys, pushdown->outputs, keys, count);
    uint64_t plain[CHUNK_ROWS][2];
    for (long index = 0; index < count; index++) {
        plain[index][0] = values[index], plain[index][1] = 0;
        keys[index] = column->is_distinct ? mark_of(codes, values[index]) + 1 : plain[index];
    }
    append_keys(builders, &(Grouping){1, &column->output}, pushdown->outputs, keys, count);
    for (long index = 0; index < plan->aggregate_count; index++) {
        int state = plan->aggregates[index].function == COUNT ? PRESENT : IS_NULL;
        append_constant(&builders[plan->output_count + index], state, (Value){0, 0}, count);
    }
    end_groups(pushdown, 0, count);
}

// Hands on the held groups, and any of their values that are still in logs.
static void stop_holding(Pushdown *pushdown) {
    Held *held = &pushdown->held;
    for (long number = 0; held->logs && number < held->holding->column_count; number++) {
        const uint64_t *keys[CHUNK_ROWS];
        int64_t *const first = gather_values(held, &held->logs[number]), *values = first, passed[CHUNK_ROWS];
        long waiting = 0;
        FOR_EACH_GROUP(group, &held->table) {
            long count = first + group[held->table.width] - values;
            if (held->holding->columns[number].is_distinct)
                count = without_repeats(&held->logs[number].codes, values, count, (uintptr_t)group);
            for (long index = 0; index < count; index++) {
                keys[waiting] = group + 1 + held->table.width, passed[waiting++] = values[index];
                if (waiting == CHUNK_ROWS) pass_values(pushdown, number, keys, passed, waiting), waiting = 0;
            }
            values = first + group[held->table.width];
        }
        if (waiting) pass_values(pushdown, number, keys, passed, waiting);
    }
    free_logs(held);
    flush_groups(pushdown, &held->table, &held->holding->keys, 0);
    held->is_holding = false;
}

// A sum of finite floats that overflows fails the run, so the engine must add any that are large enough for that.
static bool could_overflow(const Plan *plan, const Column *columns, const uint32_t *rows, long count) {
    for (const Aggregate *each = plan->aggregates; each < plan->aggregates + plan->aggregate_count; each++) {
        const Column *column = &columns[each->column];
        for (long number = 0; each->function == SUM && column->declared->kind == FLOAT && number < count; number++) {
            int exponent = column->states[rows[number]] == PRESENT ? column->values[rows[number]].low >> 52 & 0x7FF : 0;
            if (exponent > 0x7FF - 128 && exponent != 0x7FF) return true;
        }
    }
    return false;
}

static void flush_top(Pushdown *pushdown) {
    count_rows(&pushdown->batch, flush_first_rows(&pushdown->first, pushdown->outputs, pushdown->batch.children));
}

// Hands on all that the tables hold.
static void flush_pushdown(Pushdown *pushdown) {
    if (pushdown->held.is_holding) stop_holding(pushdown);
    for (long number = 0; number < pushdown->plan->grouping_count; number++)
        flush_groups(pushdown, &pushdown->tables[number], &pushdown->plan->groupings[number], number);
    if (pushdown->plan->top.rows) flush_top(pushdown);
}

// A row comes once for each of its pieces, if a column is split.
static void emit_rows(Pushdown *pushdown, const Column *columns, const uint32_t *rows, long count) {
    const Plan *plan = pushdown->plan;
    FirstRows *first = &pushdown->first;
    const bool keeps_first = plan->top.rows && first->table.rows_to_pass <= 0;
    for (long number = 0; number < plan->output_count; number++) {
        const Output *output = &plan->outputs[number];
        const Column *column = &columns[output->column];
        Computed *room = &pushdown->computed[number];
        Vector *vector = &pushdown->outputs[number];
        *vector = output->function == AS_IS ? vector_of(column, rows)
            : output->function == SPLIT ? (Vector){room->values, room->states, pushdown->in_order, TEXT}
            : computed_vector(output, column, rows, count, room);
        if (plan->grouping_count || keeps_first) continue;
        if (output->function == AS_IS) append_values(&pushdown->batch.children[number], column, rows, count);
        else append_scalars(&pushdown->batch.children[number], vector->values, vector->states, vector->indexes, count);
    }
    if (keeps_first) {
        Builder *batch = &pushdown->batch;
        count_rows(batch, keep_first_rows(first, &pushdown->keys, pushdown->outputs, count, batch->children));
        if (is_due(&first->table, plan, first->kept, first->rows.size)) flush_top(pushdown);
    } else if (!plan->grouping_count) {
        count_rows(&pushdown->batch, count);
        first->table.rows_to_pass -= count;
    }
    bool must_pass = could_overflow(plan, columns, rows, count);
    if (pushdown->held.is_holding && must_pass) stop_holding(pushdown);
    if (pushdown->held.is_holding) {
        add_rows(pushdown, &pushdown->held.table, &plan->holding.keys, columns, rows, count);
        if (!hold_values(&pushdown->held, &pushdown->keys, pushdown->outputs, count)) stop_holding(pushdown);
        return;
    }
    for (long number = 0; number < plan->grouping_count; number++)
        if (must_pass || pushdown->tables[number].rows_to_pass > 0) pass_rows(pushdown, number, columns, rows, count);
        else combine_rows(pushdown, number, columns, rows, count);
}

static void run_pushdown(Pushdown *pushdown, const Column *columns, uint32_t *rows, long count) {
    const Plan *plan = pushdown->plan;
    for (long number = 0; number < plan->output_count; number++) {
        const Output *output = &plan->outputs[number];
        if (output->function != SPLIT) continue;
        Splitting splitting = {rows, rows + count, NULL, &pushdown->matcher};
        Computed *pieces = &pushdown->computed[number];
        uint32_t origins[CHUNK_ROWS];
        memset(pieces->states, PRESENT, sizeof pieces->states);
        while ((count = more_pieces(&splitting, output, &columns[output->column], pieces, origins)))
            emit_rows(pushdown, columns, origins, count);
    }
    if (count) emit_rows(pushdown, columns, rows, count);
}
