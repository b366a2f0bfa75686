// The body of a class that takes one line of a CSV file apart. The constants in capitals are declared for each layout.
// Spark's own compiler, Janino, builds it, and knows neither generics nor lambdas.

static final int[] DAYS_BEFORE = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};

/**
 * Gives null for a blank row. Any other row has whether the line is one proper record, and then for each declared
 * column its text. A column with a kind has a further place, for the number that stands in for a plain text.
 */
public Object call(Object argument) {
    byte[] line = (byte[]) argument;
    if (isBlank(line)) return null;
    Object[] row = new Object[ROW_SIZE];
    row[0] = Boolean.valueOf(takeFields(line, row) && isUtf8(line));
    return new GenericRow(row);
}

static boolean takeFields(byte[] line, Object[] row) {
    for (int start = 0, field = 0; field < PLACES.length; field++) {
        boolean quoted = holds(line, start, QUOTE);
        int end = quoted ? endOfQuoted(line, start) : endOfBare(line, start), place = PLACES[field];
        if (end < 0) return false;
        int margin = quoted ? QUOTE.length : 0;
        if (place > 0) takeField(line, start + margin, end - margin, quoted, KINDS[field], row, place);
        if (end == line.length) return field == PLACES.length - 1;
        if (!holds(line, end, SEPARATOR)) return false;
        start = end + SEPARATOR.length;
    }
    return false;
}

static void takeField(byte[] line, int start, int end, boolean quoted, char kind, Object[] row, int place) {
    boolean isNull = isNull(line, start, end);
    Object number = isNull ? null : plainNumber(kind, line, start, end);
    if (number != null) {
        row[place + 1] = number;
    } else if (quoted || !isNull) {
        UTF8String text = UTF8String.fromBytes(line, start, end - start);
        row[place] = quoted ? text.replace(UTF8String.fromBytes(DOUBLED_QUOTE), UTF8String.fromBytes(QUOTE)) : text;
    }
}

/** Never true of an empty mark. */
static boolean holds(byte[] line, int at, byte[] mark) {
    if (at + mark.length > line.length) return false;
    for (int next = 0; next < mark.length; next++) if (line[at + next] != mark[next]) return false;
    return mark.length > 0;
}

/** Stops at a quote too, which no separator then follows. */
static int endOfBare(byte[] line, int at) {
    for (; at < line.length; at++) {
        boolean likely = line[at] == FIRST_OF_SEPARATOR || line[at] == FIRST_OF_QUOTE;
        if (likely && (holds(line, at, SEPARATOR) || holds(line, at, QUOTE))) break;
    }
    return at;
}

static int endOfQuoted(byte[] line, int start) {
    for (int at = start + QUOTE.length; at < line.length; at++) {
        if (line[at] != FIRST_OF_QUOTE || !holds(line, at, QUOTE)) continue;
        if (!holds(line, at, DOUBLED_QUOTE)) return at + QUOTE.length;
        at += DOUBLED_QUOTE.length - 1;
    }
    return -1;
}

static boolean isBlank(byte[] line) {
    int at = 0;
    while (holds(line, at, SEPARATOR)) at += SEPARATOR.length;
    if (at == 0 && PLACES.length > 1)
        while (at < line.length && (line[at] == ' ' || line[at] == '\t') && !holds(line, at, SEPARATOR)) at++;
    return at == line.length;
}

static boolean isNull(byte[] line, int start, int end) {
    for (int word = 0; word < NULLS.length; word++)
        if (NULLS[word].length == end - start && holds(line, start, NULLS[word])) return true;
    return start == end;
}

/** An int, or the days or microseconds since 1970, if the field is in the commonest form of its kind. Else null. */
static Object plainNumber(char kind, byte[] line, int start, int end) {
    if (kind == 'i') {
        int first = line[start] == '-' ? start + 1 : start;
        long size = first < end && end - first <= 18 ? digits(line, first, end) : -1;
        return size < 0 ? null : Long.valueOf(first == start ? size : -size);
    }
    if (kind == 'd' && end - start == 10) return plainDay(line, start);
    return kind == 't' && end - start >= 19 ? plainMoment(line, start, line[end - 1] == 'Z' ? end - 1 : end) : null;
}

/** Gives -1 unless all are digits. */
static long digits(byte[] line, int at, int end) {
    long number = 0;
    for (; at < end; at++) {
        int digit = line[at] - '0';
        if (digit < 0 || digit > 9) return -1;
        number = number * 10 + digit;
    }
    return number;
}

static Long plainDay(byte[] line, int at) {
    int year = (int) digits(line, at, at + 4), month = (int) digits(line, at + 5, at + 7);
    int day = (int) digits(line, at + 8, at + 10), past = year - 1;
    if (line[at + 4] != '-' || line[at + 7] != '-' || year < 1 || month < 1 || month > 12) return null;
    int leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 1 : 0;
    if (day < 1 || day > DAYS_BEFORE[month] - DAYS_BEFORE[month - 1] + (month == 2 ? leap : 0)) return null;
    int inYear = DAYS_BEFORE[month - 1] + (month > 2 ? leap : 0) + day - 1;
    return Long.valueOf(past * 365L + past / 4 - past / 100 + past / 400 + inYear - 719162);
}

static Long plainMoment(byte[] line, int at, int end) {
    int places = end - at - 20;
    if (places != -1 && (places < 1 || places > 6 || line[at + 19] != '.')) return null;
    if ((line[at + 10] != ' ' && line[at + 10] != 'T') || line[at + 13] != ':' || line[at + 16] != ':') return null;
    Long day = plainDay(line, at);
    long hour = digits(line, at + 11, at + 13), minute = digits(line, at + 14, at + 16);
    long second = digits(line, at + 17, at + 19), micros = digits(line, at + 20, end);
    if (day == null || (hour | minute | second | micros) < 0 || hour > 23 || minute > 59 || second > 59) return null;
    for (; places < 6; places++) micros *= 10;
    return Long.valueOf((((day.longValue() * 24 + hour) * 60 + minute) * 60 + second) * 1000000 + micros);
}
