// Reads JSON into columns. Each function takes the address of a value and gives that of what follows it, or NULL
// if it cannot vouch for it. The text ends with a line break or a zero, at which every loop here stops.

#define DEEPEST_JSON 100

typedef struct {
    Chunk *chunk;
    // Whether a line break is white space, as it is inside a CSV field.
    bool spans_lines;
    // That of a bare number, which has a point whatever the file's decimal mark.
    Spelling of_numbers;
} Json;

static Json json_reader(Chunk *chunk, bool spans_lines) {
    const Spelling *spelling = &chunk->plan->spelling;
    return (Json){chunk, spans_lines, {'.', .null_count = spelling->null_count, .nulls = spelling->nulls}};
}

INLINE const Byte *after_space(const Json *json, const Byte *at) {
    while (*at <= ' ' && (*at == ' ' || *at == '\t' || (json->spans_lines && is_break(*at)))) at++;
    return at;
}

// Gives -1 unless they are four hexadecimal digits.
static long code_unit_at(const Byte *at) {
    long unit = 0;
    for (const Byte *end = at + 4; at < end; at++) {
        unsigned digit = *at - '0', letter = (*at | 32) - 'a';
        if (digit > 9 && letter > 5) return -1;
        unit = unit * 16 + (digit <= 9 ? digit : letter + 10);
    }
    return unit;
}

// What the letter stands for after a backslash, or zero.
INLINE Byte unescaped_letter(Byte letter) {
    static const Byte meanings[256] = {['"'] = '"', ['\\'] = '\\', ['/'] = '/', ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};
    return meanings[letter];
}

INLINE const Byte *after_string(const Byte *at, bool *has_escapes) {
    for (at++;;) {
        Lanes lanes = lanes_at(at);
        uint64_t found = lane_bits(lanes_equal(lanes, '"') | lanes_equal(lanes, '\\') | lanes_equal(lanes & -32, 0));
        if (!found) {
            at += LANES;
            continue;
        }
        at += __builtin_ctzll(found);
        if (__builtin_expect(*at == '"', 1)) return at + 1;
        if (*at != '\\' || !(unescaped_letter(at[1]) || (at[1] == 'u' && code_unit_at(at + 2) >= 0))) return NULL;
        *has_escapes = true;
        at += 2;
    }
}

static Byte *put_character(Byte *out, long code) {
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = more ? (0xFF80 >> more & 0xFF) | code >> 6 * more : code;
    while (more--) *out++ = 0x80 | (code >> 6 * more & 0x3F);
    return out;
}

// For what is between the quotes of a string that `after_string` has passed. False for half a surrogate pair.
static bool unescape_string(Chunk *chunk, Text *text) {
    Byte *start = take_spare(chunk, length_of(*text)), *out = start;
    if (!start) return false;
    for (const Byte *at = text->at; at < text->end;) {
        if (*at != '\\') *out++ = *at++;
        else if (at[1] != 'u') *out++ = unescaped_letter(at[1]), at += 2;
        else {
            long code = code_unit_at(at + 2);
            at += 6;
            if (code >> 11 == 0x1B) {
                long low = at[0] == '\\' && at[1] == 'u' ? code_unit_at(at + 2) : 0;
                if (code >> 10 != 0x36 || low >> 10 != 0x37) return false;
                code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
                at += 6;
            }
            out = put_character(out, code);
        }
    }
    *text = (Text){start, out};
    return true;
}

INLINE const Byte *after_digits(const Byte *at) {
    const Byte *start = at;
    while ((unsigned)(*at - '0') < 10) at++;
    return at > start ? at : NULL;
}

INLINE const Byte *after_word(const Byte *at, const char *word) {
    return memcmp(at, word, strlen(word)) ? NULL : at + strlen(word);
}

// A number, a bool or null.
INLINE const Byte *after_bare_value(const Byte *at) {
    if (*at > '9')
        return *at == 't' ? after_word(at, "true") : *at == 'f' ? after_word(at, "false")
            : *at == 'n' ? after_word(at, "null") : *at == 'N' ? after_word(at, "NaN") : after_word(at, "Infinity");
    at += *at == '-';
    if (*at == 'I') return after_word(at, "Infinity");
    at = *at == '0' ? at + 1 : after_digits(at);
    if (at && *at == '.') at = after_digits(at + 1);
    if (at && (*at | 32) == 'e') at = after_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

// Records mostly have the same keys in turn. Expecting one lets the processor go on before it has been compared.
INLINE const Byte *after_key(const Json *json, const Byte *at, bool *has_escapes) {
    KnownKey *known = &json->chunk->keys[json->chunk->key_count++ % KNOWN_KEYS];
    if (known->length && same_bytes(at, known->bytes, known->length)) return at + known->length;
    const Byte *end = *at == '"' ? after_string(at, has_escapes) : NULL;
    if (end && !*has_escapes && end - at <= 32) known->length = end - at, memcpy(known->bytes, at, 32);
    return end;
}

// Steps from the end of a key to its value.
INLINE const Byte *after_colon(const Json *json, const Byte *at) {
    return *(at = after_space(json, at)) == ':' ? after_space(json, at + 1) : NULL;
}

static const Byte *after_container(const Json *json, const Byte *at, int depth);

INLINE const Byte *after_value(const Json *json, const Byte *at, int depth) {
    bool has_escapes;
    if (*at == '"') return after_string(at, &has_escapes);
    return *at == '{' || *at == '[' ? after_container(json, at, depth + 1) : after_bare_value(at);
}

static const Byte *after_container(const Json *json, const Byte *at, int depth) {
    Byte closing = *at == '{' ? '}' : ']';
    if (depth > DEEPEST_JSON) return NULL;
    if (*(at = after_space(json, at + 1)) == closing) return at + 1;
    for (;; at = after_space(json, at + 1)) {
        bool has_escapes = false;
        if (closing == '}' && !((at = after_key(json, at, &has_escapes)) && (at = after_colon(json, at)))) return NULL;
        if (!(at = after_value(json, at, depth))) return NULL;
        if (*(at = after_space(json, at)) != ',') return *at == closing ? at + 1 : NULL;
    }
}

// It may err towards yes, for letters beyond ASCII.
static bool differs_only_by_case(Text key, const Declared *declared) {
    for (long index = 0; index < length_of(key); index++) {
        Byte letter = key.at[index], lower = declared->lower_name.at[index], upper = declared->upper_name.at[index];
        if (letter != lower && letter != upper && (letter < 0x80 || (letter > lower) == (letter > upper))) return false;
    }
    return true;
}

// The field that a key names, if any. It marks those that are so far missing, and that the key nearly names.
INLINE Column *field_named(Column *record, long row, Text key, bool *any_miscased) {
    for (Column *field = record->children; field < record->children + record->declared->child_count; field++) {
        if (length_of(key) != length_of(field->declared->name)) continue;
        if (starts_with(key, field->declared->name)) return field;
        if (field->states[row] == MISSING && differs_only_by_case(key, field->declared))
            field->states[row] = MISCASED, *any_miscased = true;
    }
    return NULL;
}

static const Byte *read_json(const Json *json, const Byte *at, Column *column, long row);

// `bindings` is given for the object of a whole row, some of whose columns may not be the file's to give.
static const Byte *read_object(const Json *json, const Byte *at, Column *record, long row, const Binding *bindings) {
    Column **likely = &record->likely_first;
    bool any_miscased = false;
    long found = 0;
    if (*at != '{') return NULL;
    if (bindings) json->chunk->key_count = 0;
    if (*(at = after_space(json, at + 1)) == '}') return at + 1;
    for (;; at = after_space(json, at + 1)) {
        bool has_escapes = false;
        Text key = {at + 1, after_key(json, at, &has_escapes)};
        if (!key.end || !(at = after_colon(json, key.end--))) return NULL;
        if (has_escapes && !unescape_string(json->chunk, &key)) return NULL;
        // Objects mostly list their keys in one order, which spares a search through a wide record.
        Column *field = *likely;
        if (!field || !same_text(key, field->declared->name)) field = field_named(record, row, key, &any_miscased);
        if (field && !(bindings && bindings[field - record->children].position < 0)) {
            *likely = field, likely = &field->likely_next, found++;
            at = field->states[row] < IS_NULL ? read_json(json, at, field, row) : NULL;
        } else {
            at = after_value(json, at, 0);
        }
        if (!at) return NULL;
        if (*(at = after_space(json, at)) != ',') break;
    }
    if (found < record->declared->child_count && record->declared->has_names_alike) return NULL;
    for (long field = 0; any_miscased && field < record->declared->child_count; field++)
        if (record->children[field].states[row] == MISCASED) return NULL;
    return *at == '}' ? at + 1 : NULL;
}

static const Byte *read_array(const Json *json, const Byte *at, Column *list, long row) {
    Column *items = list->children;
    list->values[row] = (Value){items->count, 0};
    if (*at != '[') return NULL;
    if (*(at = after_space(json, at + 1)) == ']') return at + 1;
    for (;; at = after_space(json, at + 1)) {
        list->values[row].high++;
        lengthen(items, items->count + 1);
        if (!(at = read_json(json, at, items, items->count - 1))) return NULL;
        if (*(at = after_space(json, at)) != ',') return *at == ']' ? at + 1 : NULL;
    }
}

static const Byte *read_json(const Json *json, const Byte *at, Column *column, long row) {
    const Declared *declared = column->declared;
    column->states[row] = *at == 'n' ? IS_NULL : PRESENT;
    if (*at == 'n') return after_word(at, "null");
    if (declared->kind == RECORD) return read_object(json, at, column, row, NULL);
    if (declared->kind == LIST) return read_array(json, at, column, row);
    bool is_string = *at == '"' && declared->kind != RAW_JSON, has_escapes = false;
    const Byte *end = declared->kind == RAW_JSON ? after_value(json, at, 0)
        : is_string ? after_string(at, &has_escapes) : after_bare_value(at);
    if (!end) return NULL;
    Text text = {at + is_string, end - is_string};
    if (has_escapes && !unescape_string(json->chunk, &text)) return NULL;
    if (declared->kind == TEXT || declared->kind == RAW_JSON) return column->values[row] = text_value(text), end;
    const Spelling *spelling = is_string ? &json->chunk->plan->spelling : &json->of_numbers;
    return (column->states[row] = read_scalar(column, spelling, text, &column->values[row])) == MISSING ? NULL : end;
}
