// Reads a field as its declared type. Each reader takes only forms that text_values.py reads as the same value.
// It need not take them all: a file that it refuses is read another way.

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

typedef unsigned char Byte;
typedef unsigned __int128 Wide;
// What is left of a field.
typedef struct { const Byte *at, *end; } Text;
typedef struct { int year, month, day, hour, minute, second, micros, minutes_ahead; } Moment;

static const int64_t MICROS_IN_DAY = 86400000000;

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

// Whether the text is the lower-case word, in any case.
static bool is_word(Text text, const char *word) {
    for (; *word; word++)
        if (!take(&text, *word) && !(*word >= 'a' && take(&text, *word - 'a' + 'A'))) return false;
    return at_end(&text);
}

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

INLINE uint64_t word_at(const Byte *bytes) {
    uint64_t word;
    memcpy(&word, bytes, 8);
    return word;
}

// Whether every byte is from 0 to 9.
INLINE bool are_digits(uint64_t word) { return !((word | (word + 0x7676767676767676)) & 0x8080808080808080); }
// Makes each byte ten times its digit plus the next one.
INLINE uint64_t paired(uint64_t digits) { return digits * 10 + (digits >> 8); }

// Up to eight digits and nothing else, without a branch on how many. It reads eight bytes in any case.
INLINE bool read_plain_int(Text text, int64_t *value) {
    uint64_t length = text.end - text.at;
    if (length - 1 >= 8) return false;
    uint64_t digits = (word_at(text.at) ^ 0x3030303030303030) << (64 - 8 * length);
    uint64_t twos = paired(digits) & 0x00FF00FF00FF00FF, fours = (twos * 100 + (twos >> 16)) & 0x0000FFFF0000FFFF;
    *value = (uint32_t)(fours * 10000 + (fours >> 32));
    return are_digits(digits);
}

static bool read_int(Text text, int64_t *value) {
    bool negative = take_minus(&text);
    uint64_t size = 0;
    long digits = take_digits(&text, &size);
    *value = negative ? -size : size;
    return at_end(&text) && digits && digits <= 19 && size <= (uint64_t)INT64_MAX + negative;
}

static bool read_bool(Text text, int8_t *value) {
    *value = is_word(text, "true") || is_word(text, "1") || is_word(text, "t") || is_word(text, "yes")
        || is_word(text, "y");
    return *value || is_word(text, "false") || is_word(text, "0") || is_word(text, "f") || is_word(text, "no")
        || is_word(text, "n");
}

static bool read_decimal(Text text, Byte mark, int precision, int scale, Wide *value) {
    bool negative = take_minus(&text), has_digit = at_digit(&text);
    Wide size = 0;
    while (take(&text, '0')) {}
    for (int digits = 0; at_digit(&text); digits++) {
        if (digits == precision - scale) return false;
        size = size * 10 + (*text.at++ - '0');
    }
    bool has_mark = take(&text, mark);
    has_digit |= at_digit(&text);
    for (int place = 0; place < scale; place++) size = size * 10 + (at_digit(&text) ? *text.at++ - '0' : 0);
    while (has_mark && take(&text, '0')) {}
    *value = negative ? -size : size;
    return has_digit && at_end(&text);
}

INLINE double power_of_two(int exponent) {
    union { uint64_t bits; double value; } power = {(uint64_t)(1023 + exponent) << 52};
    return power.value;
}

// The double nearest to digits * 10^exponent, for an exponent from -27 to 27. Each way rounds only once.
INLINE double scaled(uint64_t digits, int exponent) {
    uint64_t fives = 1;
    for (int count = abs(exponent); count; count--) fives *= 5;
    if (digits >> 53 == 0 && fives >> 53 == 0)
        return (exponent < 0 ? (double)digits / fives : (double)digits * fives) * power_of_two(exponent);
    if (exponent >= 0 || !digits) return (double)((Wide)digits * fives) * power_of_two(exponent);
    int shift = 64 + __builtin_clzll(digits);
    Wide dividend = (Wide)digits << shift, quotient = dividend / fives;
    // The quotient has over 64 bits, so its last one is free to say that there was a remainder.
    return (double)(quotient | (quotient * fives != dividend)) * power_of_two(exponent - shift);
}

static bool read_long_float(Text text, Byte mark, double *value) {
    char copy[128], *stop;
    long length = text.end - text.at;
    if (length >= (long)sizeof copy) return false;
    for (long place = 0; place < length; place++) copy[place] = text.at[place] == mark ? '.' : text.at[place];
    copy[length] = 0;
    *value = strtod(copy, &stop);
    // It stops early under a locale with another decimal mark.
    return stop == copy + length && __builtin_isfinite(*value);
}

static bool read_float(Text whole, Byte mark, double *value) {
    Text text = whole;
    bool negative = take_minus(&text), has_digit = at_digit(&text);
    uint64_t digits = 0;
    int exponent = 0;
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
    if (take(&text, 'e') || take(&text, 'E')) {
        bool shrinks = take_minus(&text);
        if (!take_number(&text, 1, 4, &exponent)) return false;
        exponent = shrinks ? -exponent : exponent;
    }
    if (!at_end(&text) || !(has_digit || places)) return false;
    if (count > 19 || labs(exponent - places) > 27) return read_long_float(whole, mark, value);
    *value = (negative ? -1 : 1) * scaled(digits, exponent - places);
    return true;
}

static bool take_fraction(Text *text, int most, int *micros) {
    const Byte *start = text->at;
    if (!take_number(text, 1, most, micros)) return false;
    for (long digits = text->at - start; digits < 6; digits++) *micros *= 10;
    for (long digits = text->at - start; digits > 6; digits--) *micros /= 10;
    return true;
}

static bool take_offset(Text *text, int *minutes_ahead) {
    if (take(text, 'Z')) return true;
    int sign = take(text, '+') ? 1 : take(text, '-') ? -1 : 0, hours, minutes = 0;
    if (!sign || !take_number(text, 2, 2, &hours)) return false;
    if ((take(text, ':') || at_digit(text)) && !take_number(text, 2, 2, &minutes)) return false;
    *minutes_ahead = sign * (hours * 60 + minutes);
    return hours < 24 && minutes < 60;
}

static bool take_month_name(Text *text, int *month) {
    static const char *names[] = {"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"};
    if (text->end - text->at < 3) return false;
    text->at += 3;
    for (*month = 1; *month <= 12; ++*month)
        if (is_word((Text){text->at - 3, text->at}, names[*month - 1])) return true;
    return false;
}

// Each directive takes all the digits that it can, which is also the first split that the format's regex tries.
static bool take_formatted(Text *text, const char *format, Moment *moment) {
    for (bool fits = true; fits; format++) {
        if (!*format) return true;
        switch (*format == '%' ? *++format : 0) {
        case 'Y': fits = take_number(text, 4, 4, &moment->year); break;
        case 'm': fits = take_number(text, 1, 2, &moment->month); break;
        case 'b': fits = take_month_name(text, &moment->month); break;
        case 'd': fits = take_number(text, 1, 2, &moment->day); break;
        case 'H': fits = take_number(text, 1, 2, &moment->hour); break;
        case 'M': fits = take_number(text, 1, 2, &moment->minute); break;
        case 'S': fits = take_number(text, 1, 2, &moment->second); break;
        case 'f': fits = take_fraction(text, 6, &moment->micros); break;
        case 'z': fits = take_offset(text, &moment->minutes_ahead); break;
        case 0: case '%': fits = take(text, *format); break;
        default: return false;
        }
    }
    return false;
}

INLINE bool take_day(Text *text, Moment *moment) {
    return take_number(text, 4, 4, &moment->year) && (take(text, '-') || take(text, '/'))
        && take_number(text, 1, 2, &moment->month) && (take(text, '-') || take(text, '/'))
        && take_number(text, 1, 2, &moment->day);
}

INLINE bool take_clock(Text *text, Moment *moment) {
    if (!(take(text, ' ') || take(text, 'T')) || !take_number(text, 1, 2, &moment->hour)) return false;
    if (!take(text, ':') || !take_number(text, 1, 2, &moment->minute)) return false;
    if (take(text, ':')) {
        if (!take_number(text, 1, 2, &moment->second)) return false;
        if (take(text, '.') && !take_fraction(text, 9, &moment->micros)) return false;
    }
    if (at_end(text)) return true;
    take(text, ' ');
    return take_offset(text, &moment->minutes_ahead);
}

// Gives days and microseconds since 1970: the first as written, the second in UTC.
INLINE bool count_time(const Moment *moment, int32_t *days, int64_t *micros) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    unsigned year = moment->year, month = moment->month, past = year - 1;
    if (!year || month < 1 || month > 12) return false;
    if (moment->hour > 23 || moment->minute > 59 || moment->second > 59) return false;
    bool is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0));
    if (moment->day < 1 || moment->day > before[month] - before[month - 1] + (is_leap & (month == 2))) return false;
    int since_year_1 = past * 365 + past / 4 - past / 100 + past / 400 + before[month - 1] + (is_leap & (month > 2));
    *days = since_year_1 + moment->day - 1 - 719162;
    int64_t seconds = (moment->hour * 60 + moment->minute - moment->minutes_ahead) * 60 + moment->second;
    *micros = *days * MICROS_IN_DAY + seconds * 1000000 + moment->micros;
    return *micros >= -719162 * MICROS_IN_DAY && *micros < 2932897 * MICROS_IN_DAY;
}

// Just `2026-03-01 09:30:00`, or the same with T, in three words.
INLINE bool read_plain_timestamp(Text text, int64_t *micros) {
    if (text.end - text.at != 19 || (text.at[10] != ' ' && text.at[10] != 'T')) return false;
    uint64_t year = word_at(text.at) ^ word_at((const Byte *)"0000-00-");
    uint64_t day = (word_at(text.at + 8) & 0xFFFF) ^ 0x3030;
    uint64_t clock = word_at(text.at + 11) ^ word_at((const Byte *)"00:00:00");
    bool marks_fit = !((year & 0xFF0000FF00000000) | (clock & 0x0000FF0000FF0000));
    if (!(marks_fit && are_digits(year) && are_digits(day) && are_digits(clock))) return false;
    year = paired(year), clock = paired(clock);
    Moment moment = {(Byte)year * 100 + (Byte)(year >> 16), (Byte)(year >> 40), (Byte)paired(day),
                     (Byte)clock, (Byte)(clock >> 24), (Byte)(clock >> 48)};
    int32_t days;
    return count_time(&moment, &days, micros);
}

static bool read_time(Text text, const char *format, bool has_clock, int32_t *days, int64_t *micros) {
    Moment moment = {.year = 1900, .month = 1, .day = 1};
    bool fits = *format ? take_formatted(&text, format, &moment)
                        : take_day(&text, &moment) && (!has_clock || at_end(&text) || take_clock(&text, &moment));
    return fits && at_end(&text) && count_time(&moment, days, micros);
}
