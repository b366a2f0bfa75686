// Reads dates and timestamps, in the forms that text_values.py reads as the same value.

typedef struct { int year, month, day, hour, minute, second, micros, minutes_ahead; } Moment;

static const int64_t MICROS_IN_DAY = 86400000000, DAYS_BEFORE_1970 = 719162, DAYS_UNTIL_10000 = 2932897;

static bool take_fraction(Text *text, int most, int *micros) {
    const Byte *start = text->at;
    if (!take_number(text, 1, most, micros)) return false;
    for (long digits = text->at - start; digits < 6; digits++) *micros *= 10;
    for (long digits = text->at - start; digits > 6; digits--) *micros /= 10;
    return true;
}

static bool take_offset(Text *text, int *minutes_ahead) {
    if (take_letter(text, 'z')) return true;
    int sign = take(text, '+') ? 1 : take(text, '-') ? -1 : 0, hours, minutes = 0;
    if (!sign || !take_number(text, 2, 2, &hours)) return false;
    if ((take(text, ':') || at_digit(text)) && !take_number(text, 2, 2, &minutes)) return false;
    *minutes_ahead = sign * (hours * 60 + minutes);
    return hours < 24 && minutes < 60;
}

static bool take_month_name(Text *text, bool in_full, int *month) {
    static const char names[2][12][10] = {
        {"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"},
        {"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
         "december"},
    };
    for (*month = 1; *month <= 12; ++*month)
        if (take_word(text, names[in_full][*month - 1])) return true;
    return false;
}

static bool take_weekday_name(Text *text, bool in_full) {
    static const char names[2][7][10] = {
        {"mon", "tue", "wed", "thu", "fri", "sat", "sun"},
        {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"},
    };
    for (int day = 0; day < 7; day++)
        if (take_word(text, names[in_full][day])) return true;
    return false;
}

// Each directive takes all the digits that it can, which is also the first split that the format's regex tries.
static bool take_formatted(Text *text, const char *format, Moment *moment) {
    int hour_of_half = 0;
    for (bool fits = true; fits; format++) {
        if (!*format) return moment->hour += hour_of_half % 12, true;
        switch (*format == '%' ? *++format : 0) {
        case 'Y': fits = take_number(text, 4, 4, &moment->year); break;
        case 'm': fits = take_number(text, 1, 2, &moment->month); break;
        case 'b': case 'B': fits = take_month_name(text, *format == 'B', &moment->month); break;
        case 'a': case 'A': fits = take_weekday_name(text, *format == 'A'); break;
        case 'y':
            fits = take_number(text, 2, 2, &moment->year);
            moment->year += moment->year < 69 ? 2000 : 1900;
            break;
        case 'I': fits = take_number(text, 1, 2, &hour_of_half) && hour_of_half >= 1 && hour_of_half <= 12; break;
        case 'p': fits = take_word(text, "am") || (take_word(text, "pm") && (moment->hour = 12)); break;
        case 'd': fits = take_number(text, 1, 2, &moment->day); break;
        case 'H': fits = take_number(text, 1, 2, &moment->hour); break;
        case 'M': fits = take_number(text, 1, 2, &moment->minute); break;
        case 'S': fits = take_number(text, 1, 2, &moment->second); break;
        case 'f': fits = take_fraction(text, 6, &moment->micros); break;
        case 'z': fits = take_offset(text, &moment->minutes_ahead); break;
        case 0: case '%': fits = take_letter(text, *format); break;
        default: return false;
        }
    }
    return false;
}

INLINE bool take_either(Text *text, Byte one, Byte other) { return take(text, one) || take(text, other); }

// As `2026-03-01` or as `1 March 2026`.
INLINE bool take_day(Text *text, Moment *moment) {
    const Byte *start = text->at;
    if (take_number(text, 4, 4, &moment->year))
        return take_either(text, '-', '/') && take_number(text, 1, 2, &moment->month) && take_either(text, '-', '/')
            && take_number(text, 1, 2, &moment->day);
    text->at = start;
    return take_number(text, 1, 2, &moment->day) && take_either(text, ' ', '-')
        && (take_month_name(text, true, &moment->month) || take_month_name(text, false, &moment->month))
        && take_either(text, ' ', '-') && take_number(text, 4, 4, &moment->year);
}

INLINE bool take_clock(Text *text, Moment *moment) {
    if (!(take(text, ' ') || take_letter(text, 't')) || !take_number(text, 1, 2, &moment->hour)) return false;
    if (!take(text, ':') || !take_number(text, 1, 2, &moment->minute)) return false;
    if (take(text, ':')) {
        if (!take_number(text, 1, 2, &moment->second)) return false;
        if (take(text, '.') && !take_fraction(text, 9, &moment->micros)) return false;
    }
    if (at_end(text)) return true;
    if (take(text, ' ') && (take_word(text, "utc") || take_word(text, "gmt"))) return true;
    return take_offset(text, &moment->minutes_ahead);
}

INLINE bool is_in_calendar(int64_t micros) {
    return micros >= -DAYS_BEFORE_1970 * MICROS_IN_DAY && micros < DAYS_UNTIL_10000 * MICROS_IN_DAY;
}

// Gives days and microseconds since 1970: the first as written, the second in UTC.
INLINE bool count_time(const Moment *moment, int64_t *days, int64_t *micros) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    unsigned year = moment->year, month = moment->month, past = year - 1;
    if (!year || month < 1 || month > 12) return false;
    if (moment->hour > 23 || moment->minute > 59 || moment->second > 59) return false;
    bool is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0));
    if (moment->day < 1 || moment->day > before[month] - before[month - 1] + (is_leap & (month == 2))) return false;
    int64_t before_year = past * 365 + past / 4 - past / 100 + past / 400;
    *days = before_year + before[month - 1] + (is_leap & (month > 2)) + moment->day - 1 - DAYS_BEFORE_1970;
    int64_t seconds = (moment->hour * 60 + moment->minute - moment->minutes_ahead) * 60 + moment->second;
    *micros = *days * MICROS_IN_DAY + seconds * 1000000 + moment->micros;
    return is_in_calendar(*micros);
}

// The first ten bytes of the last date or timestamp, and its days since 1970. Rows mostly come in the order of time.
typedef struct { uint64_t start, rest; int64_t days; } KnownDay;

// Just `2026-03-01`, or with a clock just `2026-03-01 09:30:00`, perhaps with T and Z. It looks at three words.
INLINE bool read_plain_time(Text text, bool has_clock, KnownDay *known, int64_t *days_or_micros) {
    text.end -= has_clock && length_of(text) == 20 && text.at[19] == 'Z';
    if (length_of(text) != (has_clock ? 19 : 10)) return false;
    uint64_t year = word_at(text.at) ^ word_at((const Byte *)"0000-00-");
    uint64_t day = (word_at(text.at + 8) & 0xFFFF) ^ 0x3030;
    if ((year ^ known->start) | (day ^ known->rest) | !day) {
        if ((year & 0xFF0000FF00000000) || !are_digits(year) || !are_digits(day)) return false;
        uint64_t twos = paired(year);
        Moment moment = {(Byte)twos * 100 + (Byte)(twos >> 16), (Byte)(twos >> 40), (Byte)paired(day)};
        int64_t days, micros;
        if (!count_time(&moment, &days, &micros)) return false;
        *known = (KnownDay){year, day, days};
    }
    if (!has_clock) return *days_or_micros = known->days, true;
    uint64_t clock = word_at(text.at + 11) ^ word_at((const Byte *)"00:00:00"), twos = paired(clock);
    int64_t hour = (Byte)twos, minute = (Byte)(twos >> 24), second = (Byte)(twos >> 48);
    *days_or_micros = known->days * MICROS_IN_DAY + ((hour * 60 + minute) * 60 + second) * 1000000;
    bool marks_fit = (text.at[10] == ' ' || text.at[10] == 'T') && !(clock & 0x0000FF0000FF0000);
    return marks_fit && are_digits(clock) && hour < 24 && minute < 60 && second < 60;
}

static bool read_time(Text text, const char *format, bool has_clock, int64_t *days, int64_t *micros) {
    Moment moment = {.year = 1900, .month = 1, .day = 1};
    bool fits = *format ? take_formatted(&text, format, &moment)
                        : take_day(&text, &moment) && (!has_clock || at_end(&text) || take_clock(&text, &moment));
    return fits && at_end(&text) && count_time(&moment, days, micros);
}

// A count of units since 1970. A fraction of one is cut to microseconds.
static bool read_epoch(Text text, Byte mark, int64_t unit, int64_t *micros) {
    uint64_t count = 0;
    long digits = take_digits(&text, &count);
    if (!digits || digits > 18 || __builtin_mul_overflow((int64_t)count, unit, micros) || !is_in_calendar(*micros))
        return false;
    if (take(&text, mark) && !at_digit(&text)) return false;
    while (at_digit(&text)) *micros += (*text.at++ - '0') * (unit /= 10);
    return at_end(&text);
}
