// Runs the pushdown on the checked rows of a chunk, and collects its result as the columns of one batch.

typedef struct {
    const Plan *plan;
    // A record of the outputs, the aggregates, and perhaps the number of the grouping.
    Builder batch;
    Table *tables;
    // The state with which a group of those starts.
    uint64_t *blank;
    FirstRows first;
    Keys keys;
    Matcher matcher;
    Vector *outputs;
    // One for each output, and one more.
    Computed *computed;
    // 0, 1, 2 and so on.
    uint32_t in_order[CHUNK_ROWS];
} Pushdown;

static long kind_of_aggregate(const Aggregate *aggregate, const Column *columns) {
    long kind = aggregate->function == COUNT ? INT : columns[aggregate->column].declared->kind;
    return aggregate->function == SUM && kind != FLOAT ? DECIMAL : kind;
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
    start_first_rows(&pushdown->first, &plan->top);
    pushdown->outputs = zeroed(plan->output_count * sizeof(Vector));
    pushdown->computed = zeroed((plan->output_count + 1) * sizeof(Computed));
    for (long index = 0; index < CHUNK_ROWS; index++) pushdown->in_order[index] = index;
    start_builder(&pushdown->batch, RECORD, plan->output_count + plan->aggregate_count + (plan->grouping_count > 1));
    Builder *builder = pushdown->batch.children;
    for (const Output *output = plan->outputs; output < plan->outputs + plan->output_count; output++)
        if (output->function == CONTAINS || output->function == STARTS_WITH) start_builder(builder++, BOOL, 0);
        else start_builder_of(builder++, &columns[output->column], plan->text_as_views);
    for (long aggregate = 0; aggregate < plan->aggregate_count; aggregate++)
        start_builder(builder++, kind_of_aggregate(&plan->aggregates[aggregate], columns), 0);
    if (plan->grouping_count > 1) start_builder(builder, INT, 0);
}

static void free_pushdown(Pushdown *pushdown) {
    for (long number = 0; pushdown->tables && number < pushdown->plan->grouping_count; number++)
        free(pushdown->tables[number].slots), free(pushdown->tables[number].groups.start);
    free(pushdown->first.table.slots), free(pushdown->first.table.groups.start), free(pushdown->first.rows.start);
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

static void flush_groups(Pushdown *pushdown, long number) {
    const Plan *plan = pushdown->plan;
    const Grouping *grouping = &plan->groupings[number];
    Table *table = &pushdown->tables[number];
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
            int64_t value = aggregate->function == COUNT ? is_present : is_present ? column->values[rows[row]].low : 0;
            room->values[row] = (Value){value, value >> 63};
            room->states[row] = is_present || aggregate->function == COUNT ? PRESENT : IS_NULL;
        }
        append_scalars(&builders[plan->output_count + index], room->values, room->states, pushdown->in_order, count);
    }
    end_groups(pushdown, number, count);
    pushdown->tables[number].rows_to_pass -= count;
}

static void combine_rows(Pushdown *pushdown, long number, const Column *columns, const uint32_t *rows, long count) {
    const Plan *plan = pushdown->plan;
    Table *table = &pushdown->tables[number];
    find_groups(table, &pushdown->keys, &plan->groupings[number], pushdown->outputs, count);
    for (long index = 0; index < plan->aggregate_count; index++) {
        const Aggregate *aggregate = &plan->aggregates[index];
        uint64_t *aggregates = (uint64_t *)table->groups.start + 1 + 2 * index;
        Vector values = vector_of(&columns[aggregate->column], rows);
        if (aggregate->column) update_aggregates(aggregates, pushdown->keys.groups, aggregate->function, values, count);
        else for (long row = 0; row < count; row++) aggregates[pushdown->keys.groups[row]]++;
    }
    if (is_due(table, plan, table->count, 0)) flush_groups(pushdown, number);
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
    for (long number = 0; number < pushdown->plan->grouping_count; number++) flush_groups(pushdown, number);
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
