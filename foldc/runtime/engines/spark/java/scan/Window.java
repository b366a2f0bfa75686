import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import org.apache.spark.unsafe.Platform;

/** The next whole lines of a stream. Each has its line end, so a loop over a line needs no other bound. */
final class Window {
    byte[] bytes = new byte[1 << 18];
    /** Where the next record starts, and where the whole lines end. */
    int at, limit;
    /** Where the stream's own bytes end. A line end that its last line lacked lies beyond. */
    int filled;
    boolean hasEnded;
    private final InputStream stream;
    private long offset;
    private int validUntil;

    Window(InputStream stream, long offset) {
        this.stream = stream;
        this.offset = offset;
    }

    long position() {
        return offset + Math.min(at, filled);
    }

    boolean hasLine() throws IOException {
        return at < limit || extend();
    }

    void skipLine() {
        at = Bytes.afterLineEnd(bytes, Bytes.lineEnd(bytes, at));
    }

    /** Takes in at least one more line, if there is any. This moves the bytes from `at` on. */
    boolean extend() throws IOException {
        if (hasEnded) return false;
        System.arraycopy(bytes, at, bytes, 0, filled - at);
        offset += at;
        filled -= at;
        limit -= at;
        validUntil -= Math.min(at, validUntil);
        at = 0;
        int before = limit;
        while (limit == before && !hasEnded) fill();
        return limit > before;
    }

    private void fill() throws IOException {
        if (filled > bytes.length / 2) bytes = Arrays.copyOf(bytes, 2 * bytes.length);
        while (filled < bytes.length - 2 && !hasEnded) {
            int count = stream.read(bytes, filled, bytes.length - 2 - filled);
            hasEnded = count < 0;
            filled += Math.max(count, 0);
        }
        if (hasEnded) {
            boolean lacksEnd = filled > limit && !Bytes.isLineEnd(bytes[filled - 1]);
            bytes[filled] = lacksEnd ? (byte) '\n' : (byte) 0;
            limit = lacksEnd ? filled + 1 : filled;
            return;
        }
        // An LF may yet follow a last CR.
        int end = bytes[filled - 1] == '\r' ? filled - 1 : filled;
        while (end > limit && !Bytes.isLineEnd(bytes[end - 1])) end--;
        limit = end;
    }

    /** Whether the bytes from `at` to `end` are UTF-8. All that is in view gets checked at once. */
    boolean isUtf8(int end) {
        if (end <= validUntil) return true;
        int next = Math.max(at, validUntil), size = 1;
        while (next < limit && size > 0) {
            while (next + 8 < limit
                && (Platform.getLong(bytes, (long) (Platform.BYTE_ARRAY_OFFSET + next)) & 0x8080808080808080L) == 0)
                next += 8;
            size = bytes[next] >= 0 ? 1 : letterSize(next);
            next += size;
        }
        validUntil = next;
        return end <= validUntil;
    }

    /** Gives 0 for bytes that are no character, or not its shortest form. */
    private int letterSize(int start) {
        int first = bytes[start] & 255, second = bytes[start + 1] & 255;
        int size = first < 0xc2 || first > 0xf4 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
        for (int next = 1; next < size; next++)
            if ((bytes[start + next] & 0xc0) != 0x80) return 0;
        boolean isTooLong = (first == 0xe0 && second < 0xa0) || (first == 0xf0 && second < 0x90);
        boolean isOutOfRange = (first == 0xed && second > 0x9f) || (first == 0xf4 && second > 0x8f);
        return isTooLong || isOutOfRange ? 0 : size;
    }
}
