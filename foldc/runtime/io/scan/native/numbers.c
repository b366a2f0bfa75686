// Reads numbers and bools. Each reader takes only forms that text_values.py reads as the same value.
// It need not take them all: a record that it refuses goes to the exact reader.

#define LONGEST_NUMBER 128

INLINE bool at_end(const Text *text) { return text->at == text->end; }
INLINE bool at_digit(const Text *text) { return !at_end(text) && (unsigned)(*text->at - '0') < 10; }
INLINE bool take(Text *text, Byte wanted) { return !at_end(text) && *text->at == wanted && ++text->at; }
INLINE bool take_minus(Text *text) { return !take(text, '+') && take(text, '-'); }
INLINE bool is_space(Byte letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

INLINE Text trimmed(Text text) {
    while (!at_end(&text) && is_space(text.at[0])) text.at++;
    while (!at_end(&text) && is_space(text.end[-1])) text.end--;
    return text;
}

// In either case, if it is a letter.
INLINE bool take_letter(Text *text, Byte wanted) {
    return take(text, wanted) || ((unsigned)((wanted | 32) - 'a') < 26 && take(text, wanted ^ 32));
}

// Takes all of the word, in any case, or else nothing.
static bool take_word(Text *text, const char *word) {
    Text rest = *text;
    for (; *word; word++)
        if (!take_letter(&rest, *word)) return false;
    *text = rest;
    return true;
}

static bool is_word(Text text, const char *word) { return take_word(&text, word) && at_end(&text); }

// Appends a run of digits to the number, which wraps around beyond 19 of them, and counts them.
INLINE long take_digits(Text *text, uint64_t *number) {
    const Byte *start = text->at;
    while (at_digit(text)) *number = *number * 10 + (*text->at++ - '0');
    return text->at - start;
}

static bool take_number(Text *text, int fewest, int most, int *number) {
    int digits = 0, value = 0;
    for (; digits < most && at_digit(text); digits++) value = value * 10 + (*text->at++ - '0');
    *number = value;
    return digits >= fewest;
}

// Whether every byte is from 0 to 9.
INLINE bool are_digits(uint64_t word) { return !((word | (word + 0x7676767676767676)) & 0x8080808080808080); }
// Makes each byte ten times its digit plus the next one.
INLINE uint64_t paired(uint64_t digits) { return digits * 10 + (digits >> 8); }

static const uint64_t POWERS_OF_TEN[] = {
    1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};

// The number that a word of eight digits spells, each from 0 to 9.
INLINE uint64_t eight_digits(uint64_t digits) {
    uint64_t twos = paired(digits) & 0x00FF00FF00FF00FF, fours = (twos * 100 + (twos >> 16)) & 0x0000FFFF0000FFFF;
    return (uint32_t)(fours * 10000 + (fours >> 32));
}

// From one to eight bytes less '0', after as many zeros as fill a word. It reads eight bytes in any case.
INLINE uint64_t digits_at(const Byte *at, long length) { return (word_at(at) ^ 0x3030303030303030) << (64 - 8 * length); }

// From one to 18 digits and nothing else, eight at a time.
INLINE bool read_digits(Text text, uint64_t *number) {
    uint64_t length = length_of(text), head = (length - 1) % 8 + 1, digits = digits_at(text.at, head);
    bool fits = (length - 1 < 18) & are_digits(digits);
    *number = eight_digits(digits);
    for (text.at += head; __builtin_expect(length > 8, 0) && fits && text.at < text.end; text.at += 8)
        digits = digits_at(text.at, 8), fits = are_digits(digits), *number = *number * 100000000 + eight_digits(digits);
    return fits;
}

// Just digits, perhaps after a minus.
INLINE bool read_plain_int(Text text, int64_t *value) {
    uint64_t size;
    if (read_digits(text, (uint64_t *)value)) return true;
    return take(&text, '-') && read_digits(text, &size) && (*value = -size, true);
}

// A number that is `digits`, of which the last `places` follow the decimal mark. `count` is how many were written.
typedef struct { uint64_t digits; long count, places; bool is_negative; } PlainNumber;

// Up to 19 digits, perhaps with a minus and a mark. A short one takes no branch on its form, which would be mispredicted.
INLINE bool read_plain_number(Text text, Byte mark, PlainNumber *number) {
    text.at += number->is_negative = *text.at == '-';
    uint64_t length = length_of(text), fraction = 0;
    if (length - 1 >= 20) return false;
    long whole = __builtin_ctzll(lane_bits(lanes_equal(lanes_at(text.at), mark)) | 1ull << length);
    bool has_mark = whole < (long)length;
    number->count = length - has_mark, number->places = number->count - whole;
    if (length <= 8) {
        // What is before the mark moves up a byte, to take its place.
        uint64_t digits = digits_at(text.at, length), after = ~(-1ull >> 8 * number->places);
        digits = (digits & after) | ((digits << 8 * has_mark) & ~after);
        number->digits = eight_digits(digits);
        return are_digits(digits) & (number->count > 0);
    }
    if (number->count > 19 || !read_digits((Text){text.at, text.at + whole}, &number->digits)) return false;
    if (has_mark && !read_digits((Text){text.at + whole + 1, text.end}, &fraction)) return false;
    number->digits = number->digits * POWERS_OF_TEN[number->places] + fraction;
    return true;
}

INLINE bool read_plain_decimal(Text text, Byte mark, long precision, long scale, Value *value) {
    PlainNumber number;
    if (!read_plain_number(text, mark, &number) || number.places > scale) return false;
    long zeros = scale - number.places, count = number.count + zeros;
    if (count > precision || count > 18) return false;
    int64_t units = (number.digits * POWERS_OF_TEN[zeros] ^ -(uint64_t)number.is_negative) + number.is_negative;
    *value = (Value){units, units >> 63};
    return true;
}

// Programs that hold ints as floats write `4.0`. But `4.000` could be four thousand.
static bool read_int(Text text, Byte mark, int64_t *value) {
    bool negative = take_minus(&text);
    uint64_t size = 0, fraction = 0;
    long digits = take_digits(&text, &size), zeros = take(&text, mark) ? take_digits(&text, &fraction) : -1;
    if (fraction || !zeros || zeros > 19 || (zeros == 3 && digits <= 3 && size)) return false;
    *value = negative ? -size : size;
    return at_end(&text) && digits && digits <= 19 && size <= (uint64_t)INT64_MAX + negative;
}

static bool take_group_mark(Text *text, const Spelling *spelling) {
    for (const Text *mark = spelling->group_marks; mark < spelling->group_marks + spelling->group_mark_count; mark++)
        if (starts_with(*text, *mark)) return text->at += length_of(*mark), true;
    return false;
}

// Copies a number without the marks between its groups of three digits, if it has any.
static bool ungroup(Text *number, const Spelling *spelling, Byte copy[LONGEST_NUMBER]) {
    Text text = *number;
    uint64_t unused = 0;
    take_minus(&text);
    bool starts_with_zero = at_digit(&text) && *text.at == '0';
    long leading = take_digits(&text, &unused), length = text.at - number->at;
    if (!take_group_mark(&text, spelling)) return true;
    if (!leading || leading > 3 || starts_with_zero || length_of(*number) > LONGEST_NUMBER) return false;
    memcpy(copy, number->at, length);
    do {
        if (take_digits(&text, &unused) != 3) return false;
        memcpy(copy + length, text.at - 3, 3);
        length += 3;
    } while (take_group_mark(&text, spelling));
    memcpy(copy + length, text.at, length_of(text));
    *number = (Text){copy, copy + length + length_of(text)};
    if (take(&text, spelling->decimal_mark)) take_digits(&text, &unused);
    return at_end(&text);
}

static bool read_bool(Text text, uint64_t *value) {
    *value = is_word(text, "true") || is_word(text, "1") || is_word(text, "t") || is_word(text, "yes")
        || is_word(text, "y");
    return *value || is_word(text, "false") || is_word(text, "0") || is_word(text, "f") || is_word(text, "no")
        || is_word(text, "n");
}

static bool take_exponent(Text *text, int most_digits, int *exponent) {
    *exponent = 0;
    if (!take_letter(text, 'e')) return true;
    bool shrinks = take_minus(text);
    if (!take_number(text, 1, most_digits, exponent)) return false;
    *exponent = shrinks ? -*exponent : *exponent;
    return true;
}

// Gives it in units of its last place. It never rounds: digits beyond the scale must be zeros.
static bool read_decimal(Text text, Byte mark, long precision, long scale, Wide *value) {
    bool negative = take_minus(&text);
    const Byte *digit = text.at;
    uint64_t low_digits = 0;
    int exponent;
    long whole = take_digits(&text, &low_digits), places = take(&text, mark) ? take_digits(&text, &low_digits) : 0;
    if (!(whole + places) || whole + places > 100) return false;
    if (!take_exponent(&text, 3, &exponent) || !at_end(&text)) return false;
    long zeros = scale + exponent - places, length = whole + places + zeros;
    Wide size = low_digits;
    if (zeros < 0 || length > precision || whole + places > 19) {
        size = 0;
        // `length` is the power of ten that stands above the digit.
        for (long left = whole + places; left; left--, length--) {
            digit += *digit == mark;
            if (*digit != '0' && (length > precision || length <= 0)) return false;
            if (length > 0) size = size * 10 + (*digit - '0');
            digit++;
        }
    }
    for (; zeros > 0; zeros--) size *= 10;
    *value = negative ? -size : size;
    return true;
}

INLINE double power_of_two(int exponent) {
    union { uint64_t bits; double value; } power = {(uint64_t)(1023 + exponent) << 52};
    return power.value;
}

// The double nearest to digits * 10^exponent, for an exponent from -27 to 27. Each way rounds only once: a number
// of over 54 bits has its last one free to say that more was cut off. Nothing here needs the compiler's own library.
static double scaled(uint64_t digits, int exponent) {
    int half = abs(exponent) / 2, rest = abs(exponent) - half;
    uint64_t fives = (POWERS_OF_TEN[half] >> half) * (POWERS_OF_TEN[rest] >> rest);
    if (!digits || (digits >> 53 == 0 && fives >> 53 == 0))
        return (exponent < 0 ? (double)digits / fives : (double)digits * fives) * power_of_two(exponent);
    if (exponent >= 0) {
        Wide product = (Wide)digits * fives;
        int cut = product >> 64 ? 64 - __builtin_clzll(product >> 64) : 0;
        return (double)((uint64_t)(product >> cut) | (product >> cut << cut != product)) * power_of_two(exponent + cut);
    }
    // The quotient gets 56 or 57 bits, so its estimate is off by a few dozen at most.
    int shift = 56 + __builtin_clzll(digits) - __builtin_clzll(fives);
    uint64_t quotient = (double)digits / fives * power_of_two(shift);
    Wide dividend = (Wide)digits << (shift > 0 ? shift : 0), divisor = (Wide)fives << (shift < 0 ? -shift : 0);
    // The error then fits a word, and one division leaves at most a step.
    if (divisor >> 56 == 0) quotient += (int64_t)(dividend - quotient * divisor) / (int64_t)divisor;
    Wide multiple = quotient * divisor;
    for (; multiple > dividend; multiple -= divisor) quotient--;
    for (; dividend - multiple >= divisor; multiple += divisor) quotient++;
    return (double)(quotient | (multiple != dividend)) * power_of_two(exponent - shift);
}

INLINE bool read_plain_float(Text text, Byte mark, uint64_t *bits) {
    PlainNumber number;
    if (!read_plain_number(text, mark, &number)) return false;
    // Both sides of this division are exact, so it rounds only once.
    double size = number.digits >> 53 ? scaled(number.digits, -number.places)
                                      : (double)(int64_t)number.digits / (int64_t)POWERS_OF_TEN[number.places];
    memcpy(bits, &size, 8);
    *bits |= (uint64_t)number.is_negative << 63;
    return true;
}

static bool read_long_float(Text text, Byte mark, double *value) {
    char copy[LONGEST_NUMBER], *stop;
    long length = text.end - text.at;
    if (length >= (long)sizeof copy) return false;
    for (long index = 0; index < length; index++) copy[index] = text.at[index] == mark ? '.' : text.at[index];
    copy[length] = 0;
    *value = strtod(copy, &stop);
    // It stops early under a locale with another decimal mark.
    return stop == copy + length && __builtin_isfinite(*value);
}

static bool read_float(Text whole, Byte mark, double *value) {
    Text text = whole;
    bool negative = take_minus(&text), has_digit = at_digit(&text);
    uint64_t digits = 0;
    int exponent;
    while (take(&text, '0')) {}
    long count = take_digits(&text, &digits), places = 0;
    if (take(&text, mark)) {
        const Byte *fraction = text.at;
        while (!count && take(&text, '0')) {}
        count += take_digits(&text, &digits);
        places = text.at - fraction;
    } else if (!has_digit) {
        bool is_nan = is_word(whole, "nan");
        *value = is_nan ? __builtin_nan("") : negative ? -__builtin_inf() : __builtin_inf();
        return is_nan || is_word(text, "inf") || is_word(text, "infinity");
    }
    if (!take_exponent(&text, 4, &exponent) || !at_end(&text) || !(has_digit || places)) return false;
    if (count > 19 || labs(exponent - places) > 27) return read_long_float(whole, mark, value);
    *value = (negative ? -1 : 1) * scaled(digits, exponent - places);
    return true;
}
