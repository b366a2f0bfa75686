// Splits a block of whole lines into fields, and refuses it unless it is UTF-8 and each line is one proper record.

// How many bytes past a block's end may be read.
#define PADDING 64

typedef signed char Lanes __attribute__((vector_size(16)));
typedef struct { uint32_t start, length : 31, quoted : 1; } Field;
// LF stands for no separator, or no quote. Without a separator, each line is a row, even a blank one.
typedef struct { Byte separator, quote; long width; } Dialect;

// The top bit of each lane.
INLINE uint64_t lane_bits(Lanes lanes) {
#ifdef __SSE2__
    typedef char Chars __attribute__((vector_size(16)));
    return __builtin_ia32_pmovmskb128((Chars)lanes);
#else
    uint64_t halves[2], tops = 0x8080808080808080, gather = 0x0002040810204081;
    memcpy(halves, &lanes, 16);
    return (halves[0] & tops) * gather >> 56 | (halves[1] & tops) * gather >> 56 << 8;
#endif
}

static bool is_utf8(const Byte *at, const Byte *end) {
    while (at < end) {
        Lanes lanes;
        memcpy(&lanes, at, 16);
        int ascii = __builtin_ctz(lane_bits(lanes) | 1 << 16);
        // The block ends with LF, so no character runs past it.
        for (at += ascii; at < end && *at >= 0x80;) {
            Byte first = *at++;
            Byte lowest = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
            Byte highest = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
            if (first < 0xC2 || first > 0xF4 || *at < lowest || *at++ > highest) return false;
            for (int more = (first >= 0xE0) + (first >= 0xF0); more; more--)
                if ((*at++ & 0xC0) != 0x80) return false;
        }
    }
    return true;
}

// Lists where the separators, quotes and line breaks are. Gives their number, or -1 if the block is not UTF-8.
static long find_marks(const Byte *bytes, long size, Dialect dialect, uint32_t *marks) {
    signed char separator = dialect.separator, quote = dialect.quote;
    uint32_t *next = marks;
    Lanes seen = {0};
    for (long start = 0; start < size; start += 64) {
        uint64_t found = 0;
#pragma GCC unroll 4
        for (int part = 0; part < 64; part += 16) {
            Lanes lanes;
            memcpy(&lanes, bytes + start + part, 16);
            seen |= lanes;
            Lanes is_mark = (Lanes)((lanes == separator) | (lanes == quote) | (lanes == '\n') | (lanes == '\r'));
            found |= lane_bits(is_mark) << part;
        }
        // In fixed runs, since a loop over just the marks is mispredicted each time that it ends.
        do {
#pragma GCC unroll 8
            for (int step = 0; step < 8; step++, found &= found - 1) {
                *next = start + __builtin_ctzll(found | 1ull << 63);
                next += found != 0;
            }
        } while (found);
    }
    return !lane_bits(seen) || is_utf8(bytes, bytes + size) ? next - marks : -1;
}

// Takes a field from its opening quote to the mark after its closing one, and undoubles its quotes in place.
static const uint32_t *take_quoted(Byte *bytes, const uint32_t *mark, Dialect dialect, Field *field) {
    uint32_t start = *mark + 1, unmoved = start, length = 0;
    for (mark++;; mark++) {
        if (bytes[*mark] == dialect.separator) continue;
        if (bytes[*mark] != dialect.quote || mark[1] != mark[0] + 1) return NULL;
        if (unmoved != start) memmove(bytes + start + length, bytes + unmoved, *mark - unmoved);
        length += *mark - unmoved;
        unmoved = *++mark;
        if (bytes[*mark] != dialect.quote) break;
    }
    *field = (Field){start, length, true};
    return mark;
}

// Fills in the fields, row after row, and gives the number of rows or else -1. The last byte is LF.
static long find_fields(Byte *bytes, const uint32_t *mark, long marks, Dialect dialect, Field *fields) {
    const uint32_t *end = mark + marks;
    int separator = dialect.separator == '\n' ? -1 : dialect.separator;
    int quote = dialect.quote == '\n' ? -1 : dialect.quote;
    long rows = 0;
    for (uint32_t start = 0; mark < end;) {
        uint32_t row_start = start;
        long count = 0;
        for (bool more = true; more; count++) {
            if (bytes[*mark] != quote) fields[count] = (Field){start, *mark - start, false};
            else if (*mark != start || !(mark = take_quoted(bytes, mark, dialect, &fields[count]))) return -1;
            more = bytes[*mark] == separator;
            start = *mark++ + 1;
        }
        bool is_blank = separator >= 0 && start - row_start == count;
        if (bytes[start - 1] == '\r' && bytes[start] == '\n') start++, mark++;
        if (is_blank) continue;
        if (count != dialect.width) return -1;
        fields += count;
        rows++;
    }
    return rows;
}
