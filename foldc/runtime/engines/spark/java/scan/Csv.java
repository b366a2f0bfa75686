import java.io.IOException;
import org.apache.spark.unsafe.types.UTF8String;

/** As in the exact reader, a line whose quotes lead to no proper record stands alone. */
final class Csv extends Format {
    private static final int PROPER = 0, BROKEN = 1, CUT_SHORT = 2;
    private static final int QUOTED = 1, ESCAPED = 2;

    private final byte[] separator, quote, escape;
    private final boolean isSpaced, isTrailing;
    private final int width, longestRecord;
    private final int[] positions;
    private final Values values;
    /** The bytes that may end a run of plain text, outside quotes and inside. */
    private final boolean[] stopsBare = new boolean[256], stopsQuoted = new boolean[256];
    /** Each field without its quotes. Those past the width share the last place. */
    private final int[] starts, ends, marks;
    private int count;

    Csv(Setting layout, Column[] columns, Values values) {
        super(layout, columns, values);
        this.values = values;
        separator = Bytes.of(layout.get("separator"));
        quote = Bytes.of(layout.get("quote"));
        escape = Bytes.of(layout.get("escape"));
        isSpaced = layout.get("spaced").asBoolean();
        isTrailing = layout.get("trailing").asBoolean();
        width = layout.get("width").asInt();
        longestRecord = layout.get("longest_record").asInt();
        positions = new int[columns.length];
        java.util.Arrays.fill(positions, -1);
        Setting declared = layout.get("positions");
        for (int column = 0; column < declared.size(); column++) positions[column] = declared.get(column).asInt();
        starts = new int[width + 1];
        ends = new int[width + 1];
        marks = new int[width + 1];
        byte[][] everywhere = {quote, escape, {'\n'}, {'\r'}};
        for (byte[] mark : everywhere)
            if (mark.length > 0) stopsBare[mark[0] & 255] = stopsQuoted[mark[0] & 255] = true;
        stopsBare[separator[0] & 255] = true;
    }

    boolean hasEmptyRecords() {
        return false;
    }

    boolean spansLines() {
        return quote.length + escape.length > 0;
    }

    boolean find(Window window) throws IOException {
        int shape = split(window.bytes, window.at, window.limit);
        while (shape == CUT_SHORT && window.limit - window.at <= longestRecord && window.extend()) {
            shape = split(window.bytes, window.at, window.limit);
        }
        if (shape != PROPER) findLine(window);
        return shape == PROPER && count == width
            && (!isTrailing || (starts[width - 1] == ends[width - 1] && marks[width - 1] == 0));
    }

    private int split(byte[] bytes, int at, int limit) {
        count = 0;
        lines = 1;
        while (true) {
            boolean isQuoted = Bytes.holds(bytes, at, quote);
            boolean[] stops = isQuoted ? stopsQuoted : stopsBare;
            int field = Math.min(count++, width), mark = isQuoted ? QUOTED : 0;
            if (isQuoted) at += quote.length;
            starts[field] = at;
            while (true) {
                while (!stops[bytes[at] & 255]) at++;
                if (!isQuoted && (Bytes.holds(bytes, at, separator) || Bytes.isLineEnd(bytes[at]))) break;
                if (Bytes.holds(bytes, at, quote)) {
                    if (!isQuoted) return BROKEN;
                    if (!Bytes.holds(bytes, at + quote.length, quote)) break;
                    mark |= ESCAPED;
                    at += 2 * quote.length - 1;
                } else if (Bytes.holds(bytes, at, escape)) {
                    mark |= ESCAPED;
                    at += escape.length;
                }
                if (Bytes.isLineEnd(bytes[at])) {
                    at = Bytes.afterLineEnd(bytes, at);
                    lines++;
                    if (at == limit) return CUT_SHORT;
                } else {
                    at++;
                }
            }
            ends[field] = at;
            marks[field] = mark;
            if (isQuoted) at += quote.length;
            if (!Bytes.holds(bytes, at, separator)) break;
            at += separator.length;
            if (isSpaced && bytes[at] == ' ') at++;
        }
        end = at;
        next = Bytes.afterLineEnd(bytes, at);
        return Bytes.isLineEnd(bytes[at]) ? PROPER : BROKEN;
    }

    boolean read(byte[] bytes, int start, Object[] row) {
        if (starts[0] == ends[0] && marks[0] == 0 && hasOnlyEmptyFields()) return false;
        for (int column = 0; column < positions.length; column++) {
            row[column] = positions[column] < 0 ? Json.MISSING : value(columns[column], bytes, positions[column]);
            if (row[column] == Values.DOUBT) return false;
        }
        return true;
    }

    private boolean hasOnlyEmptyFields() {
        for (int field = 0; field < width; field++)
            if (starts[field] < ends[field] || marks[field] != 0) return false;
        return true;
    }

    boolean mayBeBlank(byte[] bytes, int start) {
        while (start < end && (bytes[start] == ' ' || bytes[start] == '\t' || Bytes.holds(bytes, start, separator))) {
            start += Bytes.holds(bytes, start, separator) ? separator.length : 1;
        }
        return start == end;
    }

    private Object value(Column column, byte[] bytes, int field) {
        int start = starts[field], end = ends[field], mark = marks[field];
        if (column.kind == Column.TEXT && !column.isWanted) return null;
        // With an escape, a spelling of null is matched against the field as it is written.
        int margin = (mark & QUOTED) != 0 ? quote.length : 0;
        if ((margin == 0 || escape.length > 0) && values.isNull(bytes, start - margin, end + margin)) return null;
        if (column.kind == Column.TEXT) {
            if ((mark & ESCAPED) == 0) return UTF8String.fromBytes(bytes, start, end - start);
            byte[] text = new byte[end - start];
            return UTF8String.fromBytes(text, 0, unescape(bytes, start, end, text));
        }
        if (column.kind < Column.LIST)
            return (mark & ESCAPED) == 0 ? values.read(column, bytes, start, end, false) : Values.DOUBT;
        byte[] text = new byte[end - start + 1];
        int size = unescape(bytes, start, end, text);
        text[size] = '\n';
        if (values.isNull(text, 0, size)) return null;
        return text[0] <= ' ' || text[size - 1] <= ' ' ? Values.DOUBT : json.readValue(text, size, column);
    }

    private int unescape(byte[] bytes, int start, int end, byte[] text) {
        int size = 0;
        while (start < end) {
            if (stopsQuoted[bytes[start] & 255]) {
                start += Bytes.holds(bytes, start, quote) ? quote.length
                    : Bytes.holds(bytes, start, escape)   ? escape.length
                                                          : 0;
            }
            text[size++] = bytes[start++];
        }
        return size;
    }
}
