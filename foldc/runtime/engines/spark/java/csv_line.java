// The body of a class that takes one line of a CSV file apart.
// Spark's own compiler, Janino, builds it, and knows neither generics nor lambdas.

static final int[] DAYS_BEFORE = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};

byte[] separator, quote, doubledQuote;
byte[][] nulls;
char[] kinds;
int rowSize = 1;

/** Each field has a kind: `-` to skip it, `s` for its text, or `i`, `d` or `t` for a number if it is plain. */
public void configure(byte[] separator, byte[] quote, java.util.List nulls, String kinds) {
    this.separator = separator;
    this.quote = quote;
    this.doubledQuote = UTF8String.fromBytes(quote).repeat(2).getBytes();
    this.nulls = (byte[][]) nulls.toArray(new byte[0][]);
    this.kinds = kinds.toCharArray();
    for (int field = 0; field < this.kinds.length; field++) rowSize += placesFor(this.kinds[field]);
}

static int placesFor(char kind) {
    return kind == '-' ? 0 : kind == 's' ? 1 : 2;
}

/**
 * Gives null for a blank row. Any other row has whether the line is one proper record, and then for each field its
 * text and, if its kind has one, the number that stands in for a plain text.
 */
public Object call(Object argument) {
    byte[] line = (byte[]) argument;
    if (isBlank(line)) return null;
    Object[] row = new Object[rowSize];
    row[0] = Boolean.valueOf(takeFields(line, row) && isUtf8(line));
    return new GenericRow(row);
}

boolean takeFields(byte[] line, Object[] row) {
    for (int start = 0, field = 0, place = 1; field < kinds.length; place += placesFor(kinds[field++])) {
        boolean quoted = holds(line, start, quote);
        int end = quoted ? endOfQuoted(line, start) : endOfBare(line, start), margin = quoted ? quote.length : 0;
        if (end < 0) return false;
        if (kinds[field] != '-') takeField(line, start + margin, end - margin, quoted, kinds[field], row, place);
        if (end == line.length) return field == kinds.length - 1;
        if (!holds(line, end, separator)) return false;
        start = end + separator.length;
    }
    return false;
}

void takeField(byte[] line, int start, int end, boolean quoted, char kind, Object[] row, int place) {
    boolean isNull = isNull(line, start, end);
    Object number = isNull ? null : plainNumber(kind, line, start, end);
    if (number != null) {
        row[place + 1] = number;
    } else if (quoted || !isNull) {
        UTF8String text = UTF8String.fromBytes(line, start, end - start);
        row[place] = quoted ? text.replace(UTF8String.fromBytes(doubledQuote), UTF8String.fromBytes(quote)) : text;
    }
}

/** Never true of an empty mark. */
static boolean holds(byte[] line, int at, byte[] mark) {
    if (mark.length == 0 || at + mark.length > line.length || line[at] != mark[0]) return false;
    for (int next = 1; next < mark.length; next++) if (line[at + next] != mark[next]) return false;
    return true;
}

/** Stops at a quote too, which no separator then follows. */
int endOfBare(byte[] line, int at) {
    byte firstOfSeparator = separator[0], firstOfQuote = quote.length > 0 ? quote[0] : separator[0];
    for (; at < line.length; at++) {
        boolean likely = line[at] == firstOfSeparator || line[at] == firstOfQuote;
        if (likely && (holds(line, at, separator) || holds(line, at, quote))) break;
    }
    return at;
}

int endOfQuoted(byte[] line, int start) {
    for (int at = start + quote.length; at < line.length; at++) {
        if (!holds(line, at, quote)) continue;
        if (!holds(line, at, doubledQuote)) return at + quote.length;
        at += doubledQuote.length - 1;
    }
    return -1;
}

boolean isBlank(byte[] line) {
    int at = 0;
    while (holds(line, at, separator)) at += separator.length;
    if (at == 0 && kinds.length > 1)
        while (at < line.length && (line[at] == ' ' || line[at] == '\t') && !holds(line, at, separator)) at++;
    return at == line.length;
}

boolean isNull(byte[] line, int start, int end) {
    for (int word = 0; word < nulls.length; word++)
        if (nulls[word].length == end - start && holds(line, start, nulls[word])) return true;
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
