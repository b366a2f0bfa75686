import java.math.BigDecimal;
import java.math.BigInteger;
import org.apache.spark.sql.types.Decimal;

/** Reads the usual spellings of each scalar type but text. Any other is in doubt, whether it is good or bad. */
final class Values {
    static final Object DOUBT = new Object();
    static final long[] TENS = new long[19];

    static {
        TENS[0] = 1L;
        for (int power = 1; power < TENS.length; power++) TENS[power] = 10 * TENS[power - 1];
    }

    private final byte[][] nulls, trueWords, falseWords;
    private final int decimalMark;
    /** 0 if there is none. */
    private final int thousands;
    private final Times dates, timestamps;
    /** The number last taken apart: its sign, and where its digits are before and after the decimal mark. */
    private boolean isNegative;
    private int wholeStart, wholeEnd, fractionStart, fractionEnd;

    Values(Setting spelling) {
        nulls = Bytes.ofEach(spelling.get("nulls"));
        trueWords = Bytes.ofEach(spelling.get("true_words"));
        falseWords = Bytes.ofEach(spelling.get("false_words"));
        decimalMark = spelling.get("decimal_mark").asInt();
        thousands = spelling.get("thousands").asInt();
        dates = new Times(spelling.get("dates"), true);
        timestamps = new Times(spelling.get("timestamps"), false);
    }

    boolean isNull(byte[] bytes, int start, int end) {
        for (int word = 0; word < nulls.length; word++)
            if (Bytes.equal(bytes, start, end, nulls[word])) return true;
        return start == end;
    }

    /** A JSON number has a point, whatever the decimal mark of the input. */
    Object read(Column column, byte[] bytes, int start, int end, boolean isJsonNumber) {
        if (isNull(bytes, start, end)) return null;
        if (bytes[start] == ' ' || bytes[end - 1] == ' ') {
            while (start < end && bytes[start] == ' ') start++;
            while (start < end && bytes[end - 1] == ' ') end--;
            if (isNull(bytes, start, end)) return null;
        }
        switch (column.kind) {
            case Column.BOOL:
                return isAny(trueWords, bytes, start, end) ? Boolean.TRUE
                    : isAny(falseWords, bytes, start, end) ? Boolean.FALSE
                                                           : DOUBT;
            case Column.DATE: return dates.read(bytes, start, end);
            case Column.TIMESTAMP: return timestamps.read(bytes, start, end);
            default: return number(column, bytes, start, end, isJsonNumber ? (int) '.' : decimalMark);
        }
    }

    private static boolean isAny(byte[][] words, byte[] bytes, int start, int end) {
        for (int word = 0; word < words.length; word++) {
            int at = 0, size = words[word].length;
            while (size == end - start && at < size && lower(bytes[start + at]) == words[word][at]) at++;
            if (at == size) return true;
        }
        return false;
    }

    private static int lower(int letter) {
        return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter;
    }

    private Object number(Column column, byte[] bytes, int start, int end, int mark) {
        isNegative = bytes[start] == '-';
        wholeStart = isNegative || bytes[start] == '+' ? start + 1 : start;
        wholeEnd = fractionStart = fractionEnd = Bytes.afterDigits(bytes, wholeStart, end);
        if (wholeEnd == wholeStart)
            return column.kind == Column.FLOAT ? notFinite(Bytes.ascii(bytes, start, end)) : DOUBT;
        if (wholeEnd < end && bytes[wholeEnd] == mark) {
            fractionStart = wholeEnd + 1;
            fractionEnd = Bytes.afterDigits(bytes, fractionStart, end);
            if (fractionEnd == fractionStart) return DOUBT;
        } else if (wholeEnd < end && thousands != 0 && bytes[wholeEnd] == thousands) {
            return grouped(column, bytes, start, end, mark);
        }
        if (column.kind == Column.FLOAT) return asFloat(bytes, start, end, mark);
        return fractionEnd < end ? DOUBT : column.kind == Column.INT ? asInt(bytes) : asDecimal(column, bytes);
    }

    private Object grouped(Column column, byte[] bytes, int start, int end, int mark) {
        if (wholeEnd - wholeStart > 3 || bytes[wholeStart] == '0') return DOUBT;
        byte[] plain = new byte[end - start];
        int size = wholeEnd - start, at = wholeEnd;
        System.arraycopy(bytes, start, plain, 0, size);
        for (; at < end && bytes[at] == thousands; at += 4, size += 3) {
            if (Bytes.afterDigits(bytes, at + 1, end) != at + 4) return DOUBT;
            System.arraycopy(bytes, at + 1, plain, size, 3);
        }
        if (at < end && (bytes[at] != mark || Bytes.afterDigits(bytes, at + 1, end) != end)) return DOUBT;
        System.arraycopy(bytes, at, plain, size, end - at);
        return number(column, plain, 0, size + end - at, mark);
    }

    private Object asInt(byte[] bytes) {
        // Three zeros may be a thousand.
        if (fractionEnd - fractionStart > 2 || Bytes.digits(bytes, fractionStart, fractionEnd) != 0) return DOUBT;
        if (wholeEnd - wholeStart < TENS.length) {
            long size = Bytes.digits(bytes, wholeStart, wholeEnd);
            return Long.valueOf(isNegative ? -size : size);
        }
        if (wholeEnd - wholeStart > TENS.length) return DOUBT;
        BigInteger number = new BigInteger((isNegative ? "-" : "") + Bytes.ascii(bytes, wholeStart, wholeEnd));
        return number.bitLength() < 64 ? Long.valueOf(number.longValue()) : DOUBT;
    }

    private Object asDecimal(Column column, byte[] bytes) {
        while (wholeStart < wholeEnd && bytes[wholeStart] == '0') wholeStart++;
        while (fractionEnd > fractionStart && bytes[fractionEnd - 1] == '0') fractionEnd--;
        int places = fractionEnd - fractionStart;
        if (places > column.scale || wholeEnd - wholeStart > column.precision - column.scale) return DOUBT;
        if (wholeEnd - wholeStart + column.scale < TENS.length) {
            long size = allDigits(bytes) * TENS[column.scale - places];
            return Decimal.apply(isNegative ? -size : size, column.precision, column.scale);
        }
        String digits = "0" + Bytes.ascii(bytes, wholeStart, wholeEnd) + Bytes.ascii(bytes, fractionStart, fractionEnd);
        BigDecimal size = new BigDecimal(new BigInteger(digits), places);
        return Decimal.apply(isNegative ? size.negate() : size, column.precision, column.scale);
    }

    private long allDigits(byte[] bytes) {
        long fraction = Bytes.digits(bytes, fractionStart, fractionEnd);
        return Bytes.digits(bytes, wholeStart, wholeEnd) * TENS[fractionEnd - fractionStart] + fraction;
    }

    private Object asFloat(byte[] bytes, int start, int end, int mark) {
        int places = fractionEnd - fractionStart;
        if (fractionEnd == end && wholeEnd - wholeStart + places <= 15) {
            // Both are exact, so the quotient is rounded only once.
            double size = (double) allDigits(bytes) / (double) TENS[places];
            return Double.valueOf(isNegative ? -size : size);
        }
        if (fractionEnd < end) {
            int first = fractionEnd + 1;
            if (first < end && (bytes[first] == '-' || bytes[first] == '+')) first++;
            if (lower(bytes[fractionEnd]) != 'e' || first == end || Bytes.afterDigits(bytes, first, end) < end)
                return DOUBT;
        }
        double value = Double.parseDouble(Bytes.ascii(bytes, start, end).replace((char) mark, '.'));
        return Double.isInfinite(value) ? DOUBT : Double.valueOf(value);
    }

    private static Object notFinite(String word) {
        if (word.equals("nan") || word.equals("NaN")) return Double.valueOf(Double.NaN);
        if (word.equals("inf")) return Double.valueOf(Double.POSITIVE_INFINITY);
        return word.equals("-inf") ? Double.valueOf(Double.NEGATIVE_INFINITY) : DOUBT;
    }
}
