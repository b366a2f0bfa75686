// Turns the fields of a block into the buffers of Arrow columns.

typedef struct {
    // The first letter of its type, but `m` for a timestamp, `a` for a date, and `n` for the file's number.
    char kind;
    long position, value_size, precision, scale;
    char *name, *arrow_type, *time_format;
} Column;
// The spellings of null follow each other, each after a byte that holds its length. A zero ends them.
typedef struct { Byte decimal_mark; Byte *nulls; } Spelling;

INLINE bool is_null(Text text, const Byte *nulls) {
    for (; *nulls; nulls += 1 + *nulls)
        if (text.end - text.at == *nulls && !memcmp(text.at, nulls + 1, *nulls)) return true;
    return at_end(&text);
}

// An Arrow string view: the length, and then up to twelve bytes padded with zeros, or else four and where all are.
INLINE void write_view(const Byte *bytes, Field field, uint64_t *view) {
    static const Byte ones_then_zeros[24] = {255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
    uint64_t length = field.length, is_short = -(uint64_t)(length <= 12);
    const Byte *text = bytes + field.start, *kept = ones_then_zeros + ((12 - length) & is_short);
    view[0] = length | (word_at(text) & word_at(kept)) << 32;
    view[1] = (word_at(text + 4) & word_at(kept + 4) & is_short) | ((uint64_t)field.start << 32 & ~is_short);
}

static bool read_value(const Column *column, Byte mark, Text text, void *values, long row) {
    int32_t days;
    int64_t micros;
    switch (column->kind) {
    case 'i': return read_int(text, (int64_t *)values + row);
    case 'f': return read_float(text, mark, (double *)values + row);
    case 'd': return read_decimal(text, mark, column->precision, column->scale, (Wide *)values + row);
    case 'b': return read_bool(text, (int8_t *)values + row);
    case 'a': return read_time(text, column->time_format, false, (int32_t *)values + row, &micros);
    default: return read_time(text, column->time_format, true, &days, (int64_t *)values + row);
    }
}

// Gives the number of nulls, or -1 if a field is refused.
static long fill_column(const Column *column, Spelling spelling, const Byte *bytes, const Field *fields,
                        Dialect dialect, long rows, Byte *valid, void *values) {
    const Field *field = fields + column->position;
    long nulls = 0;
    bool is_text = column->kind == 't', is_int = column->kind == 'i';
    bool is_timestamp = column->kind == 'm' && !*column->time_format;
    for (long row = 0; row < rows; row++, field += dialect.width) {
        Text text = {bytes + field->start, bytes + field->start + field->length};
        if (is_text) {
            write_view(bytes, *field, (uint64_t *)values + 2 * row);
            if (!is_null(text, spelling.nulls) || field->quoted || dialect.separator == '\n') continue;
        } else if (!is_null(text, spelling.nulls)) {
            if (is_int && read_plain_int(text, (int64_t *)values + row)) continue;
            if (is_timestamp && read_plain_timestamp(text, (int64_t *)values + row)) continue;
            text = trimmed(text);
            if (!is_null(text, spelling.nulls)) {
                if (read_value(column, spelling.decimal_mark, text, values, row)) continue;
                return -1;
            }
        }
        // An engine may convert a null's value too, so it must be a harmless one.
        if (!is_text) memset((Byte *)values + row * column->value_size, 0, column->value_size);
        valid[row / 8] &= ~(1 << row % 8);
        nulls++;
    }
    return nulls;
}
