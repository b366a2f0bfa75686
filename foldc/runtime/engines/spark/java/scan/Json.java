import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.unsafe.types.UTF8String;

/** Reads JSON that a line end follows, and checks all of it. What is not plainly right is in doubt. */
final class Json {
    /** Stands in a row for a column whose key the object lacks. */
    static final Object MISSING = new Object();
    private static final int DEEPEST = 100;
    private static final String ESCAPES = "\"\\/bfnrt", ESCAPED = "\"\\/\b\f\n\r\t";
    private static final byte[] NULL = {'n', 'u', 'l', 'l'}, TRUE = {'t', 'r', 'u', 'e'},
                                FALSE = {'f', 'a', 'l', 's', 'e'};

    private final Values values;
    private byte[] bytes;
    private int at;
    /** Of the string last passed. */
    private boolean hasEscapes, hasCodes;
    /** The start and end of each undeclared key in the objects that are open. */
    private int[] otherKeys = new int[64];
    private int otherCount;

    Json(Values values) {
        this.values = values;
    }

    /** Fills the row from an object that ends at `end`. False if that is in doubt. */
    boolean readObject(byte[] line, int start, int end, Column[] columns, Object[] row) {
        begin(line, start);
        return members(columns, row) && skipSpace() < ' ' && at == end;
    }

    Object readValue(byte[] line, int end, Column column) {
        begin(line, 0);
        Object value = value(column);
        return value != Values.DOUBT && skipSpace() < ' ' && at == end ? value : Values.DOUBT;
    }

    private void begin(byte[] line, int start) {
        bytes = line;
        at = start;
        otherCount = 0;
    }

    private byte skipSpace() {
        while (bytes[at] == ' ' || bytes[at] == '\t') at++;
        return bytes[at];
    }

    private boolean take(char mark) {
        if (skipSpace() != mark) return false;
        at++;
        return true;
    }

    private boolean take(byte[] word) {
        if (!Bytes.holds(bytes, at, word)) return false;
        at += word.length;
        return true;
    }

    private boolean members(Column[] fields, Object[] row) {
        if (!take('{')) return false;
        Arrays.fill(row, MISSING);
        if (take('}')) return true;
        int firstOther = otherCount, found = 0, likely = 0;
        do {
            if (skipSpace() != '"') return false;
            int start = at + 1;
            if (!skipString()) return false;
            int end = at - 1,
                field = hasEscapes ? escapedField(fields, start, end) : field(fields, likely, bytes, start, end);
            if (field < -1 || !take(':')) return false;
            if (field < 0) {
                if (otherCount == otherKeys.length) otherKeys = Arrays.copyOf(otherKeys, 2 * otherCount);
                otherKeys[otherCount++] = start;
                otherKeys[otherCount++] = end;
                if (!skipValue(0)) return false;
            } else {
                if (row[field] != MISSING) return false;
                row[field] = value(fields[field]);
                if (row[field] == Values.DOUBT) return false;
                found++;
                likely = field + 1;
            }
        } while (take(','));
        boolean isClear = found == fields.length || !hasKeyInOtherCase(fields, row, firstOther);
        otherCount = firstOther;
        return isClear && take('}');
    }

    /** The field with this key, or -1. Keys mostly come in one order. */
    private static int field(Column[] fields, int likely, byte[] text, int start, int end) {
        for (int field = likely; field < fields.length; field++)
            if (Bytes.equal(text, start, end, fields[field].key)) return field;
        for (int field = 0; field < likely; field++)
            if (Bytes.equal(text, start, end, fields[field].key)) return field;
        return -1;
    }

    /** As `field`, or -2 if the key is in doubt. */
    private int escapedField(Column[] fields, int start, int end) {
        byte[] key = unescaped(start, end);
        return key == null ? -2 : field(fields, 0, key, 0, key.length);
    }

    private boolean hasKeyInOtherCase(Column[] fields, Object[] row, int first) {
        for (int other = first; other < otherCount; other += 2) {
            int start = otherKeys[other], end = otherKeys[other + 1], plain = start;
            while (plain < end && bytes[plain] > 0 && bytes[plain] != '\\') plain++;
            for (int field = 0; field < fields.length; field++) {
                if (row[field] != MISSING || (plain == end && end - start != fields[field].caseless.length())) continue;
                byte[] key = unescaped(start, end);
                if (Column.caseless(key, 0, key.length).equals(fields[field].caseless)) return true;
            }
        }
        return false;
    }

    private Object value(Column column) {
        byte first = skipSpace();
        int start = at;
        if (take(NULL)) return null;
        if (column.kind == Column.RECORD) return record(column);
        if (column.kind == Column.LIST) return list(column.parts[0]);
        if ((column.kind != Column.JSON && (first == '{' || first == '[')) || !skipValue(0)) return Values.DOUBT;
        if (first != '"' || column.kind == Column.JSON) return scalar(column, bytes, start, at, first <= '9');
        if (!hasEscapes) return scalar(column, bytes, start + 1, at - 1, false);
        if (!hasCodes && !column.isWanted && column.kind == Column.TEXT) return null;
        byte[] text = unescaped(start + 1, at - 1);
        return text == null ? Values.DOUBT : scalar(column, text, 0, text.length, false);
    }

    private Object scalar(Column column, byte[] text, int start, int end, boolean isNumber) {
        if (column.kind != Column.TEXT && column.kind != Column.JSON)
            return values.read(column, text, start, end, isNumber);
        return column.isWanted ? UTF8String.fromBytes(text, start, end - start) : null;
    }

    private Object record(Column column) {
        Object[] fields = new Object[column.parts.length];
        if (!members(column.parts, fields)) return Values.DOUBT;
        for (int field = 0; field < fields.length; field++)
            if (fields[field] == MISSING) fields[field] = null;
        return new GenericInternalRow(fields);
    }

    private Object list(Column item) {
        if (!take('[')) return Values.DOUBT;
        ArrayList items = new ArrayList();
        if (!take(']')) {
            do {
                Object value = value(item);
                if (value == Values.DOUBT) return value;
                items.add(value);
            } while (take(','));
            if (!take(']')) return Values.DOUBT;
        }
        return new GenericArrayData(items.toArray());
    }

    private boolean skipValue(int depth) {
        byte first = skipSpace();
        if (first == '"') return skipString();
        if (first != '{' && first != '[')
            return first == '-' || Bytes.isDigit(first) ? skipNumber() : take(TRUE) || take(FALSE) || take(NULL);
        at++;
        char closing = first == '{' ? '}' : ']';
        if (take(closing)) return true;
        do {
            if (first == '{' && !(skipSpace() == '"' && skipString() && take(':'))) return false;
            if (depth > DEEPEST || !skipValue(depth + 1)) return false;
        } while (take(','));
        return take(closing);
    }

    private boolean skipNumber() {
        if (bytes[at] == '-') at++;
        if (bytes[at] == '0')
            at++;
        else if (!skipDigits())
            return false;
        if (bytes[at] == '.') {
            at++;
            if (!skipDigits()) return false;
        }
        if (bytes[at] != 'e' && bytes[at] != 'E') return true;
        at += bytes[at + 1] == '-' || bytes[at + 1] == '+' ? 2 : 1;
        return skipDigits();
    }

    private boolean skipDigits() {
        int start = at;
        at = Bytes.afterDigits(bytes, at, bytes.length);
        return at > start;
    }

    private boolean skipString() {
        byte[] text = bytes;
        hasEscapes = hasCodes = false;
        for (int next = at + 1;; next++) {
            int letter = text[next] & 255;
            if (letter > '"' && letter != '\\') continue;
            if (letter == '"') {
                at = next + 1;
                return true;
            }
            if (letter < ' ') return false;
            if (letter != '\\') continue;
            hasEscapes = true;
            if (text[++next] == 'u') {
                hasCodes = true;
                for (int digit = 0; digit < 4; digit++)
                    if (Character.digit((char) text[++next], 16) < 0 || text[next] < 0) return false;
            } else if (ESCAPES.indexOf((int) text[next]) < 0) {
                return false;
            }
        }
    }

    /** Null if the string holds half of a surrogate pair. */
    private byte[] unescaped(int start, int end) {
        byte[] text = new byte[end - start];
        int size = 0;
        while (start < end) {
            if (bytes[start] != '\\') {
                text[size++] = bytes[start++];
            } else if (bytes[start + 1] != 'u') {
                text[size++] = (byte) ESCAPED.charAt(ESCAPES.indexOf((int) bytes[start + 1]));
                start += 2;
            } else {
                char code = codeAt(start);
                boolean isPair = Character.isHighSurrogate(code) && bytes[start + 6] == '\\' && bytes[start + 7] == 'u'
                    && Character.isLowSurrogate(codeAt(start + 6));
                if (Character.isSurrogate(code) && !isPair) return null;
                byte[] letter = (isPair ? "" + code + codeAt(start + 6) : "" + code).getBytes(StandardCharsets.UTF_8);
                System.arraycopy(letter, 0, text, size, letter.length);
                size += letter.length;
                start += isPair ? 12 : 6;
            }
        }
        return Arrays.copyOf(text, size);
    }

    private char codeAt(int start) {
        return (char) Integer.parseInt(Bytes.ascii(bytes, start + 2, start + 6), 16);
    }
}
