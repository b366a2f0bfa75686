import java.nio.charset.StandardCharsets;

final class Bytes {
    static byte[] of(Setting text) {
        return text.asText().getBytes(StandardCharsets.UTF_8);
    }

    static byte[][] ofEach(Setting texts) {
        byte[][] each = new byte[texts.size()][];
        for (int place = 0; place < each.length; place++) each[place] = of(texts.get(place));
        return each;
    }

    /** Never true of an empty mark. A line end must follow somewhere, which no mark holds. */
    static boolean holds(byte[] bytes, int at, byte[] mark) {
        if (mark.length == 0 || bytes[at] != mark[0]) return false;
        for (int next = 1; next < mark.length; next++)
            if (bytes[at + next] != mark[next]) return false;
        return true;
    }

    static boolean equal(byte[] bytes, int start, int end, byte[] word) {
        if (end - start != word.length) return false;
        for (int at = 0; at < word.length; at++)
            if (bytes[start + at] != word[at]) return false;
        return true;
    }

    static boolean isLineEnd(byte letter) {
        return letter == '\n' || letter == '\r';
    }

    static int lineEnd(byte[] bytes, int at) {
        while (bytes[at] > '\r' || !isLineEnd(bytes[at])) at++;
        return at;
    }

    static int afterLineEnd(byte[] bytes, int at) {
        return bytes[at] == '\r' && bytes[at + 1] == '\n' ? at + 2 : at + 1;
    }

    static boolean isDigit(byte letter) {
        return letter >= '0' && letter <= '9';
    }

    static int afterDigits(byte[] bytes, int at, int end) {
        while (at < end && isDigit(bytes[at])) at++;
        return at;
    }

    /** Gives -1 unless all are digits. There may be 18. */
    static long digits(byte[] bytes, int at, int end) {
        long number = 0;
        for (; at < end; at++) {
            int digit = bytes[at] - '0';
            if (digit < 0 || digit > 9) return -1;
            number = number * 10 + digit;
        }
        return number;
    }

    static String ascii(byte[] bytes, int start, int end) {
        return new String(bytes, start, end - start, StandardCharsets.ISO_8859_1);
    }
}
